import type { ExternalResource } from '../../model/cleanup.ts';
import { counted, some } from '../../model/words.ts';
import type { Provider } from '../contract.ts';
import { FINALIZERS } from './finalizers.ts';
import { OPTIONS, SWEEP_OPTIONS } from './options.ts';

function warning(resources: ExternalResource[], scope: string): string {
  const running = resources.flatMap(({ type, locator, name }) =>
    type === 'instance' && locator.state === 'running' ? name : [],
  );
  const names = running.length > 0 ? `: ${some(running, 5)}` : '';
  return `This removes ${counted(resources.length, 'resource')} in account ${scope}, with ${counted(running.length, 'running instance')}${names}.`;
}

export const aws: Provider<typeof OPTIONS, typeof SWEEP_OPTIONS> = {
  name: 'aws',
  title: 'AWS',
  hint: 'worked out where possible',
  options: OPTIONS,
  finalizers: FINALIZERS,
  machines: { scheme: 'aws', cleanup: 'aws/machine' },
  orphans: 'aws/orphans',
  sweep: {
    summary: 'Delete what a cluster left in AWS; it needs --cluster-name, and no cluster',
    options: SWEEP_OPTIONS,
    examples: [
      ['See the plan', 'sweep aws --cluster-name prod --region eu-west-1 --dry-run'],
      ['All but its data', 'sweep aws --cluster-name prod --region eu-west-1 --include-network'],
    ],
    cleanup: 'aws/sweep',
    clusterOption: 'clusterName',
    ifUnreadable: 'Check the credentials, their permissions and --region.',
    warning,
  },
  load: async (context) => (await import('./load.ts')).load(context),
};
