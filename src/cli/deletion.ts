import { readAroundConverter } from '../diagnose/conversion.ts';
import { helmRelease } from '../diagnose/helm.ts';
import { ask, emptySnapshot } from '../engine/observe.ts';
import { requireReadable } from '../engine/targets.ts';
import { uniqueBy } from '../model/collections.ts';
import { describeGap, known, type Unseen } from '../model/fact.ts';
import { Failure } from '../model/failure.ts';
import type { Deletion, Effect } from '../model/forecast.ts';
import { refOf, splitTypeName, type Target, targetKey } from '../model/ref.ts';
import type { Request } from './request.ts';
import type { Session } from './session.ts';
import { targetsOf } from './targets.ts';

/** What `check` and `delete` were pointed at. */
export interface Selection {
  deletion: Deletion;
  notes: Effect[];
  gaps: Unseen[];
  absent: Target[];
  /** Helm's part, if the release is still installed. */
  lastCommand: string[] | undefined;
}

export function checkSelectors({ arguments: words, flags }: Request): void {
  if ([words.length > 0, flags.filename, flags.helmRelease].filter(Boolean).length !== 1) {
    throw new Failure('Say what is to be deleted, in one way.', 'Give TYPE/NAME, -f FILE or --helm-release NAME.');
  }
  if (flags.from === '-' && flags.filename?.includes('-'))
    throw new Failure('Standard input can be read only once.', 'Name a file for -f or --from.');
}

async function targetsInFiles({ flags, io }: Request, { discovery, defaultNamespace }: Session): Promise<Target[]> {
  const [{ readDocuments }, { objectsIn }] = await Promise.all([
    import('../kube/files/read-files.ts'),
    import('../kube/files/dump-objects.ts'),
  ]);
  const documents = [];
  for (const path of flags.filename ?? []) documents.push(...(await readDocuments(path, io.stdin)));
  const served = [...discovery.types.values()];
  return objectsIn(documents).objects.map(({ type: guess, kind, name, namespace }) => {
    const type = served.find(
      (candidate) => candidate.kind === kind && splitTypeName(candidate.name).group === splitTypeName(guess).group,
    );
    if (type && !type.namespaced) return { type: type.name, name };
    if (namespace && flags.namespace && namespace !== flags.namespace) {
      throw new Failure(
        `${kind} ${name} is in namespace ${namespace}, but -n says ${flags.namespace}.`,
        'Drop -n, or mend the file.',
      );
    }
    return {
      type: type?.name ?? guess,
      name,
      namespace: namespace ?? flags.namespace ?? defaultNamespace ?? 'default',
    };
  });
}

async function ofRelease(request: Request, session: Session, name: string): Promise<Selection> {
  const namespace = request.flags.namespace ?? session.defaultNamespace ?? 'default';
  const { release, gaps } = await ask(session.world, await emptySnapshot(session.world), (view) => ({
    release: helmRelease(view, name, namespace),
    gaps: [...view.gaps],
  }));
  const { objects, kept, isInstalled } = release;
  if (isInstalled === undefined)
    throw new Failure(
      `Cannot read Helm's records: ${gaps.map(describeGap).slice(-2).join(', ')}.`,
      'It takes the right to list Secrets and ConfigMaps there.',
    );
  if (!isInstalled && objects.length + kept.length === 0)
    throw new Failure(
      `Nothing belongs to a Helm release "${name}" in ${namespace}.`,
      'List the releases with: helm list -A',
    );
  const connection = request
    .given('--kubeconfig', '--context')
    .map((word) => (word === '--context' ? '--kube-context' : word));
  return {
    deletion: { targets: objects.map(refOf), early: [], onlyClearTheWay: isInstalled },
    notes:
      kept.length > 0
        ? [{ kind: 'note', code: 'kept', summary: 'helm.sh/resource-policy keeps these', objects: kept }]
        : [],
    gaps,
    absent: [],
    lastCommand: isInstalled ? ['helm', 'uninstall', name, '-n', namespace, ...connection] : undefined,
  };
}

/** Binds the targets to the objects that bear their names now. */
export async function selectionOf(request: Request, session: Session): Promise<Selection> {
  const { flags } = request;
  if (flags.helmRelease) return ofRelease(request, session, flags.helmRelease);
  const targets = uniqueBy(
    flags.filename ? await targetsInFiles(request, session) : targetsOf(request, session),
    targetKey,
  );
  const facts = await ask(session.world, await emptySnapshot(session.world), (view) =>
    targets.map((target) => ({ target, fact: readAroundConverter(view, target) })),
  );
  requireReadable({
    unread: facts.flatMap(({ target, fact }) => (fact.state === 'unknown' ? { target, gap: fact.gap } : [])),
  });
  return {
    deletion: { targets: facts.flatMap(({ fact }) => known(fact) ?? []).map(refOf), early: [], onlyClearTheWay: false },
    notes: [],
    gaps: [],
    absent: facts.filter(({ fact }) => fact.state === 'absent').map(({ target }) => target),
    lastCommand: undefined,
  };
}
