import { existsSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { command, scratchDevice } from '../support/scratch-device.ts';

const MIXED = 'quiet: test.succeed_without_changes\nbusy: test.succeed_with_changes\nbad: test.fail_without_changes';

test('a failed run exits 1, or with its own code when asked', async () => {
  const device = scratchDevice({ 'states/a.sls': MIXED });
  const { status, stdout } = await device.call('state.apply', 'a');
  expect(status).toBe(1);
  expect(stdout).toContain('          ID: bad\n    Function: test.fail_without_changes\n      Result: False\n');
  expect(stdout).toContain('Summary for local\n------------\nSucceeded: 2 (changed=1)\nFailed:    1\n');
  expect((await device.call('state.apply', 'a', '--retcode-passthrough')).status).toBe(2);
});

test.each([
  [['--state-output=terse'], ['Name: quiet', 'Name: busy', 'Name: bad']],
  [
    ['--state-output', 'mixed'],
    ['Name: quiet', 'Name: busy', 'ID: bad'],
  ],
  [
    ['--state-output=changes', '--state-verbose=False'],
    ['ID: busy', 'ID: bad'],
  ],
])('%j chooses what is shown in full', async (flags, shown) => {
  const { stdout } = await scratchDevice({ 'states/a.sls': MIXED }).call('state.apply', 'a', ...flags);
  expect(stdout.match(/(?:Name|ID): \w+/g)).toEqual(shown);
});

test.each([
  ['json', '{\n    "local": {\n        "roles": [\n            "a",\n            1.0\n        ]\n    }\n}\n'],
  ['yaml', 'local:\n  roles:\n  - a\n  - 1.0\n'],
  ['txt', "local: {'roles': ['a', 1.0]}\n"],
  ['nested', 'local:\n    ----------\n    roles:\n        - a\n        - 1.0\n'],
  ['quiet', ''],
])('--out=%s', async (format, expected) => {
  const device = scratchDevice({ 'etc/grains': 'roles: [a, 1.0]' });
  expect((await device.call('grains.item', 'roles', `--out=${format}`)).stdout).toBe(expected);
});

test.each(['nested', 'json', 'yaml', 'txt'])('no control character reaches the terminal as %s', async (format) => {
  const device = scratchDevice({ 'etc/grains': 'x: {"k\\e[2J": "a\\e]0;b\\a\\x9b\\u202e"}' });
  const { stdout } = await device.call('grains.get', 'x', `--out=${format}`);
  expect(stdout).toContain(']0;b');
  expect(stdout.replaceAll('\n', '')).toMatch(/^[ -~]+$/);
});

test('large output arrives whole, and a closed pipe ends the command quietly', async () => {
  const device = scratchDevice();
  expect((await device.value('cmd.run', 'seq 300000')).split('\n')).toHaveLength(300_000);
  const { child, ended } = device.start('cmd.run', 'seq 300000');
  child.stdout.destroy();
  expect(await ended).toMatchObject({ status: 141, stderr: '' });
});

test('--file-root, --pillar-root and --id stand in for the config', async () => {
  const device = scratchDevice({
    'other/a.sls': "{{ grains['id'] }}-{{ pillar['x'] }}: test.nop",
    'secrets/top.sls': 'base: {gate: [x]}',
    'secrets/x.sls': 'x: 7',
  });
  const flags = ['--file-root', `${device.root}/other`, '--pillar-root', `${device.root}/secrets`, '--id', 'gate'];
  expect(Object.keys(await device.value('state.apply', 'a', ...flags))[0]).toContain('gate-7');
});

test('one state run at a time, and a killed run holds no lock', async () => {
  const device = scratchDevice({
    'states/slow.sls': "'touch @ROOT@/begun; while [ -e @ROOT@/begun ]; do sleep 0.1; done': cmd.run",
    'states/a.sls': 'a: test.nop',
  });
  const slow = device.start('state.apply', 'slow');
  await vi.waitUntil(() => existsSync(`${device.root}/begun`), { timeout: 30_000 });
  const queued = device.call('state.apply', 'a', 'queue=True');
  expect(await device.call('state.apply', 'a')).toMatchObject({
    status: 1,
    stderr: expect.stringMatching('in progress'),
  });
  expect(await device.value('test.ping')).toBe(true);
  slow.child.kill('SIGKILL');
  expect((await queued).status).toBe(0);
});

test.each([
  ['pinch-call', [], 'name a function'],
  ['pinch-call', ['--locl', 'test.ping'], "did you mean '--local'"],
  ['pinch-call', ['test.ping', '--out=xml'], '--out must be one of'],
  ['pinch-call', ['test.ping'], 'the minion is not running'],
  ['pinch', ['*', 'test.ping'], 'the master is not running'],
  ['pinch', ['*', 'test.ping', '--ttl', 'soon'], '--ttl must be seconds'],
  ['pinch', ['-G', '-L', 'a', 'test.ping'], 'exclude each other'],
  ['pinch', ['README', 'docs', 'test.ping'], 'quote the target'],
  ['pinch-key', ['-a', '-y'], '-a needs a value'],
  ['pinch-key', ['--rename', 'a'], 'needs two names'],
  ['pinch-key', ['-F', 'master'], 'there is no master key'],
])('%s %j gets one message and no stack', async (name, args, message) => {
  const { root } = scratchDevice({ 'etc/master': 'root_dir: @ROOT@/run' });
  const { status, stdout, stderr } = await command(name, ['-c', `${root}/etc`, ...args]);
  expect([status === 0, stdout]).toEqual([false, '']);
  expect(stderr).toContain(message);
  expect(stderr).not.toMatch(/\n\s+at /);
});
