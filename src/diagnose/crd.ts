import type { Cause } from '../model/cause.ts';
import { describeGap, type Listing } from '../model/fact.ts';
import { isDeleting, type KubeObject } from '../model/object.ts';
import { isShadowed } from './aggregated.ts';
import { withStorageVersions } from './conversion.ts';
import { combined, type Explanation, inProgress, waitingFor } from './explanation.ts';
import { causeOfGap } from './unreadable.ts';
import { gapOfUnservedType } from './unserved.ts';
import type { View } from './view.ts';

export const CRD_CLEANUP = 'customresourcecleanup.apiextensions.k8s.io';

export function instancesOf(view: View, crd: KubeObject): Listing {
  if (isShadowed(view, crd)) return { items: [], gaps: [] };
  const gap = gapOfUnservedType(view, crd.name);
  if (gap) {
    view.gaps.add(gap);
    return { items: [], gaps: [gap] };
  }
  return withStorageVersions(view, view.list({ type: crd.name, metadataOnly: true }));
}

/** A CRD waits for its instances, which the API server deletes itself, past admission. */
export function explainCrd(view: View, crd: KubeObject): Explanation {
  const { items, gaps } = instancesOf(view, crd);
  const causes = gaps.map(
    (gap): Cause =>
      causeOfGap(view, crd, gap) ?? {
        code: 'controller-running',
        object: crd,
        finalizer: CRD_CLEANUP,
        problem: `it waits for its instances, which could not be listed: ${describeGap(gap)}`,
        evidence: [],
        mayPass: true,
      },
  );
  const isAtWork = causes.length === 0 && (items.length === 0 || !items.every(isDeleting));
  return combined([
    waitingFor(items, CRD_CLEANUP),
    { causes },
    isAtWork ? inProgress(crd, CRD_CLEANUP, 'the API server is deleting its instances') : {},
  ]);
}
