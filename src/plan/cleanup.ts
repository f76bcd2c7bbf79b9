import { providerOf, resourcesOf, scopeOf, withFollowersKept } from '../model/cleanup.ts';
import { groupBy, unique } from '../model/collections.ts';
import type { Sweep } from '../model/diagnosis.ts';
import { isDeleting } from '../model/object.ts';
import { label } from '../model/ref.ts';
import type { Plan, Step } from '../model/step.ts';
import { changeStep } from './remedy.ts';

/** What a cleanup has yet to do. */
export interface CleanupPlan extends Pick<Plan, 'steps' | 'scopes' | 'warnings'> {
  /** Why the steps will not leave it clean. Empty if they will. */
  obstacles: string[];
}

function removalsOf({ subject, observation, scalings }: Sweep): Step[] {
  if (observation.state !== 'found') return [];
  const { scope, resources } = observation;
  const stepId = (id: string): string => `${providerOf(subject)}:${id}`;
  const listed = new Set(resources.map(({ id }) => id));
  const groups = groupBy(resources, ({ group, id }) => group ?? id);
  // A released snapshot marks only what is kept for its own sake.
  return withFollowersKept(resources)
    .filter((resource) => !resource.kept && !(resource.scale && scalings?.length))
    .map((resource) => ({
      id: stepId(resource.id),
      action: { do: 'clean', subject, scope, resource, group: groups.get(resource.group ?? resource.id) ?? [resource] },
      serves: subject.object ? [subject.object.uid] : [],
      after: resource.after.filter((id) => listed.has(id)).map(stepId),
    }));
}

/** A run that is killed just before the release leaves the next one a hint of where it looked. */
function withScopeAnnotation({ subject, observation: { scopeAnnotation } }: Sweep, steps: Step[]): Step[] {
  const last = steps.find(({ action }) => action.do === 'clean' && action.resource.id === scopeAnnotation?.before);
  if (!scopeAnnotation || !last || !subject.object || subject.isReleased) return steps;
  const [{ object }, { key, value }] = [subject, scopeAnnotation];
  if (object.annotations[key] === value) return steps;
  const note = changeStep({ op: 'annotate', object, key, value }, 'so that a later run knows where to look', {
    isOptional: true,
    grounds: subject,
  });
  return [note, ...steps.map((step) => (step === last ? { ...step, after: [...step.after, note.id] } : step))];
}

function deletionsOf({ subject, dependents, observation }: Sweep, after: Step[]): Step[] {
  if (!subject.object) return [];
  return dependents
    .filter((dependent) => !isDeleting(dependent))
    .map((dependent) =>
      changeStep({ op: 'delete', object: dependent }, `it goes with ${label(subject.object)}`, {
        after: after.map(({ id }) => id),
        isOptional: observation.areDependentsOptional,
        grounds: subject,
      }),
    );
}

/** An autoscaler among the dependents would undo it, so those go first. */
function scalingsOf({ subject, scalings = [] }: Sweep, after: Step[]): Step[] {
  if (!subject.object) return [];
  const fields = { after: after.map(({ id }) => id), grounds: subject };
  return scalings.map((change) => changeStep(change, `as ${label(subject.object)} asks`, fields));
}

/** Turns any cleanup's observation into ordered steps. Only `gone` and `retained` give neither a step nor an obstacle. */
export function planCleanup(sweep: Sweep): CleanupPlan {
  const { observation } = sweep;
  const warnings = observation.warnings ?? [];
  if (observation.state === 'unknown') return { steps: [], obstacles: [observation.reason], scopes: [], warnings };
  const removals = withScopeAnnotation(sweep, removalsOf(sweep));
  const obstacles = unique(resourcesOf(observation).flatMap(({ kept }) => kept ?? []));
  const deletions = deletionsOf(sweep, removals);
  return {
    steps: obstacles.length > 0 ? removals : [...removals, ...deletions, ...scalingsOf(sweep, deletions)],
    obstacles,
    scopes: [scopeOf(observation) ?? []].flat(),
    warnings,
  };
}
