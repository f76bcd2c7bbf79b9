import { isPathSegment } from '../kube/paths.ts';
import { resolveType } from '../kube/resolve-type.ts';
import { unique, uniqueBy } from '../model/collections.ts';
import type { Diagnosis } from '../model/diagnosis.ts';
import { Failure } from '../model/failure.ts';
import { placedLabel, type Target, targetKey } from '../model/ref.ts';
import type { Session } from './session.ts';
import type { World } from './world.ts';

const USAGE = 'Name objects as TYPE/NAME or TYPE NAME, such as ns/shop.';

/** kubectl's two forms, which cannot be mixed. */
function splitTargets(words: readonly string[]): { type: string; name: string }[] {
  const [first = '', ...names] = words;
  const pairs = words.every((word) => word.includes('/'))
    ? words.map((word) => ({ type: word.slice(0, word.indexOf('/')), name: word.slice(word.indexOf('/') + 1) }))
    : first.split(',').flatMap((type) => names.map((name) => ({ type, name })));
  if (pairs.length === 0) throw new Failure(first ? `"${first}" names no object.` : 'No object was named.', USAGE);
  const bad = pairs.find(({ type, name }) => type === '' || type.includes('/') || !isPathSegment(name));
  if (bad) throw new Failure(`"${words.join(' ')}" does not name objects.`, USAGE);
  return pairs;
}

/** A file has no current namespace, so the object is looked for in all of them. */
function namespaceInFile({ saved }: Session, type: string, name: string): string | undefined {
  const found = unique(
    (saved?.objects ?? [])
      .filter((object) => object.type === type && object.name === name)
      .map(({ namespace }) => namespace),
  );
  if (found.length > 1)
    throw new Failure(`The file has ${name} in several namespaces: ${found.join(', ')}.`, 'Choose one with -n.');
  return found.length > 0 ? found[0] : 'default';
}

/** An empty one would mean every namespace to a list, and none to a lookup. */
function checkedNamespace<Name extends string | undefined>(namespace: Name): Name {
  if (namespace === undefined || isPathSegment(namespace)) return namespace;
  throw new Failure(`"${namespace}" cannot be a namespace.`, 'Give its name after -n.');
}

/** That of `-n`, or else of the context. */
export function namespaceFor(given: string | undefined, session: Session): string {
  return checkedNamespace(given ?? session.defaultNamespace ?? 'default');
}

export function resolveTargets(
  words: readonly string[],
  given: string | undefined,
  session: Session,
  onlyServed = false,
): Target[] {
  const targets = splitTargets(words).map(({ type: spelling, name }) => {
    const type = resolveType(session.discovery, spelling, onlyServed);
    if (!type.namespaced) return { type: type.name, name };
    const namespace = checkedNamespace(given ?? session.defaultNamespace ?? namespaceInFile(session, type.name, name));
    return { type: type.name, namespace, name };
  });
  return uniqueBy(targets, targetKey);
}

/** For `finish`, which also takes TYPE/NAMESPACE/NAME, as a revival can concern objects in several namespaces. */
export function resolvePlacedTargets(words: readonly string[], given: string | undefined, session: Session): Target[] {
  const placed = words.flatMap((word) => {
    const [type, namespace, name, ...more] = word.split('/');
    return name === undefined || more.length > 0
      ? []
      : { word, targets: resolveTargets([`${type}/${name}`], namespace, session) };
  });
  const odd = placed.find(({ targets }) => targets.some(({ namespace }) => !namespace));
  if (odd) throw new Failure(`"${odd.word}" does not name an object: that type has no namespaces.`, USAGE);
  const plain = words.filter((word) => !placed.some((one) => one.word === word));
  const others = plain.length > 0 || placed.length === 0 ? resolveTargets(plain, given, session) : [];
  return uniqueBy([...others, ...placed.flatMap(({ targets }) => targets)], targetKey);
}

/** A target that cannot be read at all leaves nothing to say. */
export function requireReadable({ unread }: Pick<Diagnosis, 'unread'>): void {
  const [first] = unread;
  if (!first) return;
  const { target, gap } = first;
  if (gap.reason === 'not-in-file')
    throw new Failure(
      `The file does not hold ${target.type}/${target.name}.`,
      'Check the name and -n, or save that object too.',
    );
  throw new Failure(
    `Cannot read ${target.type}/${target.name}: ${gap.detail ?? gap.reason}.`,
    `Check it with: kubectl auth can-i get ${target.type}`,
  );
}

export function requireDeleting(diagnosis: Diagnosis): void {
  requireReadable(diagnosis);
  const [object] = diagnosis.live;
  if (object)
    throw new Failure(`${placedLabel(object)} is not being deleted.`, 'To delete it, use delete in place of finish.');
}

/** A mistyped namespace must not read as a clean one. */
export async function namespaceCheck(
  name: string | undefined,
  world: World,
): Promise<(diagnosis: Pick<Diagnosis, 'roots'>) => void> {
  checkedNamespace(name);
  const isAbsent =
    name !== undefined && (await world.cluster?.object({ type: 'namespaces', name }))?.state === 'absent';
  // Objects can outlive their namespace, so it is an error only if nothing is found.
  return ({ roots }) => {
    if (isAbsent && roots.length === 0)
      throw new Failure(`There is no namespace "${name}".`, 'List them with: kubectl get namespaces');
  };
}
