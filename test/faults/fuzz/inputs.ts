import fc from 'fast-check';

const TOKENS = [
  ...['{', '}', '[', ']', '"', "'", '\\', ',', ':', ' ', '\t', '\n', '\r', '-', '(', ')', '*', '#', '/', '.', '=', '!'],
  ...['a', 'A ', '0', '1e999', 'null', '\0', '\ufeff', '\u001b[2J', '\ud800', '😀', '__proto__', 'constructor'],
  ...['\n---\n', '\n{', '\n#', '\n- ', '\nkind: a', '&a ', '*a ', '<<: ', '!!binary ', '{"a":', '{"items":[', 'a,'],
];
const ODD_VALUES = [null, true, -1, 1e308, '', '..', 'constructor', '__proto__', '\u001b[2J', [], [null], [[]], {}];
/** Enough to show a cost that grows with the square of the length. */
const LONG = 100_000;

const edit = fc.record({
  at: fc.noBias(fc.nat()),
  cut: fc.constantFrom(0, 0, 1, 10, Infinity),
  token: fc.constantFrom(...TOKENS),
  times: fc.constantFrom(1, 1, 1, 2, 300, LONG),
});

function damagedText(sample: string) {
  return fc.array(edit, { minLength: 1, maxLength: 3 }).map((edits) =>
    edits.reduce((source, { at, cut, token, times }) => {
      // Positions are drawn from the sample, so that one long insertion does not swallow the next edit.
      const index = at % (sample.length + 1);
      return source.slice(0, index) + token.repeat(times) + source.slice(index + cut);
    }, sample),
  );
}

function slotsOf(value: unknown): [object, string][] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, child]): [object, string][] => [[value, key], ...slotsOf(child)]);
}

/** Still valid JSON, so that it gets past the first parser and into those behind it. */
function damagedValue(sample: object) {
  const value = fc.oneof(fc.constantFrom(undefined, ...ODD_VALUES), fc.jsonValue({ maxDepth: 2 }), edit);
  return fc.array(fc.tuple(fc.noBias(fc.nat()), value), { minLength: 1, maxLength: 3 }).map((changes) => {
    const copy = structuredClone(sample);
    const slots = slotsOf(copy);
    for (const [at, next] of changes) {
      const [parent, key] = slots[at % slots.length];
      parent[key] = next?.token
        ? `${JSON.stringify(parent[key])}`.replace(/^"|"$/g, '').slice(0, next.at % 40) + next.token.repeat(next.times)
        : next;
    }
    return JSON.stringify(copy);
  });
}

/** Good inputs, each damaged in a few places. */
export function damaged(samples: (string | object)[]): fc.Arbitrary<string> {
  return fc.oneof(
    ...samples.flatMap((sample) =>
      typeof sample === 'string' ? [damagedText(sample)] : [damagedValue(sample), damagedText(JSON.stringify(sample))],
    ),
  );
}
