import { expect, test } from 'vitest';
import { layers } from '../../src/model/collections.ts';

// Each word is an item, followed by those that it waits for.
test.for([
  ['a chain', 'cb ba a', 'a b c'],
  ['an item that waits for itself, or for a stranger', 'baz aa', 'a b'],
  ['what waits for a cycle', 'dc ca ab ba', 'ab c d'],
  ['a cycle that waits for another', 'cda dc ab ba', 'ab cd'],
  ['two cycles side by side', 'ab ba eac cd dc', 'abcd e'],
])('layers orders %s', ([, items, expected]) => {
  const found = layers(
    items.split(' '),
    ([key]) => key,
    ([, ...others]) => others,
  );
  expect(found.map((layer) => layer.map(([key]) => key).join('')).join(' ')).toBe(expected);
});
