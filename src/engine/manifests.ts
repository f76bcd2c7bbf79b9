import { guessType } from '../kube/files/built-in-types.ts';
import { type Manifest, readManifests } from '../kube/files/manifests.ts';
import { cached, unique } from '../model/collections.ts';
import { Failure } from '../model/failure.ts';
import { type ResourceType, splitApiVersion, type Target } from '../model/ref.ts';
import { parseSelector, selects } from '../model/selector.ts';
import { type Selection, selectTargets } from './selection.ts';
import type { Session } from './session.ts';
import { namespaceFor } from './targets.ts';

/** The flags that go with `-f`. */
interface ManifestOptions {
  recursive: boolean | undefined;
  selector: string | undefined;
  namespace: string | undefined;
}

type Type = Pick<ResourceType, 'name' | 'namespaced'>;

const groupOf = (apiVersion: string): string => splitApiVersion(apiVersion).group;

/** A kind or version that is not served proves no absence: it may be retired or mistyped, while the object exists. */
function typeOf({ apiVersion, kind, origin }: Manifest, all: readonly Manifest[], { discovery, saved }: Session): Type {
  const group = groupOf(apiVersion);
  const ofKind = (discovery.served ?? [...discovery.types.values()]).filter((type) =>
    [type.kind, type.kind.toLowerCase()].includes(kind),
  );
  const inGroup = ofKind.filter((type) => groupOf(type.apiVersion) === group);
  const served = inGroup.find((type) => !discovery.served || type.apiVersion === apiVersion);
  // An OpenShift project is a view of its namespace, and takes all that is in it.
  if (served)
    return served.name === 'projects.project.openshift.io' ? { name: 'namespaces', namespaced: false } : served;
  // Nothing is known of such a type, and reading the object will say so.
  if ((saved && !saved.surveyed) || discovery.gaps.some(({ resource }) => resource === apiVersion))
    return inGroup[0] ?? guessType(apiVersion, kind, true);
  // A run that has deleted the CRD can be run again.
  const crd = all.find(({ defines }) => defines?.group === group && defines.kind === kind)?.defines;
  if (crd && inGroup.length === 0 && !discovery.types.has(crd.type)) return { name: crd.type, namespaced: true };
  throw new Failure(
    `${origin}: the cluster serves no kind "${kind}" in "${apiVersion}".`,
    ofKind.length > 0
      ? `If it is meant, change the apiVersion to ${unique(ofKind.map((type) => type.apiVersion)).join(' or ')}. If not, take it out of the file.`
      : 'Correct its apiVersion and kind, or take it out of the file. List the kinds with: kubectl api-resources',
  );
}

function targetOf(
  { kind, name, namespace }: Manifest,
  type: Type,
  given: string | undefined,
  session: Session,
): Target {
  if (!type.namespaced) return { type: type.name, name };
  if (namespace && given && namespace !== given)
    throw new Failure(
      `${kind} ${name} is in namespace ${namespace}, but -n says ${given}.`,
      'Drop -n, or correct the file.',
    );
  return { type: type.name, name, namespace: namespace ?? namespaceFor(given, session) };
}

/** What `kubectl delete -f` would aim at. As there, `-l` goes by the labels in the manifests, not by the live objects'. */
export async function selectManifests(
  paths: readonly string[],
  options: ManifestOptions,
  session: Session,
  stdin: AsyncIterable<Buffer>,
): Promise<Selection> {
  const { manifests, skipped } = await readManifests(paths, options.recursive === true, stdin);
  const selector = options.selector === undefined ? undefined : parseSelector(options.selector);
  const types = new Map<string, Type>();
  const targets = manifests.flatMap((manifest) => {
    const type = cached(types, `${manifest.apiVersion} ${manifest.kind}`, () => typeOf(manifest, manifests, session));
    return selects(selector, manifest.labels) ? targetOf(manifest, type, options.namespace, session) : [];
  });
  return { ...(await selectTargets(targets, session)), skipped };
}
