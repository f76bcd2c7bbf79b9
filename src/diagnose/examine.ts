import type { Stake } from '../model/abandoned.ts';
import { type Cause, isControllerCause, sharersAmong } from '../model/cause.ts';
import type { Change } from '../model/change.ts';
import { uniqueBy } from '../model/collections.ts';
import type { Finding } from '../model/diagnosis.ts';
import { isDeleting, type KubeObject } from '../model/object.ts';
import { fullName, targetKey } from '../model/ref.ts';
import { obstaclesTo } from './admission/admission.ts';
import { collectedWith, dataBehind } from './cascade.ts';
import { explainForeground, explainOrphan, FOREGROUND } from './collector.ts';
import { dependencyBy, missingAmong } from './controllers/dependencies.ts';
import { conversionCause } from './conversion.ts';
import { CRD_CLEANUP, explainCrd } from './crd.ts';
import { diskLostWith } from './data.ts';
import { because, combined, type Explanation } from './explanation.ts';
import { explainFinalizer } from './finalizer.ts';
import { entryFor } from './finalizer-owner.ts';
import { explainNamespace, remainderOf, specFinalizers } from './namespace.ts';
import { explainNode, waitsForKubelet } from './node.ts';
import { hasWork, uninstallOf } from './terminating-crd.ts';
import type { View } from './view.ts';

export interface Examination {
  finding: Finding;
  /** The objects that it waits for. */
  next: KubeObject[];
}

/** Kubernetes' own finalizers, whose waits no catalog row could state. */
const OWN_RULES = new Map<string, (view: View, object: KubeObject) => Explanation>([
  [FOREGROUND, explainForeground],
  ['orphan', explainOrphan],
  [CRD_CLEANUP, explainCrd],
]);

const INGRESS_CLASS = { type: 'ingressclasses.networking.k8s.io', field: 'spec.ingressClassName' };

/** The whole object, where a survey gave only its metadata. Undefined if it has gone since, or is not read yet. */
export function inFull(view: View, seen: KubeObject): KubeObject | undefined {
  if (seen.body) return seen;
  const fact = view.object(seen);
  if (fact.state === 'unknown') return fact.gap.reason === 'pending' ? undefined : seen;
  return fact.state === 'present' && fact.value.uid === seen.uid ? fact.value : undefined;
}

/** An object that nothing holds lacks only its last DELETE. */
function explainLeftover(object: KubeObject): Explanation {
  const isHeld = object.finalizers.length + specFinalizers(object).length > 0 || waitsForKubelet(object);
  if (isHeld || !object.body || !isDeleting(object)) return {};
  const changes: Change[] = [{ op: 'delete', object }];
  return {
    changes,
    causes: [
      {
        code: 'collector-idle',
        object,
        first: changes,
        mayRelease: false,
        gaps: [],
        evidence: ['no finalizer is left'],
      },
    ],
  };
}

function explain(view: View, object: KubeObject): Required<Explanation> {
  const conversion = conversionCause(view, object, object.type);
  return combined([
    ...object.finalizers.map(
      (finalizer) => OWN_RULES.get(finalizer)?.(view, object) ?? explainFinalizer(view, object, finalizer),
    ),
    { changes: object.finalizers.map((finalizer) => ({ op: 'release', object, finalizer })) },
    object.type === 'namespaces' && isDeleting(object) ? explainNamespace(view, object) : {},
    explainNode(view, object),
    explainLeftover(object),
    conversion ? because(conversion) : {},
  ]);
}

function blockerKey(cause: Cause): string {
  return [
    cause.code,
    cause.object.uid,
    'webhook' in cause ? `${cause.blocker?.uid}|${cause.webhook}` : 'name' in cause ? cause.name : '',
  ].join('|');
}

/** An admission check that is seen to stop Kubernetes is the cause, in place of Kubernetes' idleness or its own report. */
function withoutEchoes(causes: Cause[], blockers: Cause[]): Cause[] {
  if (!blockers.some((blocker) => 'blocks' in blocker && ['delete', 'disown'].includes(blocker.blocks))) return causes;
  return causes.filter(
    (cause) =>
      !(
        'progress' in cause ||
        ('first' in cause && cause.first.length > 0) ||
        (cause.code === 'admission-denied' && 'problem' in cause)
      ),
  );
}

