import { at, text, textMap, texts } from '../../../model/json.ts';
import type { KubeObject } from '../../../model/object.ts';
import { INTENT, OLD_STATUS, STATUS } from '../../../providers/gcp/autoneg/keys.ts';
import { shortHash } from '../../../providers/gcp/autoneg/template.ts';

const RELEVANT = /^(controller\.autoneg\.dev\/|anthos\.cft\.dev\/autoneg|cloud\.google\.com\/neg|closeout\.dev\/neg-)/;
export const WRITTEN_BY_US = [STATUS, OLD_STATUS, INTENT];

/** As much of a Service as the loop keeps in memory. */
export interface Service
  extends Pick<KubeObject, 'type' | 'apiVersion' | 'kind' | 'name' | 'uid' | 'annotations' | 'finalizers'> {
  namespace: string;
  version: string;
  isDeleting: boolean;
  /** Changes with every edit but the loop's own. */
  digest: string;
}

export const SERVICES = { type: 'services', apiVersion: 'v1' };

export function parseService(raw: unknown): Service {
  const annotations = Object.entries(textMap(raw, 'metadata.annotations'));
  const others = annotations.filter(([key]) => !WRITTEN_BY_US.includes(key));
  return {
    ...SERVICES,
    kind: 'Service',
    namespace: text(raw, 'metadata.namespace') ?? '',
    name: text(raw, 'metadata.name') ?? '',
    uid: text(raw, 'metadata.uid') ?? '',
    version: text(raw, 'metadata.resourceVersion') ?? '',
    isDeleting: text(raw, 'metadata.deletionTimestamp') !== undefined,
    finalizers: texts(raw, 'metadata.finalizers[]'),
    annotations: Object.fromEntries(annotations.filter(([key]) => RELEVANT.test(key))),
    digest: shortHash(JSON.stringify([others, at(raw, 'metadata.labels'), at(raw, 'spec')])),
  };
}
