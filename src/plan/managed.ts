import { type Advice, deletions } from '../model/advice.ts';
import type { Spared } from '../model/cleanup.ts';
import { groupBy, unique } from '../model/collections.ts';
import { COLLECTOR, type Keeping, type Losses, lossesIn, undecidedAmong } from '../model/consequence.ts';
import type { Diagnosis } from '../model/diagnosis.ts';
import type { Forecast } from '../model/forecast.ts';
import { asSpared } from '../model/inventory-id.ts';
import { isDeleting } from '../model/object.ts';
import { argumentsFor, label, placedLabel, type Ref, targetKey } from '../model/ref.ts';
import type { Consent, Refusal } from '../model/step.ts';
import { some } from '../model/words.ts';
import { type Admitted, admitted } from './admission.ts';
import { consentFor } from './consent.ts';
import { outlasting } from './kept.ts';
import { changeStep } from './remedy.ts';

const MOST_NAMES = 10;

const lossesOf = (group: readonly Losses[]): string => some(unique(group.flatMap(lossesIn)), MOST_NAMES);
const namesOf = (objects: readonly Ref[]): string => some(unique(objects.map(placedLabel)), MOST_NAMES);

function undecided({ consequences, withoutPolicy, operatorAlone, uninstall }: Forecast): Refusal[] {
  const group = undecidedAmong(consequences);
  if (group.length === 0) return [];
  const controllers = some(
    unique(group.flatMap(({ controller }) => (controller === COLLECTOR.controller ? [] : controller))),
  );
  const crd = controllers ? `a CRD of ${controllers}` : 'a CRD';
  const removed = group.some(({ workloads }) => workloads.length > 0) ? controllers : crd;
  const verb = group.some(({ isKnown }) => isKnown) ? 'would' : 'may';
  // `finish` has no such flag, so it hands over to `delete`.
  const choice = (purpose: string, flag: string): Advice =>
    uninstall
      ? { purpose, command: ['closeout', 'delete', '--helm-release', uninstall.name, '-n', uninstall.namespace, flag] }
      : { purpose, flags: [flag] };
  return [
    {
      reason: `this removes ${removed}, and deleting ${namesOf(group.map(({ object }) => object))} first ${verb} destroy things outside the targets: ${lossesOf(group)}`,
      advice: [
        ...(withoutPolicy.length === 0 ? [choice('Keep them', '--managed=keep')] : operatorAlone),
        choice('Or delete them too', '--managed=delete'),
      ],
    },
  ];
}

function withoutPolicy({ withoutPolicy: group, operatorAlone }: Forecast): Refusal[] {
  if (group.length === 0) return [];
  const objects = group.map(({ object }) => object);
  const others = group.filter(({ isUninstall }) => !isUninstall).map(({ object }) => object);
  return [
    {
      reason: `there is no known keep policy for ${namesOf(objects)}, whose deletion may destroy ${lossesOf(group) || 'whatever its controller cleans up'}`,
      advice: [
        ...operatorAlone,
        ...deletions('If those may go, delete them first', others).slice(0, 2),
        { purpose: 'Or delete all that the targets manage', flags: ['--managed=delete'] },
      ],
    },
  ];
}

function appliedAgain({ staying }: Keeping): Refusal[] {
  return [...groupBy(staying, ({ parent }) => parent.uid).values()].map((group) => {
    const [{ parent, stop }] = group;
    return {
      reason: `${placedLabel(parent)} stays, and would apply ${namesOf(group.map(({ child }) => child))} again, without the keep policy`,
      advice: [
        stop
          ? {
              purpose: 'Stop it',
              command: ['kubectl', 'patch', ...argumentsFor(parent), '--type=merge', '-p', JSON.stringify(stop)],
            }
          : {
              purpose: 'Delete it first, and keep what it manages',
              command: ['closeout', 'delete', ...argumentsFor(parent), '--managed=keep'],
            },
        { purpose: 'Then', flags: [] },
      ],
    };
  });
}

function collected({ tooLate }: Keeping): Refusal[] {
  const patch = JSON.stringify({ metadata: { ownerReferences: null } });
  return tooLate.map(({ owner, dependents }) => ({
    reason: `${placedLabel(owner)} is being deleted already, and once it goes the garbage collector deletes ${namesOf(dependents)}`,
    advice: [
      ...dependents.slice(0, 3).map((one) => ({
        purpose: `Keep ${label(one)}`,
        command: ['kubectl', 'patch', ...argumentsFor(one), '--type=merge', '-p', patch],
      })),
      { purpose: 'Then', flags: [] },
    ],
  }));
}

/** Why a deletion does not begin, for the sake of what its objects manage. */
export function managedRefusals(forecast: Forecast): Refusal[] {
  const { managed, keeping } = forecast;
  if (keeping) return [...withoutPolicy(forecast), ...appliedAgain(keeping), ...collected(keeping)];
  return managed ? [] : undecided(forecast);
}

function spared(group: readonly Losses[]): Spared[] {
  return group.flatMap(({ object, objects, resources, unnamed }) =>
    [
      ...resources,
      ...objects.map(asSpared),
      ...unnamed.map((name) => ({ type: 'Resource', id: `${targetKey(object)} ${name}`, name })),
    ].map((one) => ({ ...one, reason: `${label(object)} is set to keep it` })),
  );
}

/** Nothing is deleted or finished until an observation shows every policy that can be set by now. */
export function awaitsKeepPolicy({ forecasts }: Diagnosis): boolean {
  return forecasts.some(({ keeping }) => keeping?.edits.some(({ later }) => !later));
}

/** Sets the keep policies. The next observation reads them back, and plans again any that is not in force. */
export function planKeeping(forecast: Forecast, consent: Consent): Admitted[] {
  const { keeping, consequences } = forecast;
  const stays = outlasting([forecast]);
  const isLeft = (object: Ref): boolean => stays(asSpared(object));
  const byObject = groupBy(consequences, ({ object }) => object.uid);
  return (keeping?.edits ?? []).map(({ change, finding, later, dependents }) => {
    const { uid } = change.object;
    const owned = { object: change.object, objects: dependents, resources: [], unnamed: [], volumes: [] };
    const group = [...(byObject.get(uid) ?? []), owned].map((one) => ({
      ...one,
      objects: one.objects.filter(isLeft),
    }));
    const when = isDeleting(change.object) ? 'once its dependents have their policies' : 'once its parent has stopped';
    const because = later ? when : 'to keep what it manages';
    const [name, losses] = [placedLabel(change.object), lossesOf(group)];
    // An operator with a finalizer knows when its object is being deleted.
    const mayBeAdopted = dependents.some(isLeft) && change.object.finalizers.length === 0;
    const remedy = {
      steps: [changeStep(change, because, { later, leaves: spared(group) })],
      warnings: [
        ...(losses ? [`Note: ${name} leaves in place: ${losses}.`] : []),
        ...(mayBeAdopted
          ? [
              `Note: an operator that runs could adopt those again as ${name} goes, and they would be deleted. To rule that out, stop it first.`,
            ]
          : []),
      ],
    };
    const planned = admitted(finding, remedy, consentFor(consent, [uid]));
    return later ? { ...planned, toExempt: [] } : planned;
  });
}
