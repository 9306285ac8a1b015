import { readdirSync } from 'node:fs';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { checkPillarTree, checkTree } from '../../states/check/tree-check.ts';
import { stateTree } from '../support/state-tree.ts';

const lines = (problems) => problems.map(({ file, line, problem }) => `${file}:${line ?? ''}: ${problem}`);
const check = (tree) => lines(checkTree(stateTree(tree).context));

describe.each([
  ['the same on every device', '{# fixed #}\n'],
  ['that depends on the device', "{% set site = pillar['site'].name ~ grains['os'] %}\n"],
])('in a file %s', (_, head) => {
  test.each([
    ['x:\n  file.manged: []', /^a.sls:3: .*did you mean 'file.managed'/],
    ['/x:\n  file.symlink: []', /^a.sls:3: .*'target' is required/],
    ['x:\n  test.nop:\n', /^a.sls:3: .*leave out the colon/],
    ['x:\n  test.nop:\n    - a: [1\n', /^a.sls:\d: /],
    ['x:\n  cmd.run:\n    - requires: [y]', /^a.sls:3: .*did you mean 'require'/],
    ['x:\n  test.nop:\n    - require: [{pkg: vim}]', /^a.sls:3: .*'pkg: vim'.*nowhere/],
    ['extend:\n  absent:\n    test: []', /^a.sls:3: .*'absent'.*nowhere/],
    ['include:\n  - .absent', /^a.sls:3: there is no SLS 'absent'/],
    ['/x:\n  file.managed:\n    - source: salt://absent', /^a.sls:3: there is no salt:\/\/absent/],
    ['/x:\n  file.managed:\n    - template: mako', /^a.sls:3: .*'mako'/],
    ['x:\n  module.run:\n    - zfs.list: []', /^a.sls:3: there is no function 'zfs.list'/],
    ['{% if false %}\n{{ 1 | shout }}\n{% endif %}', /^a.sls:3: there is no filter 'shout'/],
    ["{% if false %}\n{{ salt['zfs.list']() }}\n{% endif %}", /^a.sls:3: there is no function 'zfs.list'/],
    ["\n{% from 'absent.jinja' import x %}", /^a.sls:3: there is no template 'absent.jinja'/],
    ['\n{% endif %}', /^a.sls:3: /],
  ])('finds %j', (text, message) => {
    expect(check({ 'a.sls': head + text })).toEqual([expect.stringMatching(message)]);
  });
});

test('knows the functions that need a running minion', () => {
  expect(check({ 'a.sls': "x:\n  module.run:\n    - mine.update: []\n# {{ salt['minion.status']() }}" })).toEqual([]);
});

test('finds unknown states in every branch, and goes on after a fault', () => {
  const text =
    "{% if grains.os == 'A' %}\nx:\n  zfs.present: []\n{% else %}\nx:\n  lvm.gone:\n{% for a in pillar.b %}\n    - {{ a }}: 1\n{% endfor %}\n{% endif %}\n{{ 1 | shout }}: test.nop";
  expect(check({ 'a.sls': text })).toEqual(
    [/:3: .*zfs/, /:6: .*lvm/, /:11: .*shout/].map((each) => expect.stringMatching(each)),
  );
});

test('lists Python modules, other renderers, broken templates, and faults of the top file', () => {
  const tree = {
    '_grains/fine.py': '',
    '_modules/own.py': '',
    '_renderers/own.py': '',
    '_states/own.js': '\n]',
    'a.sls': '/x:\n  file.managed:\n    - source: salt://motd\n    - template: jinja',
    motd: 'Hello\n{{ salt.zfs.list() }}',
    'py.sls': '#!py\ndef run(): pass',
    'top.sls': "base:\n  'G@a:b and':\n    - a\n    - absent",
    'dev:a.sls': 'x: no.such',
  };
  const places = check(tree).map((each) => each.split(': ')[0]);
  expect(places).toEqual([
    '_modules/own.py:',
    '_renderers/own.py:',
    '_states/own.js:2',
    'motd:2',
    'py.sls:1',
    'top.sls:2',
    'top.sls:4',
    'dev:a.sls:1',
  ]);
});

