import { interruptible } from '../engine/interruptible.ts';
import { liveWorld, savedWorld, type World } from '../engine/world.ts';
import { resolveConnection } from '../kube/connection.ts';
import { discover } from '../kube/discovery.ts';
import { type LiveOptions, LiveSource } from '../kube/live-source.ts';
import { resolveType } from '../kube/resolve-type.ts';
import { Transport } from '../kube/transport.ts';
import { Failure } from '../model/failure.ts';
import type { Saved } from '../model/saved.ts';
import type { Discovery } from '../model/snapshot.ts';
import type { Request } from './request.ts';

/** The cluster that a command line means, live or saved. */
export interface Session {
  world: World;
  discovery: Discovery;
  /** The context's. A file has none. */
  defaultNamespace: string | undefined;
  saved?: Saved;
}

/** A group that does not answer has no types to resolve, so it is excluded by its own name. */
function excludedBy({ flags }: Request, discovery: Discovery): string[] {
  return (flags.exclude ?? [])
    .flatMap((list) => list.split(','))
    .flatMap((spelling) => {
      const groups = discovery.gaps
        .map(({ resource }) => resource)
        .filter((name) => [name, name.split('/')[0], name.split('/').reverse().join('.')].includes(spelling));
      return groups.length > 0 ? groups : resolveType(discovery, spelling).name;
    });
}

export async function withSession<T>(
  request: Request,
  freshness: LiveOptions['freshness'],
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const { flags, io } = request;
  if (flags.from !== undefined) {
    const saved = await (await import('../kube/read-files.ts')).readSaved(flags.from, io.stdin);
    return work({ world: savedWorld(saved), discovery: saved.discovery, defaultNamespace: undefined, saved });
  }
  const connection = resolveConnection(flags, io.env);
  const transport = new Transport(connection, flags, io.env);
  try {
    const discovery = await interruptible(discover(transport), io.signal);
    const cluster = new LiveSource(transport, { freshness, exclude: excludedBy(request, discovery) }, discovery);
    const world = liveWorld(transport, cluster, { options: flags, env: io.env });
    return await work({ world, discovery, defaultNamespace: connection.namespace });
  } finally {
    await transport.close();
  }
}

/** The one namespace that `-n` asks for, or undefined for all. */
export function scopeOf({ flags }: Request): string | undefined {
  if (flags.namespace === '') throw new Failure('The namespace is empty.', 'Give a name after -n, or use -A for all.');
  return flags.allNamespaces ? undefined : flags.namespace;
}
