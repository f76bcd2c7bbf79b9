import { text } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import type { View } from './view.ts';

export const SNAPSHOTS = 'volumesnapshots.snapshot.storage.k8s.io';
export const CONTENTS = 'volumesnapshotcontents.snapshot.storage.k8s.io';

type Content = KubeObject | 'unread' | undefined;

/** Undefined if the snapshot is bound to none. */
export function contentOfSnapshot({ aside: view }: View, { body }: KubeObject): Content {
  if (!body) return 'unread';
  const name = text(body, 'status.boundVolumeSnapshotContentName');
  const fact = name ? view.object({ type: CONTENTS, name }) : undefined;
  if (!fact || fact.state === 'absent') return undefined;
  return fact.state === 'present' && fact.value.body ? fact.value : 'unread';
}

export function goesWithSnapshot(content: Content): content is KubeObject {
  return typeof content === 'object' && text(content.body, 'spec.deletionPolicy') === 'Delete';
}
