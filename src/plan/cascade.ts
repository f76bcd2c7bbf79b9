import { namesCollected } from '../model/abandoned.ts';
import { deletionsHeldBy, isControllerCause, isNothingOwed } from '../model/cause.ts';
import { indexBy, reachable, unique } from '../model/collections.ts';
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

/** The objects that a step brings nearer to their end, by UID. */
function hastenedBy({ action, serves, unblocks = [], clearsWay }: Step): readonly string[] {
  const ends =
    action.do === 'change' && (action.change.op === 'release' || ('force' in action.change && action.change.force));
  return ends || clearsWay ? serves : unblocks.map(({ uid }) => uid);
}

/** What a step sets off. */
interface Cascade {
  step: Step;
  /** The objects that it hastens, and those that wait for them. */
  going: Finding[];
  /** The data behind the deletions that it makes or lets through. */
  heldBack: string[];
}

/** What many steps share is given to the first of them, so that the work stays linear. */
function cascadesOf(steps: readonly Step[], findings: readonly Finding[]): Cascade[] {
  const byUid = indexBy(findings, ({ object }) => [object.uid]);
  const waiters = indexBy(findings, ({ waits }) => waits.map(({ on }) => on));
  const heldBy = indexBy(
    findings.filter(({ dataHeldBack }) => dataHeldBack?.length),
    ({ causes }) =>
      causes
        .flatMap((one) => (one.code === 'namespace-missing' ? one.object : deletionsHeldBy(one)))
        .map(({ uid }) => uid),
  );
  const given = new Set<unknown>();
  const isNew = (shared: unknown): boolean => !given.has(shared) && Boolean(given.add(shared));
  return steps.map((step) => {
    const { action, serves } = step;
    const letsDelete = action.do === 'open' || (action.do === 'change' && action.change.op === 'delete');
    const held = letsDelete ? serves.flatMap(heldBy).map(({ dataHeldBack = [] }) => dataHeldBack) : [];
    const going = reachable(hastenedBy(step).flatMap(byUid), ({ object }) => waiters(object.uid).filter(isNew));
    return { step, going: [...going], heldBack: held.filter(isNew).flat() };
  });
}

/** Gives each step its share of the data that `warningsOfCascade` names. */
export function withDataAtStake(steps: Step[], findings: readonly Finding[]): Step[] {
  return cascadesOf(steps, findings).map(({ step, going, heldBack }) => {
    const data = [...going.flatMap(({ disk, collected }) => [disk ?? [], collected?.data ?? []].flat()), ...heldBack];
    return data.length > 0 ? { ...step, dataAtStake: unique([...(step.dataAtStake ?? []), ...data]) } : step;
  });
}

/** What running controllers delete once they can go on. A revival has its own words for that. */
function cleanupsOf({ object, causes }: Finding, released: readonly Step[]): string[] {
  return causes.filter(isControllerCause).flatMap((cause) => {
    const { entry, status, finalizer } = cause;
    const isLeftToIt =
      status?.isSeen && !isNothingOwed(cause) && !released.some((step) => releasedBy(step) === finalizer);
    return isLeftToIt && entry?.revivalDeletes ? `${entry.revivalDeletes} (${placedLabel(object)})` : [];
  });
}

/** What Kubernetes and controllers delete because of these steps. Unless they release the owner, data alone is worth a word. */
export function warningsOfCascade(steps: readonly Step[], findings: readonly Finding[]): string[] {
  const [releases, cascades] = [releasesIn(steps), cascadesOf(steps, findings)];
  const reached = new Set(cascades.flatMap(({ going }) => going));
  const going = findings.filter((finding) => reached.has(finding));
  const owners = going.filter(
    ({ object, collected }) =>
      collected && releases(object.uid).length + collected.data.length + collected.unlisted.length > 0,
  );
  const names = some(owners.map(({ object }) => placedLabel(object)));
  const taken = namesCollected(owners.flatMap(({ collected }) => collected ?? []));

  const heldBack = (isExemption: boolean): string[] =>
    cascades.flatMap(({ step, heldBack }) =>
      isExemption === (step.action.do === 'open' && 'webhook' in step.action.bypass) ? heldBack : [],
    );
  const said = (opening: string, items: string[]): string[] =>
    items.length > 0 ? [`${opening} ${some(unique(items), 8)}.`] : [];
  return [
    ...said('The exemption lets Kubernetes begin to delete data:', heldBack(true)),
    ...said('This lets Kubernetes delete data:', [...heldBack(false), ...going.flatMap(({ disk }) => disk ?? [])]),
    ...said(
      'Once its way is clear, a controller deletes',
      going.flatMap((one) => cleanupsOf(one, releases(one.object.uid))),
    ),
    ...(owners.length > 0
      ? [`Once ${names} ${owners.length > 1 ? 'go' : 'goes'}, the garbage collector deletes ${taken}.`]
      : []),
  ];
}
