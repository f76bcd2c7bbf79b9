import { expect, it } from 'vitest';
import { freePort } from '../lab/processes.ts';

it('the lab hands out no port twice, though nothing listens on it yet', async () => {
  const first = await freePort();
  let next = first;
  expect(await freePort(() => next++)).toBeGreaterThan(first);
});
