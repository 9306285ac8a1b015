import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { dumpJson, loadJson } from '../../states/formats/json.ts';
import { repr } from '../../states/values/print.ts';
import { anyValue, endsCleanly, SEEDED, textOf } from '../support/values.ts';

test('keeps key order, whole floats and long integers', () => {
  const text = '{"b": 1.0, "10": 8944501234567890123, "a": ["\\u00e9", NaN]}';
  expect(dumpJson(loadJson(`\uFEFF${text}\r\n`, 'a.json'))).toBe(text);
});

test('names the line of a fault', () => {
  expect(() => loadJson('{\n"a": 1,\n}', 'a.json')).toThrow(/^a.json:3: /);
  expect(() => loadJson('['.repeat(100_000), 'a.json')).toThrow(/nests more than/);
});

test('refuses a value that contains itself', () => {
  const list = [];
  list.push(list);
  expect(() => dumpJson(list)).toThrow(/contains itself/);
});

test('reads back what it wrote', async () => {
  await fc.assert(
    fc.property(
      anyValue,
      fc.constantFrom(undefined, 2),
      (value, indent) => repr(loadJson(dumpJson(value, { indent }), 'a')) === repr(value),
    ),
    SEEDED,
  );
});

test('accepts exactly the texts that JSON.parse accepts', async () => {
  const accepts = (parse) => {
    try {
      parse();
      return true;
    } catch {
      return false;
    }
  };
  await fc.assert(
    fc.property(textOf([...'[]{},:"\\ \n-01.e🌡', '"a"', 'null'], 6), (text) => {
      const load = () => loadJson(text, 'a');
      return endsCleanly(load) && accepts(load) === accepts(() => JSON.parse(text));
    }),
    { ...SEEDED, numRuns: 4000 },
  );
});
