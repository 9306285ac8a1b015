import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseQuery } from '../../sources/reclass/query.ts';
import { parseParts, Reference } from '../../sources/reclass/references.ts';

import { toPlain } from '../../states/values/pack.ts';
import { masterSources } from '../support/master-sources.ts';
import { endsCleanly, SEEDED, textOf } from '../support/values.ts';

function inventory(entities: Record<string, string>, others = {}, options = {}) {
  const files = Object.fromEntries(Object.entries(entities).map(([name, text]) => [`inv/${name}.yml`, text]));
  const config = {
    inventory: { inventory_base_uri: '@ROOT@/inv', ...options },
    file_roots: { base: ['@ROOT@/states'], dev: [] },
  };
  return masterSources({ ...files, ...others }, config).publish();
}

describe('nodes', () => {
  const entities = {
    'classes/kiosk': 'applications: [browser]',
    'nodes/pi-1': 'classes: [kiosk]',
    'nodes/shop/pi-2': '\uFEFFclasses: [kiosk]\r\napplications: [leds]\r\nenvironment: dev\r\n',
  };

  test('give states in their environment, or in the pinned one', () => {
    const { compile, compiler } = inventory(entities);
    expect(compile('pi-2').assignedStates).toEqual({ dev: ['browser', 'leds'] });
    expect(compile('pi-1', { pin: 'dev' }).assignedStates).toEqual({ dev: ['browser'] });
    expect(toPlain(compiler.reclassTop())).toEqual({
      base: { 'pi-1': ['browser'] },
      dev: { 'pi-2': ['browser', 'leds'] },
    });
    expect(toPlain(compiler.reclassPillar('pi-1'))).toEqual(compile('pi-1').pillar);
    expect(() => compiler.reclassPillar('pi-9')).toThrow(/no node 'pi-9'/);
  });

  test('that are missing wait, and run only what the top file gives them', () => {
    const waiting = { status: 'ready', waiting: 'waiting for inventory' };
    const withTop = (top) => inventory(entities, { 'states/top.sls': top }).compile;
    expect(withTop("base: {'new-*': [naming]}")('new-1')).toMatchObject(waiting);
    expect(withTop("base: {'new-*': [naming]}")('pi-9').reason).toMatch(/^waiting for inventory/);
    expect(withTop("base: {'*': {{ pillar.__reclass__.applications }} }")('pi-9').status).toBe('held');
    expect(withTop("base: {'*': [{{ salt['cmd.run']('echo a') }}]}")('pi-9')).toMatchObject(waiting);
  });

  test('that share classes get each once, whatever the others took first', () => {
    const { compile } = inventory({
      'classes/a': 'parameters: {order: [a]}',
      'classes/b': 'classes: [a]\nparameters: {order: [b]}',
      'classes/c': "classes: [b, 'x${pick}']\nparameters: {order: [c]}",
      ...Object.fromEntries([1, 2].map((n) => [`classes/x${n}`, `parameters: {order: [${n}]}`])),
      ...Object.fromEntries([1, 2].map((n) => [`classes/pick${n}`, `parameters: {pick: ${n}}`])),
      'nodes/n0': 'classes: [a, b]',
      'nodes/n1': 'classes: [b, a]',
      'nodes/n2': 'classes: [pick1, c]',
      'nodes/n3': 'classes: [pick2, a, c]',
    });
    expect([0, 1, 2, 3].map((n) => compile(`n${n}`).pillar.order.join(''))).toEqual(['ab', 'ab', 'ab1c', 'ab2c']);
  });

  test('get classes from class mappings', () => {
    const options = { class_mappings: ['* kiosk', '/^pi-(\\d)$/ rack\\\\1'] };
    const { compile } = inventory({ 'classes/kiosk': '', 'classes/rack1': '', 'nodes/pi-1': '' }, {}, options);
    expect(compile().pillar.__reclass__.classes).toEqual(['kiosk', 'rack1']);
  });
});