/** A webhook that does not answer stops the controller's update too, and no restart helps. A denial may be only the user's. */
function behindWebhook(blockers: Cause[], cause: Cause): Cause {
  if (!isControllerCause(cause) || cause.code !== 'controller-running' || cause.status?.state !== 'running')
    return cause;
  const blocker = blockers.find(
    (one) => 'webhook' in one && one.blocks === 'release' && one.finalizer === cause.finalizer,
  );
  if (!blocker || !('webhook' in blocker) || blocker.unconfirmed) return cause;
  const purpose = `Bring back the backend of webhook ${blocker.webhook}${blocker.dead ? ', or let finish exempt the object from it' : ''}`;
  const advice = [{ purpose }, ...(cause.retry?.otherAdvice ?? cause.advice ?? [])];
  return { ...cause, likelyReason: 'a webhook blocks its update', advice };
}

/** Whether its remedy could remove an outside resource, delete a dependent, or set a controller to do so. */
function mayRemove(cause: Cause): boolean {
  if ('first' in cause) return cause.finalizer === FOREGROUND && cause.first.length > 0;
  if (!isControllerCause(cause)) return false;
  return cause.retry !== undefined || (cause.pending.kind === 'external' && hasWork(cause.pending));
}

/** What the garbage collector deletes does not stay behind. */
function stayingDespite(collected: Finding['collected']): (stakes: Stake[]) => Stake[] {
  const going = new Set(collected?.objects.flatMap((one) => [targetKey(one), fullName(one)]));
  return (stakes) => stakes.filter(({ object, text }) => !going.has(object ? targetKey(object) : text));
}

/** Where the controller is the webhook's backend too, its fix is told once, beside the warnings that go with it. */
function withoutSharedFix(causes: Cause[], blocker: Cause): Cause {
  const told = causes.filter(isControllerCause).flatMap(({ advice = [] }) => advice.map(({ command }) => `${command}`));
  if (!('dead' in blocker) || blocker.dead) return blocker;
  return { ...blocker, advice: blocker.advice?.filter(({ command }) => !told.includes(`${command}`)) };
}

/** Why one object is still there. Undefined if nothing holds it. */
export function examine(view: View, seen: KubeObject): Examination | undefined {
  const object = isDeleting(seen) || seen.finalizers.length > 0 ? inFull(view, seen) : undefined;
  if (!object) return undefined;
  const { causes, waits, changes, stakes } = explain(view, object);
  const owesCleanup =
    view.options.providers && causes.some((cause) => isControllerCause(cause) && cause.pending.kind === 'external');
  const obstacles = changes.map((change) => obstaclesTo(view, change, owesCleanup));
  const blockers = uniqueBy(
    obstacles.flatMap((found) => found.causes),
    blockerKey,
  );
  // Ingress webhooks refuse any update once the class is gone.
  const isDenied = blockers.some(({ code }) => code === 'admission-denied');
  const lostClass = isDenied ? missingAmong(view, object, undefined, dependencyBy(view, object, INGRESS_CLASS)) : [];
  const collected = collectedWith(view, object);
  const staying = stayingDespite(collected);
  return {
    finding: {
      object,
      waits: waits.map((wait) => ({ ...wait, on: wait.on.uid })),
      stakes: new Map(stakes.map(([finalizer, all]) => [finalizer, staying(all)])),
      collected,
      disk: diskLostWith(view, object),
      dataHeldBack: dataBehind(view, object, [...causes, ...blockers]),
      causes: [
        ...withoutEchoes(causes, blockers)
          .map((cause) => (isControllerCause(cause) ? { ...cause, stakes: staying(cause.stakes) } : cause))
          .map((cause) => behindWebhook(blockers, cause)),
        ...blockers.map((blocker) => withoutSharedFix(causes, blocker)),
        ...lostClass,
      ],
      rejections: obstacles.flatMap(({ rejections }) => rejections),
      entries: new Map(object.finalizers.map((finalizer) => [finalizer, entryFor(view, object, finalizer)])),
      uninstall: causes.some(mayRemove) ? uninstallOf(view, object, sharersAmong(causes)) : undefined,
      contents: object.type === 'namespaces' && isDeleting(object) ? remainderOf(view, object) : undefined,
    },
    next: waits.map(({ on }) => on),
  };
}
