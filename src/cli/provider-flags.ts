import { Option } from 'commander';
import type { Provider } from '../providers/contract.ts';
import { PROVIDERS } from '../providers/index.ts';
import { checkOption, flagName, type OptionSpecs } from '../providers/options.ts';
import { changeFlags, repeatable } from './flags.ts';
import type { Definition } from './request.ts';

function flagsOf(specs: OptionSpecs): Option[] {
  return Object.entries(specs).map(([key, spec]) => {
    const flags = flagName(key) + (spec.value ? ` <${spec.value}>` : '');
    if (spec.isRepeatable) return repeatable(flags, spec.description);
    const option = new Option(flags, spec.description);
    if (!spec.value) return option;
    return option.argParser((value) => {
      checkOption(key, spec, value);
      return value;
    });
  });
}

/** Taken by every command that asks providers, and passed on to the commands that closeout suggests. */
export function providerFlags(): Option[] {
  return PROVIDERS.flatMap(({ options, title, hint }) =>
    flagsOf(options).map((option) => option.helpGroup(`${title} (${hint}):`)),
  );
}

export const CLOUDS = PROVIDERS.flatMap(({ name, orphans }) => (orphans ? name : []));

function sweepOf(provider: Provider): Definition[] {
  const { name, options, sweep } = provider;
  if (!sweep) return [];
  const own = (): Option[] =>
    flagsOf({ ...options, ...sweep.options }).map((option) =>
      option.makeOptionMandatory(sweep.required?.includes(option.attributeName()) ?? false),
    );
  return [
    {
      name: `sweep ${name}`,
      arguments: '',
      summary: sweep.summary,
      flags: () => [...own(), ...changeFlags()],
      examples: sweep.examples,
      async load() {
        const { runSweep } = await import('./commands/sweep.ts');
        return { run: (request) => runSweep(request, provider, sweep) };
      },
    },
  ];
}

export const SWEEP_COMMANDS = PROVIDERS.flatMap(sweepOf);
