import { known } from '../../model/fact.ts';
import { count, objects, text, texts } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { argumentsFor, fullName, placedLabel } from '../../model/ref.ts';
import { CLAIMS } from '../../model/rescue.ts';
import { REVIVED_PREFIX, type RevivalPart, type RevivalProblem } from '../../model/revival.ts';
import { revivalOf, temporaryChangesOn } from '../../model/temporary-change.ts';
import { fingerprint } from '../../model/words.ts';
import { type Grant, rbacOf } from '../controllers/rbac.ts';
import { accountOf, podOf } from '../controllers/workloads.ts';
import type { View } from '../view.ts';
import { rbacIn } from './choice.ts';
import { configurationOf, imageLines, referencesIn, settingsOf, specIn } from './configuration.ts';
import { copyOfManifest, newObject } from './copies.ts';
import { canHold, rightsFor, webhookWarnings } from './rights.ts';

const CLOUD_IDENTITY =
  /^(eks\.amazonaws\.com\/role-arn|iam\.gke\.io\/gcp-service-account|azure\.workload\.identity\/client-id)$/;

/** One controller, as it would run. */
export interface Installation {
  workload: KubeObject;
  grants: Grant[];
  parts: RevivalPart[];
  obstacles: RevivalProblem[];
  warnings: string[];
  /** For one from manifests: what they set, in a sentence. */
  settings?: string | undefined;
}

/** A claim can be older than the policy. Once its pod has run again, it goes with that. */
function claimsAtRisk(view: View, workload: KubeObject): RevivalProblem[] {
  const { body, namespace } = workload;
  if (text(body, 'spec.persistentVolumeClaimRetentionPolicy.whenScaled') !== 'Delete') return [];
  const patch = JSON.stringify({ spec: { persistentVolumeClaimRetentionPolicy: { whenScaled: 'Retain' } } });
  const command = ['kubectl', 'patch', ...argumentsFor(workload), '-p', patch];
  return texts(body, 'spec.volumeClaimTemplates[].metadata.name').flatMap((template) => {
    const name = `${template}-${workload.name}-${count(body, 'spec.ordinals.start') ?? 0}`;
    if (view.aside.object({ type: CLAIMS, namespace, name }).state === 'absent') return [];
    return {
      problem: `scaling ${fullName(workload)} back to zero would delete persistentvolumeclaim/${name}`,
      advice: [{ purpose: 'Have it keep its claims', command }],
    };
  });
}

export function scaledUp(view: View, workload: KubeObject): Installation {
  const parts = [{ object: workload, isNew: false, order: 3, details: imageLines(workload) }];
  return {
    workload,
    grants: rbacOf(view.aside).grantsOf(accountOf(workload)),
    parts,
    obstacles: claimsAtRisk(view, workload),
    warnings: [],
  };
}

/** Why the manifests' own namespace will not do. */
function whyMoved(view: View, workload: KubeObject): string | undefined {
  const name = workload.namespace ?? '';
  if (canHold(view, name))
    return view.aside.object(workload).state === 'present' ? `has another ${workload.kind} of that name` : undefined;
  return view.aside.object({ type: 'namespaces', name }).state === 'absent' ? 'does not exist' : 'is terminating';
}

function lacksOf(view: View, workload: KubeObject, parts: RevivalPart[]): RevivalProblem[] {
  const { namespace } = workload;
  const lacking = referencesIn(workload).filter(
    ({ type, name, isOptional }) =>
      !isOptional &&
      name !== 'kube-root-ca.crt' &&
      !parts.some(({ object }) => object.type === type && object.name === name) &&
      view.aside.object({ type, namespace, name }).state === 'absent',
  );
  const hasClaims =
    objects(workload.body, 'spec.volumeClaimTemplates[]').length > 0 ||
    objects(podOf(workload), 'spec.volumes[].persistentVolumeClaim').length > 0;
  return [
    ...lacking.map(({ type, name }) => ({
      problem: `${fullName(workload)} needs ${view.type(type)?.kind} ${name}, which is neither in the manifests nor in its namespace`,
      advice: [{ purpose: 'Add it to the manifests, or turn off what needs it, such as a webhook' }],
    })),
    ...(hasClaims
      ? [
          {
            problem: `${fullName(workload)} needs a volume claim, and closeout creates none`,
            advice: [{ purpose: 'Give it an emptyDir in the manifests' }],
          },
        ]
      : []),
  ];
}

