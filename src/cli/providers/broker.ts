import { Option } from 'commander';
import { Failure } from '../../model/failure.ts';
import { matching } from '../flags.ts';
import type { ProviderCli } from '../request.ts';

/** Throws a Failure, as commander's own error would repeat the value, and any password in it. */
function parseBrokerUrl(source: string): string {
  const url = URL.canParse(source) ? new URL(source) : undefined;
  if (!url || !['http:', 'https:'].includes(url.protocol))
    throw new Failure('--broker-url is not an http or https URL.', 'Give one such as https://127.0.0.1:8443/osb.');
  if (/[@?#]/.test(source)) {
    throw new Failure(
      '--broker-url cannot hold a user, a password or a query, as flags are written to the journal.',
      'Give the address alone, and the credentials with --broker-credentials FILE.',
    );
  }
  return source;
}

const idFlag = (part: string, description: string): Option =>
  new Option(`--broker-${part}-id <id>`, description).argParser(matching(/\S/, '6f1c2a9e-0b7d-4c53-9a41-2e8d5b7c3f10'));

const brokerFlags = (): Option[] =>
  [
    new Option('--broker-name <name>', 'the broker that these flags are for, if there are several'),
    new Option('--broker-url <url>', "the broker's address, such as a port-forward").argParser(parseBrokerUrl),
    new Option('--broker-credentials <file>', 'a username and password, or a token, as YAML, JSON or a Secret'),
    new Option('--broker-ca <file>', "the broker's certificate authority"),
    idFlag('instance', "the instance's id, for a binding whose instance is gone"),
    idFlag('service', "the service's id, if its class is gone"),
    idFlag('plan', "the plan's id, if nothing records it"),
  ].map((option) => option.helpGroup('Service brokers (for what the cluster has lost):'));

export const brokerCli: ProviderCli = { flags: brokerFlags, commands: [] };
