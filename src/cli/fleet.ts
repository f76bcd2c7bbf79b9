import pLimit from 'p-limit';
import { loadKubeconfig } from '../kube/connection/kubeconfig.ts';
import { Failure } from '../model/failure.ts';
import type { DiagnosisOutput, FleetOutput } from '../model/output.ts';
import { messageOf } from '../model/words.ts';
import { SCHEMA_VERSION } from '../report/json.ts';
import { indented, paragraphs, toned } from '../report/lines.ts';
import { EXIT } from './io.ts';
import { emit, type Report } from './output.ts';
import type { Request } from './request.ts';

const CLUSTERS_AT_ONCE = 4;
/** A dead cluster's address may swallow requests. */
const REQUEST_TIMEOUT = 20_000;

export interface Scanned {
  report: Report<DiagnosisOutput>;
  isClean: boolean;
}

/** Scans every context. One that cannot be reached is reported, and stops no other. */
export async function scanFleet(request: Request, scanOne: (request: Request) => Promise<Scanned>): Promise<number> {
  const { flags, io, invocation } = request;
  if (flags.context ?? flags.from ?? flags.server ?? flags.token ?? flags.cluster ?? flags.user) {
    throw new Failure(
      '--all-contexts takes each cluster and user from the kubeconfig.',
      'Drop the flags that name one.',
    );
  }
  const contexts = [...loadKubeconfig(flags.kubeconfig, io.env).contexts.keys()].sort();
  if (contexts.length === 0)
    throw new Failure('The kubeconfig has no context.', 'Set KUBECONFIG, or pass --kubeconfig.');
  const results = await pLimit(CLUSTERS_AT_ONCE).map(
    contexts,
    async (context): Promise<{ context: string; error?: string } & Partial<Scanned>> => {
      const connection = [...invocation.connection, '--context', context];
      try {
        return {
          context,
          ...(await scanOne({
            ...request,
            flags: { requestTimeout: REQUEST_TIMEOUT, ...flags, context },
            invocation: { ...invocation, connection },
          })),
        };
      } catch (error) {
        if (io.signal.aborted) throw error;
        return { context, error: messageOf(error) };
      }
    },
  );
  const clean = results.filter(({ isClean }) => isClean).length;
  await emit<FleetOutput>(request, {
    text: () =>
      paragraphs(
        ...results.map(({ context, report, error = '' }) => [
          [toned('bold', context)],
          ...indented(report?.text() ?? [[toned('yellow', error)]]),
        ]),
      ),
    data: () => ({
      schemaVersion: SCHEMA_VERSION,
      contexts: results.map(({ context, report, error }) => ({ context, diagnosis: report?.data(), error })),
    }),
    page: (pages) => ({
      verdict: `${clean} of ${results.length} clusters are clean`,
      isClean: clean === results.length,
      sections: results.flatMap(({ context, report, error = '' }) => {
        const { verdict = error, sections = [] } = report?.page?.(pages) ?? {};
        return [
          { heading: context, items: [{ title: verdict }] },
          ...sections.map((section) => ({ ...section, heading: `${context}: ${section.heading}` })),
        ];
      }),
    }),
  });
  if (results.every(({ error }) => error !== undefined)) return EXIT.couldNotRun;
  return clean === results.length ? EXIT.clean : EXIT.stuck;
}
