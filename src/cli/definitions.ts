import { Option } from 'commander';
import { changeFlags, consentFlags, excludeFlag, fromFlag, outputFlag, repeatable, scopeFlags } from './flags.ts';
import { PROVIDER_COMMANDS, providerFlags } from './providers/index.ts';
import type { Definition } from './request.ts';

export const COMMANDS: Definition[] = [
  {
    name: 'scan',
    arguments: '',
    summary: 'List what is stuck, grouped by root cause',
    flags: () => [...scopeFlags(), excludeFlag(), fromFlag(), outputFlag()],
    examples: [
      ['The whole cluster', 'scan'],
      ['One namespace, new deletions too', 'scan -n shop --older-than 0s'],
    ],
    load: () => import('./commands/scan.ts'),
  },
  {
    name: 'why',
    arguments: '<type/name...>',
    summary: 'Explain one deletion down to its root causes, with the way out',
    flags: () => [fromFlag(), outputFlag(), ...providerFlags()],
    examples: [
      ['A namespace', 'why ns/shop'],
      ['From what kubectl printed', 'why ingress web -n shop --from dump.yaml'],
    ],
    load: () => import('./commands/why.ts'),
  },
  {
    name: 'finish',
    arguments: '[type/name...]',
    summary: 'Do the cleanup that is owed, verify it, and release the finalizer',
    flags: () => [
      new Option('--all', 'everything that is stuck, with -n or -A'),
      ...scopeFlags(),
      ...consentFlags(),
      ...changeFlags(),
      fromFlag(),
      ...providerFlags(),
    ],
    examples: [
      ['See the plan', 'finish ingress/web -n shop --dry-run'],
      ['A namespace and all that holds it', 'finish ns/shop'],
      ['All that has been stuck for an hour', 'finish --all -A --older-than 1h'],
    ],
    load: () => import('./commands/finish.ts'),
  },
  ...PROVIDER_COMMANDS,
  {
    name: 'snapshot',
    arguments: '',
    summary: 'Save what a diagnosis needs, for --from',
    flags: () => [
      repeatable('-f, --filename <file>', 'where to save it, or -').makeOptionMandatory(),
      new Option('-A, --all-namespaces', 'the whole cluster'),
      excludeFlag(),
      ...providerFlags(),
    ],
    examples: [['Save the cluster', 'snapshot -f incident.json']],
    load: () => import('./commands/snapshot.ts'),
  },
  {
    name: 'history',
    arguments: '[run]',
    summary: 'List the runs in the journal, or the steps of one',
    flags: () => [outputFlag()],
    examples: [['Every run', 'history']],
    load: () => import('./commands/history.ts'),
  },
  {
    name: 'undo',
    arguments: '<run>',
    summary: 'Restore what a run removed from the cluster, and say what cannot be restored',
    flags: () => [repeatable('--abandon <type/name>', 'open a guard that is merely down'), ...changeFlags()],
    examples: [['See what can be restored', 'undo 20260131-093000-4f1c9a --dry-run']],
    load: () => import('./commands/undo.ts'),
  },
];
