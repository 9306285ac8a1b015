import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { defineState } from '../../states/declare.ts';
import { InputUnavailable } from '../../states/errors.ts';
import { register } from '../../states/register.ts';
import { isHighstate, runsStates } from '../../states/run/kinds.ts';
import { lifelineOf, servicesWatching } from '../../states/run/lifeline.ts';
import { stateTree } from '../support/state-tree.ts';

const state = (id, fun, args = {}) =>
  `${id}: {${fun}: ${JSON.stringify(Object.entries(args).map(([key, value]) => ({ [key]: value })))}}\n`;

test("a result has Salt's fields, and a failure gives exit code 2", () => {
  const { value, retcode } = stateTree({ 'a.sls': 'x: test.fail_with_changes' }).call('state.apply', 'a');
  expect(retcode).toBe(2);
  expect(value).toEqual({
    'test_|-x_|-x_|-fail_with_changes': {
      name: 'x',
      result: false,
      changes: { testing: expect.any(Object) },
      comment: 'Failure!',
      __id__: 'x',
      __sls__: 'a',
      __run_num__: 0,
      start_time: expect.stringMatching(/^\d\d:\d\d:\d\d\.\d{6}$/),
      duration: expect.any(Number),
    },
  });
});

test('a chain of 20,000 requisites runs from its far end', () => {
  const length = 20_000;
  const links = Array.from({ length }, (_, i) => state(`s${i}`, 'test.nop', { require: [{ test: `s${i + 1}` }] }));
  const { order, retcode } = stateTree({ 'a.sls': `${links.join('')}s${length}: test.nop` }).call('state.apply', 'a');
  expect([retcode, order.length, order[0], order.at(-1)]).toEqual([0, length + 1, `s${length}`, 's0']);
});

test('whatever the requisites, every state ends once, and none runs ahead of what it requires', async () => {
  const requisite = fc.constantFrom('require', 'watch', 'onchanges', 'onfail', 'prereq', 'require_any');
  const links = fc.dictionary(requisite, fc.uniqueArray(fc.nat(5), { minLength: 1, maxLength: 2 }), { maxKeys: 2 });
  const fun = fc.constantFrom('test.nop', 'test.succeed_with_changes', 'test.fail_without_changes');
  const trees = fc.array(fc.tuple(fun, links), { minLength: 6, maxLength: 6 });
  const holds = (states) => {
    const named = (own) => Object.fromEntries(Object.entries(own).map(([key, to]) => [key, to.map((i) => `s${i}`)]));
    const text = states.map(([name, own], i) => state(`s${i}`, name, named(own))).join('');
    const { order, byId } = stateTree({ 'a.sls': text }).call('state.apply', 'a');
    expect([...order].sort()).toEqual(['s0', 's1', 's2', 's3', 's4', 's5']);
    for (const [i, [, own]] of states.entries()) {
      for (const target of byId[`s${i}`].comment === 'Success!' ? (named(own).require ?? []) : []) {
        expect(byId[target].result).not.toBe(false);
        expect(order.indexOf(target)).toBeLessThan(order.indexOf(`s${i}`));
      }
    }
  };
  await fc.assert(fc.property(trees, holds), { seed: 1, numRuns: 200 });
});

test('a cycle is spelled out with files and lines, and other states still run', () => {
  const ring = ['b', 'c', 'a'].map((next, i) => state('abc'[i], 'test.nop', { require: [next] })).join('');
  const { byId } = stateTree({ 'ring.sls': `${ring}free: test.nop` }).call('state.apply', 'ring');
  expect(byId.c.comment).toContain('test: a (ring.sls:1)\ntest: b (ring.sls:2)\ntest: c (ring.sls:3)\ntest: a');
  expect([byId.a.result, byId.free.result]).toEqual([false, true]);
});

test('a missing requisite and a stray argument suggest what was meant', () => {
  const text =
    state('config', 'test.succeed_without_changes', { requires: ['x'] }) +
    state('b', 'test.nop', { require: ['confg'] });
  const { byId } = stateTree({ 'a.sls': text }).call('state.apply', 'a');
  expect(byId.config).toMatchObject({
    result: true,
    warnings: [expect.stringMatching(/^a.sls:1: .*did you mean 'require'/)],
  });
  expect(byId.b.comment).toMatch(/^a.sls:2: .*did you mean 'config'/);
});

test('all sources are asked for at once, and nothing changes if they cannot be had', () => {
  const { context, call, root } = stateTree({
    'a.sls': [
      state('first', 'file.managed', { name: '@ROOT@/first', contents: 'x' }),
      state('second', 'file.managed', { name: '@ROOT@/second', source: ['salt://one', 'salt://two?saltenv=dev'] }),
      state('third', 'module.run', { 'cp.get_file': ['salt://three', '@ROOT@/third'] }),
    ].join(''),
  });
  const asked = [];
  context.files.prefetch = (paths) => {
    asked.push(paths.map(({ saltenv, path }) => `${saltenv}:${path}`));
    throw new InputUnavailable('the master is away');
  };
  expect(() => call('state.apply', 'a')).toThrow(InputUnavailable);
  expect(asked).toEqual([['base:one', 'dev:two', 'base:three']]);
  expect(existsSync(join(root, 'first'))).toBe(false);
});

