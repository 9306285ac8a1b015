import { statSync } from 'node:fs';
import { createServer } from 'node:net';
import { expect, test } from 'vitest';
import { loadMinionConfig } from '../../minion/config.ts';
import { connectToSocket, listenOnSocket } from '../../states/config/socket.ts';
import { toPlain } from '../../states/values/pack.ts';
import { scratchFolder } from '../support/scratch-device.ts';

function load(files: Record<string, string>) {
  const { root } = scratchFolder(files);
  const warnings = [];
  return { root, warnings, ...loadMinionConfig(root, (message) => warnings.push(message.replace(`${root}/`, ''))) };
}

test('a missing or empty file gives the defaults', () => {
  for (const files of [{}, { minion: '# nothing\n' }]) {
    const { settings, opts, warnings } = load(files);
    expect([settings.master_port, opts.get('state_top'), warnings]).toEqual([8883, 'top.sls', []]);
  }
});

test('drop-ins merge with each other and replace keys of the main file; includes come last', () => {
  const { settings } = load({
    minion: 'id: a\ngrains: {lost: 1}\ninclude: [extra/*/x.yml]\n',
    'minion.d/1.conf': 'grains: {roles: [x], site: barn}\nid: b',
    'minion.d/2.conf': 'grains: {roles: [y]}',
    'minion.d/3.conf.bak': 'master_port: 1',
    'minion.d/.4.conf': 'master_port: 2',
    'extra/one/x.yml': 'id: c',
  });
  expect(toPlain(settings.grains)).toEqual({ roles: ['x', 'y'], site: 'barn' });
  expect([settings.id, settings.master_port]).toEqual(['c', 8883]);
});

test('a byte-order mark and CRLF change nothing', () => {
  const { settings, warnings } = load({ minion: '\ufeffid: pi-1\r\nmaster:\r\n  - a\r\n  - b\r\n' });
  expect([settings.id, settings.master, warnings]).toEqual(['pi-1', ['a', 'b'], []]);
});

test('a quoted switch means what it says', () => {
  const { settings, opts } = load({ minion: "manage_hostname: 'false'\nfailhard: 'No'\ntest: 'True'" });
  expect([settings.manage_hostname, opts.get('failhard'), settings.test]).toEqual([false, false, true]);
});

test.each([
  [{ 'minion.d/x.conf': '\nmaster_port: many' }, /x\.conf:2: 'master_port' must be/],
  [{ minion: 'id: a\ntest: maybe' }, /minion:2: 'test' must be true or false, not 'maybe'/],
  [{ minion: 'master:hub' }, /minion:1: expected lines of the form/],
  [{ minion: 'a: 1\nb: [' }, /minion:\d/],
  [{ minion: 'include: minion' }, /includes itself/],
])('a fault names its place: %j', (files, message) => {
  expect(() => load(files)).toThrow(message);
});

test("Salt's keys and near misses get a warning; the user's own stay silently", () => {
  const { warnings, opts } = load({ minion: 'zmq_monitor: true\nmaster_fingr: ab\nhost: hub\nmqtt.host: hub' });
  expect(warnings).toEqual([
    "minion:1: Salt's setting 'zmq_monitor' has no effect in Pinch",
    "minion:2: 'master_fingr' is not a setting (did you mean 'master_finger'?)",
  ]);
  expect(opts.get('mqtt.host')).toBe('hub');
});

test('environment is the older name of saltenv', () => {
  expect(load({ minion: 'environment: dev' }).opts.get('saltenv')).toBe('dev');
  expect(load({ minion: 'environment: dev\nsaltenv: qa' }).settings.saltenv).toBe('qa');
});

test('a relative root_dir is below the config folder', () => {
  const { root, paths } = load({ minion: 'root_dir: data' });
  expect(paths.socket).toBe(`${root}/data/run/pinch/minion.sock`);
});

test('a socket with a long path is private, reachable and not taken from a live listener', async () => {
  const path = `${scratchFolder().root}/${'long-'.repeat(30)}/master.sock`;
  const server = createServer((socket) => socket.on('error', () => {}).end('hello'));
  await listenOnSocket(server, path);
  expect(statSync(path).mode & 0o777).toBe(0o600);
  expect(String(await (await connectToSocket(path)).toArray())).toBe('hello');
  await expect(listenOnSocket(createServer(), path)).rejects.toThrow('already listening');
  server.close();
});
