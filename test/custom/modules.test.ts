import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { stateTree } from '../support/state-tree.ts';

const page = readFileSync(join(__dirname, '../../docs/extending.md'), 'utf8');
const examples = Object.fromEntries(
  Array.from(page.matchAll(/^`([\w/.-]+)`:\n\n```\w+\n(.*?)^```/gms), ([, path, text]) => [
    path,
    text.replace('/sys/class', '@ROOT@/base'),
  ]),
);

const withFunction = (body) => `module.exports = { functions: [{ name: 'own.f',\n  ${body} }] };`;

test("the manual's function runs as a job and in a template, and has documentation", () => {
  const { call } = stateTree({
    ...examples,
    'thermal/thermal_zone0/temp': '71500\n',
    'a.sls': "at-{{ salt['thermal.read']().celsius }}: test.nop",
  });
  expect(call('thermal.read').value).toEqual({ celsius: 71.5, hot: true });
  expect(call('state.apply', 'a').order).toEqual(['at-71.5']);
  expect(call('sys.doc', 'thermal').value).toEqual({ 'thermal.read': expect.stringContaining("The zone's folder.") });
});

test("the manual's state has a dry run, makes its change, and then rests", () => {
  const { call } = stateTree({ ...examples, 'leds/ACT/brightness': '0\n' });
  const run = (...words) =>
    Object.values(call('state.apply', 'status-led', ...words).value).map(({ result, changes }) => [result, changes]);
  expect(run('test=True')).toEqual([[null, { old: 0, new: 40 }]]);
  expect(run()).toEqual([[true, { old: 0, new: 40 }]]);
  expect(run()).toEqual([[true, {}]]);
});

test('a module can require other files of the tree', () => {
  const { call } = stateTree({
    '_modules/own.js': withFunction("run: () => require('./lib/pins').led"),
    '_modules/lib/pins.js': "module.exports = require('../../pins.json');",
    'pins.json': '{"led": 17}',
  });
  expect(call('own.f').value).toBe(17);
});

test.each([
  ['own.js', withFunction('run: () => missing'), /_modules\/own.js:2: missing is not defined/],
  ['own.js', withFunction('run: () => ]'), /_modules\/own.js:2: Unexpected token/],
  ['own.js', withFunction('run: async () => 1'), /synchronous/],
  ['own.js', "require('left-pad');", /own.js:1: cannot require 'left-pad'/],
  ['own.js', 'export default {};', /module.exports/],
  ['own.py', 'def f(): pass', /own.py: Pinch does not run Python/],
])('%s holding %j fails by itself, and says why', (name, text, message) => {
  const { call } = stateTree({ [`_modules/${name}`]: text });
  expect(call('own.f')).toMatchObject({ retcode: 1, value: expect.stringMatching(message) });
  expect(call('test.ping')).toMatchObject({ retcode: 0, value: true });
});

test("a branch's modules are loaded only for a device that uses the branch", () => {
  const tree = { 'dev:_modules/own.js': withFunction("run: () => 'dev'") };
  expect(stateTree(tree).call('own.f').retcode).toBe(1);
  expect(stateTree(tree, { opts: { saltenv: 'dev' } }).call('own.f').value).toBe('dev');
});

test("the manual's modules pass the type check against the package's types", () => {
  const { root } = stateTree(examples);
  const project = join(__dirname, '../..');
  const packageOf = (name) => dirname(require.resolve(`${name}/package.json`));
  const tsc = (...args) =>
    spawnSync(process.execPath, [join(packageOf('typescript'), 'bin/tsc'), ...args], { encoding: 'utf8' });
  const types = join(root, 'types');
  const compilerOptions = {
    ...{ checkJs: true, noEmit: true, strict: true, module: 'preserve', types: ['node'] },
    typeRoots: [dirname(packageOf('@types/node'))],
    paths: { pinch: [join(types, 'custom/api.d.ts')] },
  };
  writeFileSync(join(root, 'tsconfig.json'), JSON.stringify({ compilerOptions, include: ['base'] }));
  expect(tsc('-p', join(project, 'packaging/tsconfig.types.json'), '--outDir', types)).toMatchObject({
    status: 0,
    stdout: '',
  });
  expect(tsc('-p', root)).toMatchObject({ status: 0, stdout: '' });
});
