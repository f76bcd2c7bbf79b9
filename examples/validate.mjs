// Holds output against its schema: closeout scan -o json | node examples/validate.mjs diagnosis
import { readFileSync } from 'node:fs';
import { json } from 'node:stream/consumers';
import Ajv from 'ajv';

const schema = JSON.parse(readFileSync(new URL(`../schemas/${process.argv[2]}.json`, import.meta.url), 'utf8'));
const ajv = new Ajv();
const isValid = ajv.validate(schema, await json(process.stdin));
console.log(isValid ? 'valid' : ajv.errorsText());
process.exitCode = isValid ? 0 : 1;
