import { type Fact, known, type Unseen } from '../../model/fact.ts';
import { at } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { splitApiVersion, TYPES } from '../../model/ref.ts';
import { backendOf } from '../admission/backend.ts';
import type { View } from '../view.ts';

/** The APIService of a type or API that did not answer. Undefined for any other gap. */
function apiServiceBehind({ aside: view }: View, { resource, reason }: Unseen): Fact<KubeObject> | undefined {
  if (reason !== 'unavailable' && reason !== 'failed') return undefined;
  const isApi = view.snapshot.discovery.gaps.some((gap) => gap.resource === resource);
  const { group, version } = splitApiVersion(isApi ? resource : (view.type(resource)?.apiVersion ?? ''));
  return group ? view.object({ type: TYPES.apiServices, name: `${version}.${group}` }) : undefined;
}

/** Discovery goes on naming an API for a moment after its APIService has been deleted. */
export function isOfRemovedApi(view: View, gap: Unseen): boolean {
  return apiServiceBehind(view, gap)?.state === 'absent';
}

/** An API that is only down comes back, with its objects. */
export function isOfDeadApi(view: View, gap: Unseen): boolean {
  const fact = apiServiceBehind(view, gap);
  const service = fact && at(known(fact)?.body, 'spec.service');
  return fact?.state === 'absent' || backendOf(view, service).state === 'uninstalled';
}
