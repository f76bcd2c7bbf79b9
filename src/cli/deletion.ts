import type { Selection } from '../engine/selection.ts';
import { selectRelease, selectTargets, targetsInFiles } from '../engine/selection.ts';
import type { Session } from '../engine/session.ts';
import { Failure } from '../model/failure.ts';
import type { Request } from './request.ts';
import { targetsOf } from './targets.ts';

export function checkSelectors({ arguments: words, flags }: Request): void {
  if ([words.length > 0, flags.filename, flags.helmRelease].filter(Boolean).length !== 1) {
    throw new Failure('Say what is to be deleted, in one way.', 'Give TYPE/NAME, -f FILE or --helm-release NAME.');
  }
  if (flags.from === '-' && flags.filename?.includes('-'))
    throw new Failure('Standard input can be read only once.', 'Name a file for -f or --from.');
}

export async function selectionOf(request: Request, session: Session): Promise<Selection> {
  const { helmRelease, filename, namespace } = request.flags;
  if (helmRelease) return selectRelease(helmRelease, namespace, session);
  const targets = filename
    ? await targetsInFiles(filename, namespace, session, request.io.stdin)
    : targetsOf(request, session);
  return selectTargets(targets, session);
}

export function uninstallCommand(request: Request, { installed }: Selection): string[] | undefined {
  const connection = request
    .given('--kubeconfig', '--context')
    .map((word) => (word === '--context' ? '--kube-context' : word));
  return installed && ['helm', 'uninstall', installed.name, '-n', installed.namespace, ...connection];
}
