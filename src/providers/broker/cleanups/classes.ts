import { text } from '../../../model/json.ts';
import type { KubeObject } from '../../../model/object.ts';
import { placedLabel, refOf } from '../../../model/ref.ts';
import { some } from '../../../model/words.ts';
import { type Answer, byRecords } from '../../contract.ts';
import type { Reads } from '../../reads.ts';
import { Unverified } from '../../unknown.ts';
import { asksForClass, FAMILIES, INSTANCES, isAlpha, usesClass, whyNothingIsOwed } from '../objects.ts';

/** A broker object's finalizer stands for its classes and plans, which are also its instances' way to it. */
export async function observeClasses(reads: Reads, broker: KubeObject): Promise<Answer> {
  const family = FAMILIES.find((candidate) => candidate.broker.type === broker.type);
  if (!family || isAlpha(broker)) throw new Unverified('closeout does not know the classes and plans of v1alpha1');
  const { namespace } = broker;
  const isOwn = ({ body }: KubeObject): boolean => text(body, family.broker.field) === broker.name;
  const [allClasses, allPlans, instances] = await Promise.all([
    reads.all({ type: family.class.type, namespace }),
    reads.all({ type: family.plan.type, namespace }),
    reads.all({ type: INSTANCES, namespace }),
  ]);
  const [classes, plans] = [allClasses.filter(isOwn), allPlans.filter(isOwn)];
  const hasClassIn = (among: readonly KubeObject[], instance: KubeObject): boolean =>
    among.some((one) => usesClass(instance, one, family));
  const hasPlanIn = (among: readonly KubeObject[], { body }: KubeObject): boolean =>
    among.some(({ name }) => name === text(body, family.plan.field));
  // Once its class is gone, only its plan ties an instance to a broker.
  const classless = instances.filter(
    (one) => asksForClass(one, family) && !hasClassIn(allClasses, one) && !whyNothingIsOwed(one),
  );
  const users = [
    ...instances.filter((one) => hasClassIn(classes, one)),
    ...classless.filter((one) => hasPlanIn(plans, one)),
  ];
  if (users.length > 0) {
    const advice = [{ purpose: 'Delete and finish its instances first' }];
    throw new Unverified(`without it, ${some(users.map(placedLabel))} could never be deprovisioned`, { advice });
  }
  const scope = byRecords('the cluster', 'broker', broker.name, 'its classes and plans');
  const untied = classless.filter((one) => !hasPlanIn(allPlans, one)).map(placedLabel);
  const warning = `Nothing names the broker of ${some(untied)}, and ${placedLabel(broker)} may be the last record of its address.`;
  const warnings = untied.length > 0 ? [warning] : undefined;
  return { state: 'gone', scope, by: 'list', dependents: [...plans, ...classes].map(refOf), warnings };
}
