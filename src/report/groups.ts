import type { Cause } from '../model/cause.ts';
import { groupBy, indexBy, reachable, unique, uniqueBy } from '../model/collections.ts';
import { type Diagnosis, findingsOf } from '../model/diagnosis.ts';
import { isDeleting, type KubeObject } from '../model/object.ts';
import { argumentsFor } from '../model/ref.ts';
import { summaryOf } from './wording.ts';

/** One root cause, however many objects have it. */
export interface CauseGroup {
  cause: Cause;
  summary: string;
  objects: KubeObject[];
  /** Stuck objects that wait for those. */
  above: KubeObject[];
}

/** Largest first. */
export function causeGroups(diagnosis: Diagnosis): CauseGroup[] {
  const findings = findingsOf(diagnosis);
  const waiters = indexBy(findings, ({ waits }) => waits.map(({ on }) => on));
  const groups = groupBy(
    findings.flatMap(({ causes }) => causes),
    (cause) => `${cause.code}|${summaryOf(cause)}`,
  );
  return [...groups.values()]
    .map((causes) => {
      const objects = uniqueBy(
        causes.map(({ object }) => object),
        ({ uid }) => uid,
      );
      const reached = reachable(objects, ({ uid }) => waiters(uid).map(({ object }) => object));
      const own = new Set(objects.map(({ uid }) => uid));
      return {
        cause: causes[0],
        summary: summaryOf(causes[0]),
        objects,
        above: [...reached].filter(({ uid }) => !own.has(uid)),
      };
    })
    .sort((a, b) => b.objects.length - a.objects.length);
}

/** The arguments of a command that deals with a group. */
export function nextArguments({ objects, above }: CauseGroup): string[] {
  const deleting = objects.filter(isDeleting);
  const containers = above.filter(({ type }) => type === 'namespaces');
  const isContained = objects.every(({ namespace }) => containers.some(({ name }) => name === namespace));
  const targets = isContained
    ? containers
    : deleting.length === objects.length
      ? deleting
      : [...deleting, ...above.filter(isDeleting)];
  const namespaces = unique(targets.map(({ namespace }) => namespace));
  const [namespace] = namespaces;
  const scope = namespace ? ['-n', namespace] : [];
  if (targets.length <= 3 && namespaces.length === 1)
    return [...targets.flatMap((target) => argumentsFor(target).slice(0, 1)), ...scope];
  return ['--all', ...(namespaces.length === 1 && namespace ? scope : ['-A'])];
}
