import { failedRead, providerOf, type Subject } from '../model/cleanup.ts';
import type { Sweep } from '../model/diagnosis.ts';
import { gapsOf } from '../model/fact.ts';
import type { View } from './view.ts';

/** What a cleanup finds for a subject, with the objects in the cluster that it takes too. */
export function observed(view: View, subject: Subject): Sweep {
  const observation = view.observation(subject);
  const facts = (observation.dependents ?? []).map((ref) => ({ ref, fact: view.object(ref) }));
  const [gap] = facts.flatMap(({ fact }) => gapsOf(fact));
  if (gap) return { subject, observation: failedRead(providerOf(subject), gap), dependents: [] };
  const dependents = facts.flatMap(({ ref, fact }) =>
    fact.state === 'present' && fact.value.uid === ref.uid ? fact.value : [],
  );
  return { subject, observation, dependents };
}
