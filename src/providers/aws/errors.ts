import type { UnsuccessfulItem } from '@aws-sdk/client-ec2';
import type { Unseen } from '../../model/fact.ts';
import { count, text } from '../../model/json.ts';
import type { Outcome } from '../../model/step.ts';
import { messageOf } from '../../model/words.ts';

const DENIED = ['UnauthorizedOperation', 'AccessDenied', 'AccessDeniedException'];
const IN_USE = [
  'DependencyViolation',
  'ResourceInUse',
  'InvalidNetworkInterface.InUse',
  'InvalidIPAddress.InUse',
  'VolumeInUse',
  'ScalingActivityInProgress',
];
const THROTTLED = [
  'RequestLimitExceeded',
  'Throttling',
  'ThrottlingException',
  'DependencyThrottle',
  'ResourceContention',
];

/** The code on the wire. The SDK's `name` is not always that. */
export function codeOf(error: unknown): string {
  return text(error, 'Code') ?? text(error, 'Error.Code') ?? (error instanceof Error ? error.name : '');
}

export function describeError(error: unknown): string {
  const code = codeOf(error);
  if (code === 'CredentialsProviderError') return `no AWS credentials were found (${messageOf(error)})`;
  return code === 'Error' ? messageOf(error) : `${code}: ${messageOf(error)}`;
}

export function gapFrom(error: unknown): Unseen {
  return {
    resource: 'aws',
    reason: DENIED.includes(codeOf(error)) ? 'forbidden' : 'failed',
    detail: describeError(error),
  };
}

/** Undefined if the call says that the thing is not there. Any other error is thrown. */
export async function unlessMissing<T>(call: Promise<T>, notFoundCodes: readonly string[]): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (notFoundCodes.includes(codeOf(error))) return undefined;
    throw error;
  }
}

export function isInUse(error: unknown): boolean {
  return IN_USE.includes(codeOf(error));
}

export function outcomeFrom(error: unknown): Outcome {
  const reason = describeError(error);
  if (isInUse(error) || THROTTLED.includes(codeOf(error))) return { status: 'wait', reason };
  const status = count(error, '$metadata.httpStatusCode') ?? 500;
  return { status: status >= 500 || codeOf(error).includes('Expired') ? 'retry' : 'refused', reason };
}

/** Some batch calls report a failure inside a successful reply. */
export function throwIfUnsuccessful({ Unsuccessful }: { Unsuccessful?: UnsuccessfulItem[] | undefined }): void {
  const failure = Unsuccessful?.[0]?.Error;
  if (failure)
    throw Object.assign(new Error(failure.Message), { Code: failure.Code, $metadata: { httpStatusCode: 400 } });
}
