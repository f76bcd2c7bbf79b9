import { type Ref, splitTypeName, TYPES } from '../model/ref.ts';
import type { Consent } from '../model/step.ts';

const SHORT_NAMES: Record<string, string[]> = { nodes: ['no'], [TYPES.crds]: ['crd', 'crds'] };

/** Whether `--abandon TYPE/NAME` names this object, by its kind, its resource or its short name. */
export function isAbandoned(consent: Consent, ref: Pick<Ref, 'type' | 'kind' | 'name'>): boolean {
  const { resource, group } = splitTypeName(ref.type);
  const spellings = [ref.kind.toLowerCase(), resource, ...(SHORT_NAMES[ref.type] ?? [])];
  return consent.abandon.some((entry) => {
    const [type = '', ...name] = entry.split('/');
    const given = splitTypeName(type.toLowerCase());
    return name.join('/') === ref.name && spellings.includes(given.resource) && group.startsWith(given.group);
  });
}
