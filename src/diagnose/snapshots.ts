import { known } from '../model/fact.ts';
import { text } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import type { View } from './view.ts';

export const SNAPSHOTS = 'volumesnapshots.snapshot.storage.k8s.io';
export const CONTENTS = 'volumesnapshotcontents.snapshot.storage.k8s.io';

type Content = KubeObject | 'unread' | undefined;

/** Undefined if the snapshot is bound to none. */
export function contentOfSnapshot({ aside: view }: View, { uid, body }: KubeObject): Content {
  if (!body) return 'unread';
  const name = text(body, 'status.boundVolumeSnapshotContentName');
  // The content is made first, and named in the status later.
  if (!name)
    return view.list({ type: CONTENTS }).items.find((one) => text(one.body, 'spec.volumeSnapshotRef.uid') === uid);
  const fact = view.object({ type: CONTENTS, name });
  if (fact.state === 'absent') return undefined;
  return fact.state === 'present' && fact.value.body ? fact.value : 'unread';
}

export function goesWithSnapshot(content: Content): content is KubeObject {
  return typeof content === 'object' && text(content.body, 'spec.deletionPolicy') === 'Delete';
}

/** The very snapshot that a content is bound to, by UID. */
export function snapshotOfContent(view: View, { body }: KubeObject): KubeObject | undefined {
  const [namespace, name, uid] = ['namespace', 'name', 'uid'].map((key) => text(body, `spec.volumeSnapshotRef.${key}`));
  const snapshot = name ? known(view.object({ type: SNAPSHOTS, namespace, name })) : undefined;
  return snapshot?.uid === uid ? snapshot : undefined;
}