/** What exists is never changed. Of a namesake, only an account or configuration can serve as it is. */
function againstCluster(
  view: View,
  parts: RevivalPart[],
  finalizer: string,
): Pick<Installation, 'parts' | 'obstacles' | 'warnings'> {
  const result: ReturnType<typeof againstCluster> = { parts: [], obstacles: [], warnings: [] };
  for (const part of parts) {
    const { object } = part;
    const there = known(view.aside.object(object));
    const isRevived =
      there && temporaryChangesOn(there).some(({ bypass }) => revivalOf(bypass)?.finalizer === finalizer);
    // Kubernetes dates its objects to the second.
    const isOlder = (there?.createdAt ?? 0) < (view.options.revival?.at ?? 0) - 1000;
    if (!there) result.parts.push(part);
    else if (isRevived && isOlder && object.type === 'namespaces')
      result.warnings.push(
        `It uses ${placedLabel(object)}, which exists and is marked as an earlier revival's. Whoever may run a pod there gets its rights.`,
      );
    else if (isRevived) continue;
    else if (['serviceaccounts', 'configmaps', 'secrets'].includes(object.type))
      result.warnings.push(`It uses ${placedLabel(object)} as it is in the cluster, and not as in the manifests.`);
    else
      result.obstacles.push({
        problem: `${placedLabel(object)} exists, and is no part of this revival`,
        advice: [{ purpose: 'Delete it, if nothing needs it' }],
      });
  }
  return result;
}

/** What has to be created for one workload of the manifests to run: nothing else of theirs. */
export function fromManifests(
  view: View,
  manifest: KubeObject,
  manifests: readonly KubeObject[],
  finalizer: string,
  targets: readonly KubeObject[],
): Installation {
  const from = accountOf(manifest);
  const reason = whyMoved(view, manifest);
  const namespace = reason ? `${REVIVED_PREFIX}${fingerprint(finalizer)}` : from.namespace;
  const rbac = rbacIn(view, manifests);
  const rights = rightsFor(view, rbac, { from, to: { ...from, namespace } }, targets);
  const account = manifests.find(
    ({ type, name, namespace: home }) => type === 'serviceaccounts' && name === from.name && home === from.namespace,
  );
  const workload = copyOfManifest(manifest, { namespace }, { spec: specIn(manifest, namespace) });
  const accountRef = { type: 'serviceaccounts', apiVersion: 'v1', kind: 'ServiceAccount', name: from.name, namespace };
  const beside = [
    // Kubernetes makes the default account itself.
    ...(from.name === 'default' ? [] : [account ? copyOfManifest(account, { namespace }) : newObject(accountRef, {})]),
    ...configurationOf(manifest, account, rbac.grantsOf(from), manifests).map((one) =>
      copyOfManifest(one, { namespace }),
    ),
  ];
  const home = newObject({ type: 'namespaces', apiVersion: 'v1', kind: 'Namespace', name: namespace }, {});
  const all: RevivalPart[] = [
    ...(reason ? [{ object: home, isNew: true, order: 0, details: [] }] : []),
    ...beside.map((object) => ({ object, isNew: true, order: 1, details: [] })),
    ...rights.parts,
    { object: workload, isNew: true, order: 3, details: imageLines(workload) },
  ];
  const { parts, obstacles, warnings } = againstCluster(view, all, finalizer);
  const identity = Object.keys(account?.annotations ?? {}).find((key) => CLOUD_IDENTITY.test(key));
  const loses = identity
    ? `The cloud identity in ${identity} is tied to that namespace, and will not work`
    : 'A cloud identity that is tied to that namespace will not work';
  const settings = settingsOf(workload);
  return {
    workload,
    grants: [...rights.grants, ...rbacOf(view.aside).grantsOf(accountOf(workload))],
    parts,
    obstacles: [...obstacles, ...lacksOf(view, workload, all)],
    settings: `These manifests lack whatever the old installation was set to, such as a default deletion policy. They set ${settings.join(', ') || 'no flag or variable'}`,
    warnings: [
      ...(reason ? [`It runs in a temporary namespace, as ${from.namespace} ${reason}. ${loses}.`] : []),
      ...rights.warnings,
      ...webhookWarnings(rights.grants),
      ...warnings,
    ],
  };
}
