import type { FinalizerEntry } from '../../model/finalizer.ts';

export const GCP: FinalizerEntry[] = [];
