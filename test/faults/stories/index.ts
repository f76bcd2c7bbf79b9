import { cluster, ingress, volume } from './aws.ts';
import { broker } from './broker.ts';
import { detach, drift } from './gcp.ts';

export const STORIES = { ingress, cluster, detach, drift, broker, volume };