const doubling = (step) =>
  `parameters: {k0: [x], ${Array.from({ length: 40 }, (_, n) => `k${n + 1}: ${step(`\${k${n}}`)}`)}}`;

test.each([
  ["parameters:\n  a: ${b}\n  b: x${c:d}\n  c: {d: '${a}'}", /pi-1\.yml:2: references form a loop: a -> b -> c:d -> a/],
  ["parameters: {a: {b: '${a}'}}", /loop: a:b -> a:b/],
  ["parameters: {k: hunter2, a: '${b:${k}}'}", /'a' refers to \$\{b:\$\{k\}\}, which is not defined/],
  ["parameters: {psk: 'hunter2${x'}", /pi-1\.yml:1: in 'psk', a reference lacks its closing/],
  ["parameters: {psk: '$[hunter2 == ]'}", /in 'psk', a query must read/],
  ['classes: [bord]', /pi-1\.yml:1: the class 'bord' is not in .*did you mean 'board'/],
  ['classes: [loop]', /classes form a loop: loop -> loop/],
  ['classes: board', /'classes' must be a list/],
  [
    'classes: [board]\nparameters: {pins: hunter2}',
    /'pins' cannot merge a scalar over a list.*board\.yml:1, .*pi-1\.yml:2/,
  ],
  ['classes: [board]\nparameters: {arch: hunter2}', /'arch' is a constant/],
  [doubling((before) => `['${before}', '${before}']`), /grows beyond/],
  [doubling((before) => `'${before}${before}'`), /grows beyond/],
])('a faulty node is held alone, with the cause: %#', (text, message) => {
  const { compile } = inventory({
    'classes/board': 'parameters: {pins: [4], =arch: arm}',
    'classes/loop': 'classes: [loop]',
    'nodes/pi-1': text,
    'nodes/pi-2': 'classes: [board]',
  });
  const { reason } = compile('pi-1');
  expect(reason).toMatch(message);
  expect(reason).not.toMatch(/hunter/);
  expect(compile('pi-2').status).toBe('ready');
});

describe('the reference parser', () => {
  const pieces = (...choices) => textOf(choices, 8).filter(Boolean);

  test('reads back what was written with escapes', async () => {
    const literal = pieces('a', ' ', ':', '${', '$[', '}', ']', '\\x', '\n', '\t');
    const { parts } = fc.letrec((tie) => ({
      parts: fc.array(fc.tuple(literal, fc.option(tie('parts'), { freq: 2, maxDepth: 3, depthIdentifier: 'parts' })), {
        minLength: 1,
        maxLength: 2,
      }),
    }));
    const write = (list, marks) =>
      list
        .map(([text, inner]) => `${text.replace(marks, '\\$&')}\${${inner ? write(inner, /\$\{|\}/g) : 'end'}}`)
        .join('');
    const expected = (list) =>
      list.flatMap(([text, inner]) => [text, new Reference(inner ? expected(inner) : ['end'])]);
    await fc.assert(
      fc.property(parts, (list) => void expect(parseParts(write(list, /\$[{[]/g))).toEqual(expected(list))),
      SEEDED,
    );
  });

  test('leaves text without marks alone', async () => {
    const plain = pieces('a', '\\', '$ ', '{', '}', '[', ']');
    await fc.assert(
      fc.property(plain, (text) => void expect(parseParts(text)).toEqual([text])),
      SEEDED,
    );
  });

  test('parses anything or says why not', async () => {
    const noise = pieces('${', '$[', '}', ']', '\\', 'exports:a ', 'if ', '== ', 'and ', '1 ', '+AllEnvs ');
    const check = (text) => endsCleanly(() => parseParts(text).map((part) => part.query && parseQuery(part.query)));
    await fc.assert(fc.property(noise, check), SEEDED);
    expect(() => parseParts('${'.repeat(100_000))).toThrow(/nest more than/);
  });
});
