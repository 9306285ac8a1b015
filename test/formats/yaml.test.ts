import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseArguments } from '../../states/formats/arguments.ts';
import { lineOf, loadYaml } from '../../states/formats/yaml.ts';
import { dumpYaml } from '../../states/formats/yaml-dump.ts';
import { repr } from '../../states/values/print.ts';
import { anyValue, endsCleanly, SEEDED, textOf } from '../support/values.ts';

const read = (text, options = {}) => repr(loadYaml(text, 'a.sls', options));

test('reads as Salt by default, and as plain PyYAML on request', () => {
  expect(read('[0644, -010, 08, 1:30, 1.0, 1e3]')).toBe("[644, -8, '08', 90, 1.0, '1e3']");
  expect(read('{a: 1, a: 0644}', { pyyaml: true })).toBe("{'a': 420}");
  expect(read('{<<: [{a: 1}, {a: 2, b: 2}], b: 3}', { pyyaml: true })).toBe("{'a': 1, 'b': 3}");
});

test('a byte-order mark and CRLF change nothing', () => {
  expect(read('\uFEFFa: |\r\n  x\r\nb: [1,\r\n2]\r\n')).toBe("{'a': 'x\\n', 'b': [1, 2]}");
});

test('a block at the very end gains no newline', () => {
  expect(read('a: |\n  x')).toBe("{'a': 'x'}");
});

test('knows the line of each key and item, also after loose brackets', () => {
  const data = loadYaml('# note\na: [1,\n2]\nb:\n  - x\n\n  - y\n', 'a.sls');
  expect([lineOf(data, 'a'), lineOf(data, 'b'), lineOf(data.get('b'), 1), lineOf(data, 'c')]).toEqual([
    2,
    4,
    7,
    undefined,
  ]);
});

test.each([
  ['a: 1\nb: 2\na: 3', /^a.sls:3: .*'a' appears twice/],
  ['a: 1\n---\nb: 2', /^a.sls:3: .*second document/],
  ['a:\n  b: {{ x }}', /^a.sls:2: .*Jinja/],
  ['a: &x [*x]', /^a.sls:1: .*alias/],
  ['a: &x 1\nb: &x 2', /^a.sls:2: .*defined twice/],
  ['a:\n\tb: 1', /^a.sls:2: .*tab/],
  ['['.repeat(5000), /nesting/],
])('refuses %j', (text, message) => {
  expect(() => read(text)).toThrow(message);
});

test.each([
  '*hunter2',
  '!hunter2 x',
  '!hunter2!x y',
  '!hunter2^ x',
  '&hunter2$',
  '!!int hunter2',
  'hunter2: x',
  '"hunter2',
])('the error about %s does not quote it', (value) => {
  expect(() => read(`password: ${value}`)).toThrow(/^(?!.*hunter2)a.sls:1: /s);
});

test('aliases cannot blow up size or depth', () => {
  const chain = (length, item) =>
    ['k0: &k0 [x]', ...Array.from({ length }, (_, n) => `k${n + 1}: &k${n + 1} [${item(`*k${n}`)}]`)].join('\n');
  expect(() => read(chain(40, (alias) => `${alias}, ${alias}`))).toThrow(/expand to more than/);
  expect(() => read(chain(200, (alias) => alias))).toThrow(/nest more than/);
});

test('writes what PyYAML writes', () => {
  const data = loadYaml('{z: [1, {k: "two\\nlines"}], a: {on: "yes", n: 1.0e+17}, e: []}', 'a.sls');
  expect(dumpYaml(data, { flow: false })).toBe(
    "a:\n  true: 'yes'\n  n: 1.0e+17\ne: []\nz:\n- 1\n- k: 'two\n\n    lines'\n",
  );
  expect(dumpYaml(data.get('a'))).toBe("{true: 'yes', n: 1.0e+17}\n");
});

test('reads back what it wrote', async () => {
  const options = fc.record({
    flow: fc.constantFrom(true, false, null),
    width: fc.constantFrom(20, 80),
    allowUnicode: fc.boolean(),
  });
  await fc.assert(
    fc.property(
      anyValue,
      options,
      (value, style) => read(dumpYaml(value, { ...style, sortKeys: false })) === repr(value),
    ),
    SEEDED,
  );
});

test('the indentation inside brackets does not matter', async () => {
  await fc.assert(
    fc.property(anyValue, fc.nat(4), (value, indent) => {
      const loose = dumpYaml([value], { flow: true, width: 20, sortKeys: false }).replace(
        /\n +(?!---| )/g,
        `\n${' '.repeat(indent)}`,
      );
      return read(`a:\n  - b: ${loose}`) === `{'a': [{'b': ${repr([value])}}]}`;
    }),
    SEEDED,
  );
});

test('no text crashes the loader or the argument parser', async () => {
  const text = textOf([
    ...'a1 \n\t\0[]{},:"\'#|>-?!\\%',
    'k: ',
    '- ',
    '\n  ',
    '&x ',
    '*x',
    '<<: ',
    '!!int ',
    '---',
    '0x',
    '=',
  ]);
  await fc.assert(
    fc.property(text, (each) => endsCleanly(() => read(each)) && Boolean(parseArguments([each]))),
    { ...SEEDED, numRuns: 4000 },
  );
});
