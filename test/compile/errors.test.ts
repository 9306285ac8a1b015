import { expect, test } from 'vitest';
import { stateTree } from '../support/state-tree.ts';

test.each([
  ['include:\n  - .fine\n  - fien', /^a.sls:3: there is no SLS 'fien'.*did you mean 'fine'/],
  ['include:\n  - ...fine', /^a.sls:2: .*above the root/],
  ['include: [fine]\n\nok: test.nop', /^fine.sls:1: .*'base:a' and 'base:fine'/],
  ['x: test.nop\n80: test.nop', /^a.sls:2: .*put it in quotes/],
  ['x:\n  test.nop:\n', /^a.sls:2: .*leave out the colon/],
  ['x:\n  test.nop:\n    - name hunter2', /^a.sls:2: .*'name' needs a colon and a space after its name$/],
  ['x:\n  test.nop:\n    - require:\n      - pkg.installed: y', /^a.sls:2: .*did you mean 'pkg'/],
  ['x:\n  test.nop:\n    - names: one', /^a.sls:2: .*'names' must be a list/],
  ['y: test.nop\nx:\n  test.nop:\n    - watch_in:\n      - cmd: y', /^a.sls:3: .*no 'cmd' state, only test/],
  ['motd: test.nop\nextend:\n  modt:\n    test: []', /^a.sls:3: .*cannot extend 'modt'/],
])('%j is an error with its file and line', (text, message) => {
  const { value, retcode } = stateTree({ 'a.sls': text, 'fine.sls': 'ok: test.nop' }).call('state.apply', 'a');
  expect([retcode, value]).toEqual([1, [expect.stringMatching(message)]]);
});

test('the line of a state is the line in the file, not in what Jinja made of it', () => {
  const text = '{% for i in range(5) %}\nled{{ i }}: test.nop\n{% endfor %}\nx:\n  test.nop:\n';
  expect(stateTree({ 'a.sls': text }).call('state.apply', 'a').value).toEqual([expect.stringMatching(/^a.sls:5: /)]);
});

test('requisites that Salt passes over in silence get a warning', () => {
  const { call, logged } = stateTree({
    'a.sls': 'x:\n  test.nop:\n    - require_in: [nothing]\n  require:\n    - test: y',
  });
  expect(call('state.apply', 'a').retcode).toBe(0);
  expect(logged).toEqual([expect.stringMatching(/^a.sls:4: .*indent/), expect.stringMatching(/^a.sls:2: .*'nothing'/)]);
});

test('extending a state leaves alone another that shares its arguments through an anchor', () => {
  const text =
    'a: {test.nop: &args [{require: [c]}]}\nb: {test.nop: *args}\nc: test.nop\nd: {test.nop: [{require_in: [a]}]}';
  const { value } = stateTree({ 'top.sls': "base: {'*': [a]}", 'a.sls': text }).call('state.show_lowstate');
  expect(value.slice(0, 2).map((chunk) => chunk.require)).toEqual([['c', { test: 'd' }], ['c']]);
});
