import { groupBy } from '../../model/collections.ts';
import type { ExternalResource } from '../../model/external.ts';
import type { TextMap } from '../../model/json.ts';
import type { AwsResource } from './resource.ts';
import { securityGroupRule } from './resources/security-group-rule.ts';

/** A resource, with the tags that make it the owner's. They are read again before it is removed. */
export interface Owned {
  resource: AwsResource;
  marks: TextMap;
  kept?: string | undefined;
}

export function title({ type, name }: AwsResource): string {
  return `${type.name} ${name}`;
}

function external({ resource, marks, kept }: Owned, after: AwsResource[]): ExternalResource {
  const { type, id, name, details } = resource;
  const locator = { ...details, marks: JSON.stringify(marks) };
  return {
    type: type.name,
    id,
    name,
    verb: type.removal?.verb ?? 'delete',
    after: after.map((user) => user.id),
    kept,
    locator,
  };
}

/** Orders what is owned by who uses what, adds the rules that pin it, and keeps what a stranger uses. */
export function arrange(owned: readonly Owned[], everything: readonly AwsResource[]): ExternalResource[] {
  const ownedIds = new Set(owned.map(({ resource }) => resource.id));
  const usersOf = groupBy(
    everything.flatMap((user) => user.uses.map((id) => ({ id, user }))),
    ({ id }) => id,
  );
  return owned.flatMap(({ resource, marks, kept: keptAnyway }) => {
    const users = (usersOf.get(resource.id) ?? []).map(({ user }) => user).filter((user) => !user.isPartOfAnother);
    const rules = users.filter(({ type }) => type === securityGroupRule);
    const ownUsers = users.filter(({ id }) => ownedIds.has(id));
    const stranger = users.find((user) => !ownedIds.has(user.id) && !rules.includes(user));
    const kept =
      keptAnyway ??
      (stranger && `${title(resource)} is used by ${title(stranger)}, which is not part of this deletion`);
    return [
      // A rule carries traffic for as long as its group is in use.
      ...rules.map((rule) => ({ ...external({ resource: rule, marks, kept }, ownUsers), obstacle: true })),
      external({ resource, marks, kept }, [...ownUsers, ...rules]),
    ];
  });
}
