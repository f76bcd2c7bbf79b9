import { renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { capture } from '../../engine/capture.ts';
import { interruptible } from '../../engine/interruptible.ts';
import { encodeSnapshot } from '../../kube/files/snapshot-file.ts';
import { Failure } from '../../model/failure.ts';
import { counted, messageOf } from '../../model/words.ts';
import { closeout, commandLine, shell } from '../../report/commands.ts';
import { isPartial, unseenLines } from '../../report/gaps.ts';
import { EXIT, print } from '../io.ts';
import type { Request } from '../request.ts';
import { scopeOf, withSession } from '../session.ts';

/** A file that was there stays whole if the write fails. */
function save(path: string, content: string): void {
  const isSpecial = statSync(path, { throwIfNoEntry: false })?.isFile() === false;
  const draft = isSpecial ? path : `${path}.${process.pid}.tmp`;
  try {
    writeFileSync(draft, content, { mode: 0o600 });
    if (!isSpecial) renameSync(draft, path);
  } catch (cause) {
    if (!isSpecial) rmSync(draft, { force: true });
    throw new Failure(`Cannot write ${path}: ${messageOf(cause)}.`, 'Name another file with -f.', { cause });
  }
}

export function run(request: Request): Promise<number> {
  const { io, flags } = request;
  const [path, ...others] = flags.filename ?? [];
  if (!path || others.length > 0) throw new Failure('A snapshot is one file.', 'Give -f once.');
  const namespace = scopeOf(request);
  return withSession(request, 'consistent', async ({ world }) => {
    const { diagnosis, snapshot } = await interruptible(
      capture(world, namespace, { dryRuns: true, providers: true }),
      io.signal,
    );
    const file = encodeSnapshot(snapshot, namespace);
    if (path === '-') io.stdout.write(`${JSON.stringify(file)}\n`);
    else save(path, `${JSON.stringify(file)}\n`);
    const scan = closeout(
      { program: io.program, connection: [], carried: [] },
      'scan',
      ...request.given('--namespace'),
      '--from',
      path,
    );
    const saved = `Saved ${counted(file.objects.length, 'object')}, ${diagnosis.roots.length} of them deleting. Read it`;
    print(io, io.stderr, [...unseenLines(diagnosis.unseen), commandLine(saved, shell(scan))]);
    return isPartial(diagnosis.unseen) ? EXIT.stuck : EXIT.clean;
  });
}
