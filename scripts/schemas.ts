import { createGenerator } from 'ts-json-schema-generator';

const NAMES = ['Diagnosis', 'Fleet', 'Result', 'Check', 'Orphans', 'History', 'Clusters'];

/** The JSON Schemas by name. They allow fields that a later release adds. */
export function schemas(): Record<string, object> {
  const generator = createGenerator({
    path: 'src/model/output.ts',
    additionalProperties: true,
    skipTypeCheck: true,
    topRef: false,
    jsDoc: 'extended',
  });
  return Object.fromEntries(NAMES.map((name) => [name.toLowerCase(), generator.createSchema(`${name}Output`)]));
}
