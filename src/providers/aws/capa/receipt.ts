import type { Inventory } from '../../../model/external.ts';
import type { ObjectLook } from '../look.ts';

export const RECEIPT = 'closeout.dev/aws-place';

/** It says where the VPC was, which holds for a restored copy of the object too. */
export function receiptFor({ place: { account, region, vpc = '' } }: ObjectLook): NonNullable<Inventory['receipt']> {
  return { key: RECEIPT, value: JSON.stringify({ formatVersion: 1, account, region, vpc }), before: vpc };
}

/**
 * Whether an earlier run saw the VPC here before it deleted it. A tenant can write this, so it
 * may let their own finalizer go on an empty listing, and never lets anything be deleted.
 */
export function hasReceipt(look: ObjectLook): boolean {
  return look.object.annotations[RECEIPT] === receiptFor(look).value;
}
