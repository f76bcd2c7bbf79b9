import { Failure } from '../../model/failure.ts';
import type { OptionSpecs, OptionsOf } from '../options.ts';

/** Its messages never repeat the value, which may hold a password. */
function checkUrl(source: string): void {
  const url = URL.canParse(source) ? new URL(source) : undefined;
  if (!url || !['http:', 'https:'].includes(url.protocol))
    throw new Failure('--broker-url is not an http or https URL.', 'Give one such as https://127.0.0.1:8443/osb.');
  if (/[@?#]/.test(source)) {
    throw new Failure(
      '--broker-url cannot hold a user, a password or a query, as flags are written to the journal.',
      'Give the address alone, and the credentials with --broker-credentials FILE.',
    );
  }
}

const id = { value: 'id', form: { pattern: /\S/, example: '6f1c2a9e-0b7d-4c53-9a41-2e8d5b7c3f10' } };

export const OPTIONS = {
  brokerName: { value: 'name', description: 'the broker that these flags are for, if there are several' },
  brokerUrl: { value: 'url', description: "the broker's address, such as a port-forward", check: checkUrl },
  brokerCredentials: { value: 'file', description: 'a username and password, or a token, as YAML, JSON or a Secret' },
  brokerCa: { value: 'file', description: "the broker's certificate authority" },
  brokerInstanceId: { ...id, description: "the instance's id, for a binding whose instance is gone" },
  brokerServiceId: { ...id, description: "the service's id, if its class is gone" },
  brokerPlanId: { ...id, description: "the plan's id, if nothing records it" },
} satisfies OptionSpecs;

export type BrokerOptions = OptionsOf<typeof OPTIONS>;
