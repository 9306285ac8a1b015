import { expect, test } from 'vitest';
import { renderer } from '../support/render.ts';

const VALUES = [
  "'a'",
  '1',
  '[]',
  '{}',
  'range',
  'range(1)',
  'salt',
  'salt.pillar',
  'namespace()',
  'cycler(1)',
  'm',
  'loop',
  'self',
  "'a'.upper",
  "'a'|to_bytes",
  '[]|select',
];
const PROPERTIES = [
  'constructor',
  '__proto__',
  'prototype',
  'toString',
  'valueOf',
  'typeName',
  'call',
  'context',
  '__class__',
];

test.each(VALUES)('%s shows no JavaScript property', (value) => {
  const probes = PROPERTIES.map(
    (name) => `v.${name} is defined, v['${name}'] is defined, v|attr('${name}') is defined`,
  );
  const template = `{% macro m() %}{% endmacro %}{% for _ in [1] %}{% set v = ${value} %}{{ [${probes}]|max }}{% endfor %}`;
  expect(renderer().render(template)).toBe('False');
});

test('JavaScript names are not variables, filters, tests or results of a query', () => {
  const template =
    "{{ [constructor is defined, process is defined, 'constructor' is filter, 'valueOf' is test, {}|json_query('constructor')] }}";
  expect(renderer().render(template)).toBe('[False, False, False, False, None]');
});

test('data is printed, never rendered', () => {
  const { render } = renderer({}, { grains: { note: '{{ pillar.secret }}' }, pillar: { secret: 'hunter2' } });
  expect(render("{{ grains.note }} {{ '%s'|format(grains.note) }} {{ '{}'.format(grains.note) }}")).toBe(
    Array(3).fill('{{ pillar.secret }}').join(' '),
  );
});

test('an import cannot leave the tree', () => {
  const { render } = renderer({ 'a.j2': '', 'dev:secret.j2': 'secret' });
  for (const path of ['../dev/secret.j2', 'x/../../dev/secret.j2', '/etc/passwd']) {
    expect(() => render(`{% include '${path}' %}`)).toThrow('there is no template');
  }
});

test('what one render changes does not reach the next', () => {
  const { render } = renderer({ 'data.yaml': 'pins: []', 'lib.jinja': '{% set pins = [] %}' });
  const template =
    "{% import_yaml 'data.yaml' as data %}{% from 'lib.jinja' import pins %}{% set own = [] %}" +
    '{% for list in [data.pins, pins, own] %}{% do list.append(4) %}{{ list }}{% endfor %}';
  expect([render(template), render(template)]).toEqual(['[4][4][4]', '[4][4][4]']);
});

test('the same text is parsed anew under other options', () => {
  const { render } = renderer({}, { opts: { jinja_sls_env: { trim_blocks: true } } });
  const template = '{% if true %}\na{% endif %}';
  expect([render(template), render(template, { sls: 'app' })]).toEqual(['\na', 'a']);
});

test('only the grains that a template names are read', () => {
  const { render, context } = renderer({ 'lib.jinja': "{% set os = grains['os'] %}" });
  const read = new Set();
  context.grains = new (class extends Map {
    get(key) {
      read.add(key);
      return super.get(key);
    }
    keys() {
      throw new Error('all grains were read');
    }
    values = this.keys;
    [Symbol.iterator] = this.keys;
  })([
    ['os', 'Debian'],
    ['role', 'hub'],
    ['room', 'shed'],
  ]);
  expect(
    render("{% from 'lib.jinja' import os with context %}{{ os }} {{ grains.get('role') }} {{ grains.x|d(1) }}"),
  ).toBe('Debian hub 1');
  expect([...read]).toEqual(['os', 'role', 'x']);
});
