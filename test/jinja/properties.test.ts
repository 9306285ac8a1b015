import { readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { PinchError } from '../../states/errors.ts';
import { BUILTINS } from '../../states/jinja/filters/index.ts';
import { STRING_METHODS } from '../../states/jinja/python/string-methods.ts';
import { compare, equals } from '../../states/values/compare.ts';
import { unpack } from '../../states/values/pack.ts';
import { repr } from '../../states/values/print.ts';
import { renderer } from '../support/render.ts';

const runs = (numRuns) => ({ seed: 1, numRuns });
const PIECES = `{{ }} {% %} {# #} {%- -%} ( ) [ ] { } , : . | ~ + - * ** // % = == < ' " \\ \n 0 1 2.5 1e 0x a loop 'a'
  if else elif endif for in endfor recursive set endset macro endmacro call endcall caller filter endfilter block endblock
  raw endraw with endwith import from as context is not and or do break load_yaml endload upper default`.split(/ +/);
const SAMPLES = [
  "''",
  "'a b'",
  "'%s {}'",
  "'('",
  "'10.0.0.1/30'",
  '0',
  '-1',
  '3',
  '2.5',
  '10 ** 30',
  "'nan'|float",
  'none',
  'true',
  'nosuch',
  '[]',
  "[1, 'a', none]",
  "[[1, 2], ['a', 'b']]",
  "{'a': {'b': 1}}",
  '(1, 2)',
  'range(3)',
  '[1]|select',
  "'a'|to_bytes",
  'namespace()',
];
/** These reach beyond the process. */
const OUTWARD = ['http_query', 'dns_check', 'list_files', 'get_uid'];

function rendersOrExplains(render, template) {
  try {
    expect(render(template)).toBeTypeOf('string');
  } catch (error) {
    if (!(error instanceof PinchError)) throw error;
    expect(error.location?.file).toBeDefined();
  }
}

test('any run of tokens renders or is explained', async () => {
  const { render } = renderer();
  const soup = fc.array(fc.constantFrom(...PIECES), { maxLength: 12 }).map((pieces) => pieces.join(' '));
  const template = fc.array(
    fc.oneof(
      soup,
      soup.map((text) => `{{ ${text} }}`),
      soup.map((text) => `{% ${text} %}`),
    ),
    { maxLength: 3 },
  );
  await fc.assert(
    fc.property(template, (parts) => rendersOrExplains(render, parts.join(''))),
    runs(4000),
  );
});

test('any filter, test or string method on any values renders or is explained', async () => {
  const { render } = renderer();
  const sample = fc.constantFrom(...SAMPLES);
  const builtin = fc.constantFrom(
    ...Object.keys(BUILTINS.filter)
      .filter((name) => !OUTWARD.includes(name))
      .map((name) => `|${name}`),
    ...Object.keys(BUILTINS.test).map((name) => ` is ${name}`),
    ...Object.keys(STRING_METHODS).map((name) => `.${name}`),
  );
  const property = fc.property(sample, builtin, fc.array(sample, { maxLength: 2 }), (subject, name, args) =>
    rendersOrExplains(render, `{% set r = (${subject})${name}(${args}) %}{{ r }}{{ r|list if r is iterable }}`),
  );
  await fc.assert(property, runs(8000));
});

test('a printed value reads back as itself', async () => {
  const { render } = renderer();
  const property = fc.property(fc.jsonValue({ maxDepth: 3, stringUnit: 'binary' }), (json) => {
    const printed = repr(unpack(JSON.parse(JSON.stringify(json), (_, item) => (Math.abs(item) > 2 ** 53 ? 0 : item))));
    expect(render(`{{ [${printed}] }}`)).toBe(`[${printed}]`);
  });
  await fc.assert(property, runs(500));
});

test('floor division and remainder rebuild an int of any size', async () => {
  const { render } = renderer();
  const whole = fc.oneof(fc.bigInt(-99n, 99n), fc.bigInt(-(2n ** 54n), 2n ** 54n), fc.bigInt());
  const property = fc.property(whole, whole.filter(Boolean), (a, b) => {
    const template = `{% set a, b = ${a}, ${b} %}{{ a // b * b + a % b }} {{ (a % b) * b >= 0 }}`;
    expect(render(template)).toBe(`${a} True`);
  });
  await fc.assert(property, runs(500));
});

test('order is antisymmetric and agrees with equality', async () => {
  const list = fc.array(fc.oneof(fc.integer({ min: 0, max: 2 }), fc.boolean(), fc.constant(1.5)), { maxLength: 3 });
  const property = fc.property(list, list, (a, b) => {
    expect(Math.sign(compare(a, b)) + Math.sign(compare(b, a))).toBe(0);
    expect(compare(a, b) === 0).toBe(equals(a, b));
  });
  await fc.assert(property, runs(500));
});

test('a byte-order mark and CRLF change nothing', async () => {
  const { render } = renderer({}, { opts: { jinja_env: { trim_blocks: true, lstrip_blocks: true } } });
  const line = fc.constantFrom('a', '', '  {% set x = 1 %}', '{{ 1 -}}', '{# note #}', "{{ 'a\nb' }}");
  const property = fc.property(fc.array(line), (lines) => {
    const text = lines.join('\n');
    expect(render(`\ufeff${text.replaceAll('\n', '\r\n')}`)).toBe(render(text));
  });
  await fc.assert(property, runs(200));
});

test('the manual lists every filter and test', () => {
  const manual = readFileSync(new URL('../../docs/templates.md', import.meta.url), 'utf8');
  const names = [...Object.keys(BUILTINS.filter), ...Object.keys(BUILTINS.test)];
  expect(names.filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);
});
