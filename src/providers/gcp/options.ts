import type { OptionSpecs, OptionsOf } from '../options.ts';
import { PROJECT_ID } from './names.ts';

export const OPTIONS = {
  project: {
    value: 'id',
    description: "the cluster's Google Cloud project",
    form: { pattern: PROJECT_ID, example: 'my-project' },
  },
} satisfies OptionSpecs;

export const SWEEP_OPTIONS = {
  clusterUid: {
    value: 'uid',
    description: 'the UID that its namespace kube-system had; without it, list the clusters',
    form: { pattern: /^[\w-]+$/, example: '0b9c7f5e-3c1d-4a7e-9f00-5d2e8a6b4c21' },
  },
  evenIfServing: { description: 'go on though it answers, or some of its NEGs still have endpoints' },
} satisfies OptionSpecs;

export type GcpOptions = OptionsOf<typeof OPTIONS & typeof SWEEP_OPTIONS>;
