import { indexBy, reachable } from '../model/collections.ts';
import type { ExternalResource, Inventory, Owner } from '../model/external.ts';
import type { Fact } from '../model/fact.ts';
import type { Step } from '../model/step.ts';

export interface Cleanup {
  steps: Step[];
  /** Why the steps will not leave it clean. Empty if they will. */
  obstacles: string[];
  inventory: Inventory | undefined;
}

function stepId(owner: Owner, resourceId: string): string {
  return `${owner.provider}:${resourceId}`;
}

/** What is kept, and all that has to wait for it: a resource that stays keeps what it needs. */
export function keptResources({ resources }: Inventory): Set<ExternalResource> {
  const followers = indexBy(resources, ({ after }) => after);
  return reachable(
    resources.filter(({ kept }) => kept),
    ({ id }) => followers(id),
  );
}

/** Turns any provider's inventory into ordered steps. */
export function cleanupOf(owner: Owner, fact: Fact<Inventory> | undefined): Cleanup {
  if (fact?.state !== 'present') {
    const detail = fact?.state === 'unknown' ? (fact.gap.detail ?? fact.gap.reason) : 'it was not asked';
    return { steps: [], obstacles: [`${owner.provider} could not be checked: ${detail}`], inventory: undefined };
  }
  const inventory = fact.value;
  if (inventory.doubt) return { steps: [], obstacles: [inventory.doubt], inventory };
  const kept = keptResources(inventory);
  const listed = new Set(inventory.resources.map(({ id }) => id));
  const steps = inventory.resources
    .filter((resource) => !kept.has(resource))
    .map(
      (resource): Step => ({
        id: stepId(owner, resource.id),
        action: { do: 'clean', owner, resource },
        serves: owner.object ? [owner.object.uid] : [],
        after: resource.after.filter((id) => listed.has(id)).map((id) => stepId(owner, id)),
      }),
    );
  return { steps, obstacles: [...new Set(inventory.resources.flatMap(({ kept }) => kept ?? []))], inventory };
}