test('finds cycles, and an ID that two files of one run share', () => {
  const ring = 'a: {test.nop: [{require: [b]}]}\nb: {test.nop: [{require: [c]}]}\nc: {test.nop: [{require: [a]}]}';
  const tree = {
    'ring.sls': ring,
    'one.sls': 'include: [two]\nx: test.nop',
    'two.sls': 'x: test.nop',
    'apart.sls': 'x: test.nop',
  };
  expect(check(tree)).toEqual([
    expect.stringMatching(/^ring.sls:1: .*cycle/),
    expect.stringMatching(/^two.sls:1: .*'x'.*'one'/),
  ]);
});

test('raises no alarm over what a device decides, and runs nothing', () => {
  const { context, root } = stateTree({
    'top.sls': "base:\n  '*':\n{% for role in grains['roles'] %}\n    - roles.{{ role }}\n{% endfor %}\n    - a",
    '_modules/own.js': "require('node:child_process').execSync('touch @ROOT@/loaded');",
    'data.sls': 'port: {{ given }}',
    'example.sls': 'site:\n  name: barn',
    'a.sls': [
      "{% set out = salt['cmd.run']('touch @ROOT@/rendered') ~ salt['own.f']() %}",
      "{% import_yaml 'data.sls' as data %}",
      "{% if 'zfs.list' in salt %}{% set pools = salt['zfs.list']() %}{% endif %}",
      "include:\n{% if salt['state.sls_exists']('extra') %}\n  - extra\n{% endif %}",
      '{{ pillar.app }}-conf:\n  file.managed:\n    - mode: {{ pillar.mode }}\n    - source: salt://{{ grains.id }}',
      'x:\n  pkg.{% if out %}latest{% else %}installed{% endif %}: []',
      'y:\n  test.nop:\n    - require: {{ pillar.needs }}',
      'z:\n  cmd.run:\n    - name: touch @ROOT@/ran\n    - unless: touch @ROOT@/guarded\n    - require: [{file: web-conf}]',
    ].join('\n'),
    'b.sls': "{{ opts['id'] }}: {{ pillar['state'] }}",
  });
  expect(lines(checkTree(context))).toEqual([]);
  expect(readdirSync(root)).toEqual(['base']);
});

test("checks pillar's syntax and top file, and quotes no value", () => {
  const { context } = stateTree({ 'top.sls': "base:\n  '*': [a, b]", 'a.sls': 'key: hunter2\n bad: 1' });
  const found = lines(checkPillarTree(context));
  expect(found).toEqual([expect.stringMatching(/^a.sls:2: /), expect.stringMatching(/^top.sls:2: .*'b'/)]);
  expect(found.join()).not.toContain('hunter2');
});

test('a file with CRLF and a byte-order mark gives the same findings', () => {
  const text = '{% set a = pillar.a %}\nx:\n  zfs.present:\n{% if a %}\n    - a: 1\n{% endif %}\ny:\n  test.nop:\n';
  const clean = check({ 'a.sls': text });
  expect(clean).toHaveLength(2);
  expect(check({ 'a.sls': `\uFEFF${text.replaceAll('\n', '\r\n')}` })).toEqual(clean);
});

test('a template that renders to sound states on some device raises no alarm, however Jinja is woven in', async () => {
  const line = fc.constantFrom(
    '    - cwd: /tmp',
    '    - env: {{ pillar.env | json }}',
    '    - {{ pillar.key }}: 1',
    '    {{- pillar.more }}',
  );
  const wrap = (text) =>
    fc.constantFrom(
      text,
      `{% if grains.a %}\n${text}\n{% endif %}`,
      `{%- for a in pillar.b %}\n${text}\n{%- endfor %}`,
    );
  const state = fc
    .array(line.chain(wrap), { maxLength: 3 })
    .chain((lines) => wrap(['{{ grains.id }}:\n  cmd.run:\n    - name: ls', ...lines].join('\n')));
  const quiet = (states) => {
    expect(check({ 'a.sls': states.join('\n') })).toEqual([]);
  };
  await fc.assert(fc.property(fc.array(state, { maxLength: 3 }), quiet), { seed: 1, numRuns: 100 });
});

test("a checkout may name other branches, and a branch's top file is held only to its own section", () => {
  expect(check({ 'top.sls': "canary: {'*': [modem]}\nbsae: {'*': [a]}" })).toEqual([
    expect.stringMatching(/^top.sls:2: .*did you mean 'base'/),
  ]);
  const branch = { 'a.sls': '', 'dev:top.sls': "base: {'*': [new]}\ndev: {'*': [absent]}", 'dev:new.sls': '' };
  expect(check(branch)).toEqual([expect.stringMatching(/^dev:top.sls:2: .*'absent'/)]);
});
