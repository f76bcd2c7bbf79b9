import { expect, it } from 'vitest';
import { classNameFor } from '../../src/providers/broker/offerings.ts';

// The names are what Service Catalog's own function gives for these ids.
it.for([
  ['Lazy_DB.v2', 'z4czaz7azyz5fzz44zz42z.v2'],
  ['-a..b.-c-.d-', 'z2dza.z2ezb.z2dzc-z2ezdz2dz'],
  [`${'a'.repeat(29)}.${'b'.repeat(34)}`, `${'a'.repeat(29)}-6569017393e317895b7e84467a1aac77`],
] as const)('names the class of service %s as Service Catalog does', ([id, name]) => {
  expect(classNameFor(id)).toBe(name);
});
