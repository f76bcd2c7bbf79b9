import { dump } from 'js-yaml';
import { escapeUnsafe, type Line } from '../report/lines.ts';
import { print } from './io.ts';
import type { Request } from './request.ts';

export interface Report {
  text(): Line[];
  data(): object;
}

/** Prints a result to stdout in the form that `-o` asks for. */
export function emit({ io, flags }: Request, report: Report): void {
  if (!flags.output) {
    print(io, io.stdout, report.text());
    return;
  }
  // JSON leaves some control characters as they are, and this may be read on a terminal too.
  const json = JSON.stringify(report.data(), undefined, 2).replace(/[\u007f-\uffff]+/g, escapeUnsafe);
  io.stdout.write(flags.output === 'json' ? `${json}\n` : dump(JSON.parse(json), { lineWidth: -1 }));
}
