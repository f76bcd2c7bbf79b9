import { Option } from 'commander';
import { controllerCommand } from './controller-definition.ts';
import {
  changeFlags,
  consentFlags,
  deletionFlags,
  duration,
  excludeFlag,
  fromFlag,
  includeDataFlag,
  outputFlag,
  repeatable,
  sameClusterFlag,
  scopeFlags,
} from './flags.ts';
import { CLOUDS, providerFlags, SWEEP_COMMANDS } from './provider-flags.ts';
import type { Definition } from './request.ts';

export const COMMANDS: Definition[] = [
  {
    name: 'scan',
    arguments: '',
    summary: 'List what is stuck, grouped by root cause',
    flags: () => [
      ...scopeFlags(),
      new Option('--all-contexts', 'every context in the kubeconfig'),
      excludeFlag(),
      fromFlag(),
      outputFlag(),
    ],
    examples: [
      ['The whole cluster', 'scan'],
      ['A page to attach to an incident', 'scan -o html > incident.html'],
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
      includeDataFlag(),
      sameClusterFlag(),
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
  {
    name: 'check',
    arguments: '[type/name...]',
    summary: 'Say what a deletion would hang on, break or leak, and the order that works',
    flags: () => [...deletionFlags(), excludeFlag(), fromFlag(), outputFlag()],
    examples: [
      ['A namespace', 'check ns/shop'],
      ['Before an uninstall', 'check --helm-release ingress -n kube-system'],
    ],
    load: () => import('./commands/check.ts'),
  },
  {
    name: 'delete',
    arguments: '[type/name...]',
    summary: 'Delete in the order that works, and finish what hangs',
    flags: () => [
      ...deletionFlags(),
      ...consentFlags(),
      includeDataFlag(),
      ...changeFlags(),
      excludeFlag(),
      ...providerFlags(),
    ],
    examples: [
      ['A namespace with its own operator in it', 'delete ns/shop'],
      ['What a manifest made', 'delete -f app.yaml'],
    ],
    load: () => import('./commands/delete.ts'),
  },
  {
    name: 'orphans',
    arguments: '[name...]',
    summary: 'List what past deletions left behind, or delete it',
    flags: () => [
      new Option('--cloud <name>', "also this cluster's cloud resources whose object is gone").choices(CLOUDS),
      new Option('--delete', 'delete them all, or those named'),
      new Option('-A, --all-namespaces', 'the whole cluster (the default)'),
      duration('--older-than <duration>', 'spare what is younger, as it may be in creation (default: 10m)'),
      excludeFlag(),
      ...consentFlags(),
      ...changeFlags(),
      ...providerFlags(),
    ],
    examples: [
      ['In the cluster and in AWS', 'orphans --cloud aws'],
      ['Delete one', 'orphans --delete validatingwebhookconfiguration/old'],
    ],
    load: () => import('./commands/orphans.ts'),
  },
  ...SWEEP_COMMANDS,
  controllerCommand,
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
    flags: () => [outputFlag(['json', 'yaml'])],
    examples: [['Every run', 'history']],
    load: () => import('./commands/history.ts'),
  },
  {
    name: 'undo',
    arguments: '<run>',
    summary: 'Restore what a run removed from the cluster, and say what cannot be restored',
    flags: () => [
      repeatable('--abandon <type/name>', 'open a guard that is merely down'),
      sameClusterFlag(),
      ...changeFlags(),
    ],
    examples: [['See what can be restored', 'undo 20260131-093000-4f1c9a --dry-run']],
    load: () => import('./commands/undo.ts'),
  },
];
