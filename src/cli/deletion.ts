import type { Selection } from '../engine/selection.ts';
import { selectByLabels, selectRelease, selectTargets } from '../engine/selection.ts';
import type { Session } from '../engine/session.ts';
import { resolveTargets } from '../engine/targets.ts';
import { Failure } from '../model/failure.ts';
import { helmUninstallCommand } from '../model/helm-release.ts';
import { parseSelector } from '../model/selector.ts';
import { helmConnection } from '../report/helm.ts';
import { toned } from '../report/lines.ts';
import { print } from './io.ts';
import type { Request } from './request.ts';

export function checkSelectors({ arguments: words, flags }: Request): void {
  if ([words.length > 0, flags.filename, flags.helmRelease].filter(Boolean).length !== 1) {
    throw new Failure(
      'Name what to delete in exactly one way.',
      'Give TYPE/NAME, TYPE -l LABELS, -f FILE or --helm-release NAME.',
    );
  }
  if (flags.selector !== undefined) {
    parseSelector(flags.selector);
    if (flags.helmRelease || words.length > 1 || words[0]?.includes('/'))
      throw new Failure('-l cannot be combined with a name.', 'Give TYPE[,TYPE] -l LABELS, or -f FILE -l LABELS.');
  }
  if (flags.from === '-' && flags.filename?.includes('-'))
    throw new Failure('Standard input can be read only once.', 'Name a file for -f or --from.');
}

export function skippedWarnings({ skipped = [] }: Selection): string[] {
  return skipped.map((folder) => `Skipped the subfolder ${folder}. -R reads subfolders, though not links to them.`);
}

export async function selectionOf(request: Request, session: Session): Promise<Selection> {
  const { flags, io } = request;
  const { helmRelease, filename, recursive, selector, namespace } = flags;
  if (helmRelease) return selectRelease(helmRelease, namespace, session);
  if (filename) {
    const { selectManifests } = await import('../engine/manifests.ts');
    const selection = await selectManifests(filename, { recursive, selector, namespace }, session, io.stdin);
    print(
      io,
      io.stderr,
      skippedWarnings(selection).map((warning) => [toned('yellow', warning)]),
    );
    return selection;
  }
  if (selector !== undefined) return selectByLabels(request.arguments[0] ?? '', selector, namespace, session);
  return selectTargets(resolveTargets(request.arguments, namespace, session, true), session);
}

/** There is none if it could reach another cluster, or act as another user. A token is never printed. */
export function uninstallCommand({ invocation }: Request, { installed }: Selection): string[] | undefined {
  const connection = helmConnection(invocation.connection, invocation.hasToken);
  return installed && connection && [...helmUninstallCommand(installed), ...connection];
}
