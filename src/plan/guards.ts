import type { Cause, WebhookCause } from '../model/cause.ts';
import { groupBy } from '../model/collections.ts';
import { describeChange, sentence } from '../model/describe.ts';
import type { Diagnosis, Finding } from '../model/diagnosis.ts';
import { isDeleting } from '../model/object.ts';
import type { Opening } from '../model/opening.ts';
import { label, type Ref } from '../model/ref.ts';
import type { Consent, Refusal, Step } from '../model/step.ts';
import { passagesFor } from './bypass.ts';
import { merged, type Remedy } from './remedy.ts';

/** Whether `--abandon TYPE/NAME` names this object, by its kind, its resource or its short name. */
export function isAbandoned(consent: Consent, ref: Pick<Ref, 'type' | 'kind' | 'name'>, shortName = ''): boolean {
  const spellings = [ref.kind.toLowerCase(), ref.type.split('.')[0], shortName];
  return consent.abandon.some((entry) => {
    const [type = '', ...name] = entry.split('/');
    return name.join('/') === ref.name && type !== '' && spellings.includes(type.toLowerCase().split('.')[0]);
  });
}

function refusalFor(cause: Cause, consent: Consent): Refusal[] {
  const { object } = cause;
  if (cause.code === 'admission-denied') {
    return [
      { object, reason: `${cause.by} ${cause.name} says no, and a live guard is never bypassed`, advice: cause.advice },
    ];
  }
  if (cause.code !== 'webhook-unreachable') return [];
  const { guard, webhook, dead } = cause;
  if (!guard) {
    const command = ['kubectl', 'auth', 'can-i', 'patch', 'validatingwebhookconfigurations'];
    return [
      {
        object,
        reason: `webhook ${webhook} fails, and its configuration was not found`,
        advice: [{ purpose: 'Check your rights', command }],
      },
    ];
  }
  if (dead || isAbandoned(consent, guard)) return [];
  const risk = `webhook ${webhook} will not check this request`;
  return [
    {
      object,
      reason: `webhook ${webhook} is down but not uninstalled, and may come back`,
      consent: { flag: 'abandon', name: label(guard), risk },
    },
  ];
}

/** Why nothing may be done for an object: its release would not go through, so its cleanup must not begin. */
export function blockedBy({ object, causes, rejections }: Finding, consent: Consent): Refusal[] {
  return [
    ...causes.flatMap((cause) => refusalFor(cause, consent)),
    ...rejections.map(({ change, rejection }): Refusal => {
      const verb = change.op === 'delete' || change.op === 'create' ? change.op : 'patch';
      const command = [
        'kubectl',
        'auth',
        'can-i',
        verb,
        object.type,
        ...(object.namespace ? ['-n', object.namespace] : []),
      ];
      const advice =
        rejection.kind === 'namespace-missing' && object.namespace
          ? [{ purpose: 'Create the namespace first', command: ['kubectl', 'create', 'namespace', object.namespace] }]
          : [{ purpose: 'Check your rights', command }];
      return {
        object,
        reason: `a dry run to ${sentence(describeChange(change, 'it'))} failed: ${rejection.message}`,
        advice,
      };
    }),
  ];
}

/** A cheap, stable name for a long text. */
function fingerprint(text: string): string {
  let hash = 5381;
  for (let index = 0; index < text.length; index++) hash = (Math.imul(hash, 33) ^ text.charCodeAt(index)) >>> 0;
  return hash.toString(36);
}

/** Opens each webhook once for all that it blocks. */
export function openWebhooks(causes: WebhookCause[], diagnosis: Diagnosis): Remedy {
  const byWebhook = groupBy(causes, ({ guard, webhook }) => `${guard?.uid}|${webhook}`);
  return merged(
    [...byWebhook.values()].flatMap((group): Remedy[] => {
      const { guard, webhook, advice } = group[0];
      if (!guard) return [];
      return passagesFor(webhook, group, diagnosis).map(({ bypass, causes, objects, reach, warning }) => ({
        steps: [
          {
            id: `open:${label(guard)}:${webhook}:${fingerprint(JSON.stringify(bypass))}`,
            action: { do: 'open', guard, bypass, objects, reach },
            serves: causes.map(({ object }) => object.uid),
            after: [],
            later: causes.every(
              ({ object, blocks }) => !isDeleting(object) && (blocks === 'release' || blocks === 'finalize'),
            ),
          },
        ],
        warnings: warning ? [warning] : [],
        followUps: advice,
      }));
    }),
  );
}

export function closeStep(opening: Opening): Step {
  return { id: `close:${opening.guard.uid}:${opening.id}`, action: { do: 'close', opening }, serves: [], after: [] };
}
