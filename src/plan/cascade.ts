import { namesCollected } from '../model/abandoned.ts';
import { indexBy } from '../model/collections.ts';
import type { Finding } from '../model/diagnosis.ts';
import { placedLabel } from '../model/ref.ts';
import { type Refusal, releasedBy, type Step } from '../model/step.ts';
import { some } from '../model/words.ts';

function releasesIn(steps: readonly Step[]): (uid: string) => Step[] {
  return indexBy(steps, ({ action }) =>
    action.do === 'change' && action.change.op === 'release' ? [action.change.object.uid] : [],
  );
}

/** A flag that takes a finalizer from the object puts at risk all that goes with it. */
export function withCollected(refusal: Refusal, { object, collected }: Finding): Refusal {
  const { consent } = refusal;
  return collected && consent && object.finalizers.includes(consent.name)
    ? { ...refusal, consent: { ...consent, collected } }
    : refusal;
}

/** An object that the plan frees of every finalizer is not left behind by another's release. */
export function withoutFreed(steps: Step[], findings: readonly Finding[]): Step[] {
  const releases = releasesIn(steps);
  const freed = new Set(
    findings.flatMap(({ object: { uid, finalizers } }) => {
      const released = releases(uid).map(releasedBy);
      return released.length > 0 && finalizers.every((name) => released.includes(name)) ? uid : [];
    }),
  );
  return steps.map((step) => {
    const { action, abandons } = step;
    if (!abandons || action.do !== 'change') return step;
    const stakes = abandons.stakes.filter(({ object }) => !freed.has(object?.uid ?? ''));
    const mayLeak = stakes.map(({ text }) => text);
    return { ...step, action: { ...action, mayLeak }, abandons: { ...abandons, stakes } };
  });
}

/** The data whose deletion is held back by a webhook from which these steps exempt it. */
function dataLetGo(steps: readonly Step[], findings: readonly Finding[]): string[] {
  const exempted = new Set(steps.flatMap(({ action, serves }) => (action.do === 'open' ? serves : [])));
  if (exempted.size === 0) return [];
  return findings
    .filter(({ causes }) =>
      causes.some((one) => 'dead' in one && one.blocks === 'delete' && exempted.has(one.object.uid)),
    )
    .flatMap(({ dataHeldBack = [] }) => dataHeldBack);
}

/** Gives each step its share of the data that `warningsOfCascade` names. */
export function withDataAtStake(steps: Step[], findings: readonly Finding[]): Step[] {
  const below = new Map(findings.flatMap(({ object, collected }) => (collected ? [[object.uid, collected.data]] : [])));
  return steps.map((step) => {
    const { action, unblocks = [] } = step;
    const owners = action.do === 'change' && action.change.op === 'release' ? [action.change.object] : unblocks;
    const dataAtStake = [...owners.flatMap(({ uid }) => below.get(uid) ?? []), ...dataLetGo([step], findings)];
    return dataAtStake.length > 0 ? { ...step, dataAtStake } : step;
  });
}

/** What Kubernetes deletes because of these steps. Where they only let a controller go on, data alone is worth a word. */
export function warningsOfCascade(steps: readonly Step[], findings: readonly Finding[]): string[] {
  const releases = releasesIn(steps);
  const unblocked = new Set(steps.flatMap(({ unblocks = [] }) => unblocks.map(({ uid }) => uid)));
  const owners = findings.filter(
    ({ object: { uid }, collected }) =>
      collected && (releases(uid).length > 0 || (unblocked.has(uid) && collected.data.length > 0)),
  );
  const names = some(owners.map(({ object }) => placedLabel(object)));
  const taken = namesCollected(owners.flatMap(({ collected }) => collected ?? []));

  const data = dataLetGo(steps, findings);
  return [
    ...(data.length > 0 ? [`The exemption lets Kubernetes begin to delete data: ${some(data, 8)}.`] : []),
    ...(owners.length > 0
      ? [`Once ${names} ${owners.length > 1 ? 'go' : 'goes'}, the garbage collector deletes ${taken}.`]
      : []),
  ];
}
