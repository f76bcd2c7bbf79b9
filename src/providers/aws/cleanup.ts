import type { Absence, ExternalResource, Notes, ObjectSubject, Subject } from '../../model/cleanup.ts';
import type { Evidence } from '../../model/scope.ts';
import { type Answer, clusterIn, listed, type ProviderContext, type Removal } from '../contract.ts';
import type { Clues } from './cluster-clues.ts';
import type { AwsOptions } from './options.ts';
import { type AwsScope, forEmptyAnswer, withClusterName } from './scope.ts';
import type { AwsView, ObjectView } from './view.ts';

/** What a cleanup is given for one observation. */
export interface Aws {
  context: ProviderContext<AwsOptions>;
  clues(): Promise<Clues>;
  /** In the cluster's own scope, or in another, which is found once for each key. */
  view(key?: string, find?: () => Promise<AwsScope>): Promise<AwsView>;
}

/** One file in `cleanups/`. What it throws is `unknown`. Without `claims`, it only verifies. */
export interface AwsCleanup<S extends Subject = ObjectSubject>
  extends Partial<Pick<Removal, 'claims' | 'deletesData'>> {
  observe(subject: S, aws: Aws): Promise<Answer>;
}

export interface Findings extends Notes {
  resources: ExternalResource[];
  /** What the observation itself showed of its scope. */
  evidence?: Evidence[] | undefined;
  /** Where what was found by its tags lies. */
  vpc?: string | undefined;
  /** Why what shows the account and region may not hold for this subject. */
  caveat?: string | undefined;
}

export async function viewFor(
  { object, finalizer, isReleased }: ObjectSubject,
  aws: Aws,
  view = aws.view(),
): Promise<ObjectView> {
  return { ...(await view), cluster: clusterIn(aws.context), object, finalizer, isReleased };
}

/** `by-name` is for what is found by the cluster's name in its tags, which then needs proof too. */
export function answerOf({ scope, options }: AwsView, findings: Findings, how: Absence | 'by-name'): Answer {
  const { evidence = [], vpc, caveat = scope.caveat, ...found } = findings;
  const named = how === 'by-name' ? withClusterName(scope, options, vpc) : scope.stated;
  const stated = found.resources.length === 0 ? forEmptyAnswer(named, caveat) : named;
  return listed({ ...stated, evidence: [...stated.evidence, ...evidence] }, found, how === 'by-name' ? 'list' : how);
}