test.each([
  ['a state', state('x', 'module.run', { 'own.away': [] })],
  ['a guard', state('x', 'test.nop', { unless: [{ fun: 'own.away' }] })],
  ['a retry', state('x', 'module.run', { 'own.away': [], retry: { interval: 0 } })],
  ['a template', "{{ salt['own.away']() }}"],
])('input that goes missing in %s ends the run', (_, text) => {
  const { context, call } = stateTree({ 'a.sls': text });
  const run = () => {
    throw new InputUnavailable('the master is away');
  };
  register(context.registry, { functions: [{ name: 'own.away', doc: '', params: {}, run }] });
  expect(() => call('state.apply', 'a')).toThrow(InputUnavailable);
});

test('an observer hears of each state before it changes something, and can tell who watches it', () => {
  const { context, call } = stateTree({
    'a.sls': [
      'unit: {file.managed: [name: @ROOT@/unit, contents: x, lifeline: 90s, listen_in: [service: told]]}\n',
      'conf: {file.managed: [name: @ROOT@/conf, contents: x, watch_in: [service: watcher]]}\n',
      state('steady', 'test.nop', { lifeline: '1h' }),
      state('watcher', 'service.running'),
      state('listener', 'service.running', { listen: ['conf'] }),
      state('told', 'service.running', { watch: ['steady'] }),
    ].join(''),
  });
  const done = () => ({ comment: '' });
  register(context.registry, {
    states: [defineState({ name: 'service.running', doc: '', params: {}, check: done, onWatch: done })],
  });
  const heard = [];
  let watchers;
  context.host.observer = {
    beforeRun(chunks) {
      watchers = servicesWatching(chunks);
    },
    beforeApply: (chunk) => heard.push([chunk.id, lifelineOf(chunk), watchers.get(chunk)]),
  };
  call('state.apply', 'a', 'test=True');
  call('state.apply', 'a');
  expect(heard).toEqual([
    ['unit', 90, ['told']],
    ['conf', undefined, ['watcher', 'listener']],
  ]);
});

test('a malformed lifeline fails its state before it changes anything', () => {
  const text = state('x', 'test.succeed_with_changes', { lifeline: 'soon' });
  const { x } = stateTree({ 'a.sls': text }).call('state.apply', 'a').byId;
  expect([x.result, x.changes]).toEqual([false, {}]);
});

test("'stop' in the memo leaves out the remaining states", () => {
  const { context, call } = stateTree({
    'a.sls': `${state('after', 'test.nop', { require: ['now'] })}now: own.stop\nz: test.nop`,
  });
  const check = (_, { job }) => {
    job.memo.set('stop', true);
    return { comment: '' };
  };
  register(context.registry, { states: [{ name: 'own.stop', doc: '', params: {}, check }] });
  expect(call('state.apply', 'a').order).toEqual(['now']);
});

test('umask holds for its state alone', () => {
  const make = (id, args) => state(id, 'module.run', { 'cmd.run': [`touch @ROOT@/${id}`], ...args });
  const { root, call } = stateTree({ 'a.sls': make('closed', { umask: '077' }) + make('usual') });
  call('state.apply', 'a');
  expect(statSync(join(root, 'closed')).mode & 0o777).toBe(0o600);
  expect(statSync(join(root, 'usual')).mode & 0o777).toBe(0o666 & ~process.umask());
});

test('runas reaches the commands of a state that has no such argument itself', () => {
  const text =
    state('x', 'module.run', { 'cmd.run': ['true'], runas: 'nobody-here' }) + state('y', 'cmd.run', { name: 'true' });
  const { byId } = stateTree({ 'a.sls': text }).call('state.apply', 'a');
  expect(byId.x.comment).toContain("no user 'nobody-here'");
  expect(byId.y.result).toBe(true);
});

test('a mistyped test= is refused, not taken for a real run', () => {
  const { value, retcode } = stateTree({ 'a.sls': 'x: test.nop' }).call('state.apply', 'a', 'tests=True');
  expect([retcode, value]).toEqual([1, expect.stringContaining("did you mean 'test'")]);
});

test('tells state runs and highstates from other jobs', () => {
  expect(['state.sls', 'state.single', 'state.show_sls', 'test.ping'].map(runsStates)).toEqual([
    true,
    true,
    false,
    false,
  ]);
  expect(isHighstate('state.apply', [], new Map())).toBe(true);
  expect(isHighstate('state.apply', [], new Map([['mods', 'a']]))).toBe(false);
});
