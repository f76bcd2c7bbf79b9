import { namesCollected, namesOfTypes, unlistedTypes } from '../model/abandoned.ts';
import { type Cause, deletionsHeldBy, isControllerCause, isNothingOwed } from '../model/cause.ts';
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

/** The objects that a step brings nearer to their end, by UID. A live object's removal comes with its own account. */
function hastenedBy({ action, serves, unblocks = [], clearsWay, knownUsers }: Step): readonly string[] {
  if (knownUsers) return [];
  const ends = action.do === 'change' && ['release', 'finalize', 'delete'].includes(action.change.op);
  return ends || clearsWay ? serves : unblocks.map(({ uid }) => uid);
}

/** The others that have to go first. One that no finalizer holds has no finding, and shows only in a cause. */
function awaitedBy({ object, waits, causes }: Finding): string[] {
  const named = causes.flatMap((cause) => [cause.object, ...deletionsHeldBy(cause)]).map(({ uid }) => uid);
  return [...waits.map(({ on }) => on), ...named.filter((uid) => uid !== object.uid)];
}

/** A namespace's deletion also takes what could not be listed in it. */
function heldBackFor({ dataHeldBack = [], contents }: Finding): string[] {
  const unlisted = namesOfTypes(unlistedTypes(contents?.gaps ?? []));
  return unlisted ? [...dataHeldBack, `any among the types that could not be listed: ${unlisted}`] : dataHeldBack;
}

/** What running controllers delete once they can go on. A revival has its own words for that. */
function cleanupsOf({ object, causes, entries, waits }: Finding, released: readonly Step[]): string[] {
  const goesOn = (finalizer: string): boolean => {
    const isAboutIt = (one: Cause): boolean =>
      one.finalizer === finalizer && (isControllerCause(one) || 'progress' in one);
    const cause = causes.find(isAboutIt);
    // A healthy controller that only waits for other objects is no cause.
    if (!cause) return waits.some((wait) => wait.finalizer === finalizer);
    if (!isControllerCause(cause) || isNothingOwed(cause)) return false;
    return cause.status?.isSeen === true || cause.status?.state === 'elsewhere';
  };
  return [...entries].flatMap(([finalizer, entry]) =>
    entry?.revivalDeletes && !released.some((step) => releasedBy(step) === finalizer) && goesOn(finalizer)
      ? `${entry.revivalDeletes} (${placedLabel(object)})`
      : [],
  );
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
  const waiters = indexBy(findings, awaitedBy);
  const heldBy = indexBy(
    findings
      .map((finding) => ({ causes: finding.causes, data: heldBackFor(finding) }))
      .filter(({ data }) => data.length),
    ({ causes }) =>
      causes
        .flatMap((one) => (one.code === 'namespace-missing' ? one.object : deletionsHeldBy(one)))
        .map(({ uid }) => uid),
  );
  const given = new Set<unknown>();
  const isNew = (shared: unknown): boolean => !given.has(shared) && Boolean(given.add(shared));
  const next = (uid: string): string[] => waiters(uid).flatMap((one) => (isNew(one) ? one.object.uid : []));
  return steps.map((step) => {
    const { action, serves } = step;
    const letsDelete = action.do === 'open' || (action.do === 'change' && action.change.op === 'delete');
    const held = letsDelete ? serves.flatMap(heldBy).map(({ data }) => data) : [];
    return { step, going: [...reachable(hastenedBy(step), next)].flatMap(byUid), heldBack: held.filter(isNew).flat() };
  });
}

type Releases = ReturnType<typeof releasesIn>;

function withDataAtStake(cascades: readonly Cascade[], releases: Releases): Step[] {
  const lostWith = (one: Finding): string[] =>
    [one.disk ?? [], one.collected?.data ?? [], cleanupsOf(one, releases(one.object.uid))].flat();
  return cascades.map(({ step, going, heldBack }) => {
    const data = [...going.flatMap(lostWith), ...heldBack];
    return data.length > 0 ? { ...step, dataAtStake: unique([...(step.dataAtStake ?? []), ...data]) } : step;
  });
}

/** Unless the steps release the owner, data alone is worth a word. */
function warningsOf(cascades: readonly Cascade[], releases: Releases, findings: readonly Finding[]): string[] {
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

/** Says what Kubernetes and controllers delete because of these steps, and gives each step its share of that data. */
export function withCascades(
  steps: readonly Step[],
  findings: readonly Finding[],
): { steps: Step[]; warnings: string[] } {
  const [cascades, releases] = [cascadesOf(steps, findings), releasesIn(steps)];
  return { steps: withDataAtStake(cascades, releases), warnings: warningsOf(cascades, releases, findings) };
}
