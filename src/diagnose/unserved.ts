import { known, type Unseen } from '../model/fact.ts';
import { TYPES, type TypeName } from '../model/ref.ts';
import { gapOfCrd, gapOfKind } from '../model/unserved.ts';
import type { View } from './view.ts';

export function gapOfUnservedType({ aside: view }: View, type: TypeName): Unseen | undefined {
  return view.type(type) ? undefined : gapOfCrd(known(view.object({ type: TYPES.crds, name: type })));
}

/** For a kind that discovery lacks. */
export function gapOfUnserved({ aside: view }: View, group: string, kind: string): Unseen | undefined {
  return gapOfKind(view.list({ type: TYPES.crds }).items, group, kind);
}
