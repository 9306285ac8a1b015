import { expect, test } from 'vitest';
import { explainTop } from '../../states/top/index.ts';
import { stateTree } from '../support/state-tree.ts';

const top = "base:\n  '*': [clock]\n  'role:kiosk':\n    - match: grain\n    - screen\n  gate: [router]";

test('says why each state is assigned, by the top file or the inventory', () => {
  const { context } = stateTree(
    { 'top.sls': top },
    { grains: { role: 'kiosk' }, assigned: { base: ['clock', 'vpn'] } },
  );
  expect(explainTop(context)).toEqual([
    { saltenv: 'base', sls: 'clock', reason: "top.sls:2: the compound target '*' matches" },
    { saltenv: 'base', sls: 'screen', reason: "top.sls:3: the grain target 'role:kiosk' matches" },
    { saltenv: 'base', sls: 'vpn', reason: expect.stringContaining('inventory') },
  ]);
});

test("a pinned device takes the inventory's states from its own environment, with no top file", () => {
  const tree = { 'vpn.sls': 'old: test.nop', 'dev:vpn.sls': 'new: test.nop' };
  const { call } = stateTree(tree, { opts: { saltenv: 'dev' }, assigned: { base: ['vpn'] } });
  expect(call('state.apply').order).toEqual(['new']);
});

test('a top file that does not render stops the run, though the inventory assigns states', () => {
  const { call } = stateTree(
    { 'top.sls': 'base:\n  {{ oops }}', 'vpn.sls': 'x: test.nop' },
    { assigned: { base: ['vpn'] } },
  );
  const { retcode, value } = call('state.apply');
  expect([retcode, Object.values(value).map(({ comment }) => comment)]).toEqual([
    2,
    [expect.stringContaining('top.sls:2')],
  ]);
});

test("a branch's top file cannot assign base's states, unless Salt's merge is asked for", () => {
  const tree = { 'top.sls': "base: {'*': [clock]}", 'dev:top.sls': "dev: {'*': [tracing, {base: wipe}]}" };
  const assignedWith = (opts) => {
    const { context } = stateTree(tree, { opts });
    context.files.commit = () => 'c0ffee';
    return explainTop(context).map(({ sls }) => sls);
  };
  expect(assignedWith({})).toEqual(['clock', 'tracing']);
  expect(assignedWith({ top_file_merging_strategy: 'merge' })).toEqual(['clock', 'wipe', 'tracing']);
});

test('a highstate syncs grains before it reads the top file, unless the job already has', () => {
  const { context, call } = stateTree({ 'top.sls': top, 'clock.sls': 'a: test.nop', 'screen.sls': 'b: test.nop' });
  context.host.syncGrains = ({ grains }) => grains.set('role', 'kiosk') && [];
  context.job.memo.set('grainsSynced', true);
  expect(call('state.apply').order).toEqual(['a']);
  context.job.memo.clear();
  expect(call('state.apply').order).toEqual(['a', 'b']);
});

test('a broken top file in a branch stops only the devices that are pinned to it', () => {
  const { context, logged } = stateTree({ 'top.sls': "base: {'*': [clock]}", 'wip:top.sls': '{{ oops }}' });
  context.files.commit = () => 'c0ffee';
  expect(explainTop(context).map(({ sls }) => sls)).toEqual(['clock']);
  expect(logged).toEqual([expect.stringMatching(/'wip'.*top.sls:1/)]);
  context.opts.set('saltenv', 'wip');
  expect(() => explainTop(context)).toThrow('top.sls:1');
});
