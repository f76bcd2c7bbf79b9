import { lastingFinalizers } from '../../model/finalizer.ts';
import { isDeleting, type KubeObject } from '../../model/object.ts';
import { CLAIMS, type Rescue, type Stopping, VOLUMES } from '../../model/rescue.ts';
import { losesData } from '../data.ts';

interface Shielded extends Pick<Rescue, 'toRetain' | 'toDetach'> {
  /** The old object, or its copy once it has gone. */
  object: KubeObject;
  controllers: Stopping & { workloads: KubeObject[] };
}

/** Whether the disk, a dependent or what a controller cleans up has no shield against the old object's going. */
export function lacksShield({ object, toRetain, toDetach, controllers }: Shielded): boolean {
  const { type, finalizers } = object;
  const hasGone = !isDeleting(object);
  const volumes = type === VOLUMES ? [object] : type === CLAIMS ? toRetain.map(({ volume }) => volume) : [];
  // A foreground deletion waits until they are detached.
  const isCollected = lastingFinalizers(finalizers).length > 0 && !finalizers.includes('orphan');
  // If a finalizer goes though its controller is stopped, something else serves it.
  const running = hasGone ? controllers.toStop : controllers.workloads;
  return (
    volumes.some(losesData) ||
    (isCollected && toDetach.some((dependent) => hasGone || !isDeleting(dependent))) ||
    running.length + controllers.unstoppable.length > 0
  );
}
