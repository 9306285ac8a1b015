import { execFileSync } from 'node:child_process';
import { lstatSync, readdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PATIENTLY, startFleet } from '../support/fleet.ts';
import { markingTree } from '../support/marks.ts';
import { serve, splice } from '../support/network.ts';
import { scratchDevice } from '../support/scratch-device.ts';

/** MQTT's two bytes in a TLS 1.3 record. */
const KEEPALIVE_BYTES = 24;

test('an idle device sends only keepalives, and writes nothing', async () => {
  const fleet = await startFleet({ files: markingTree('one'), outside: null });
  const sent: number[] = [];
  const relay = createServer((near) => {
    splice(near, fleet.port);
    near.on('data', ({ length }) => sent.push(length));
  });
  const minion = fleet.minion('pi-1', `master_port: ${await serve(relay)}\nkeepalive: 1`);
  minion.launch();
  await fleet.untilUp('pi-1');
  await fleet.pinch('pi-1', 'state.apply');
  await expect.poll(() => sent.at(-1), PATIENTLY).toBe(KEEPALIVE_BYTES);

  const written = () => [
    minion.log,
    ...readdirSync(minion.configDir, { recursive: true }).map(
      (name) => `${name} ${lstatSync(join(minion.configDir, String(name))).ctimeMs}`,
    ),
  ];
  const before = written();
  sent.length = 0;
  await expect.poll(() => sent.length, PATIENTLY).toBeGreaterThan(3);
  expect(new Set(sent)).toEqual(new Set([KEEPALIVE_BYTES]));
  expect(written()).toEqual(before);
});

test('a managed file is written beside its place, synced, renamed, and its folder synced', () => {
  const { root } = scratchDevice({ 'etc/app/conf': 'old' });
  const tracing = ['-f', '-y', '-qq', '-o', '/dev/stdout', '-e', 'trace=/^(write|fsync|rename.*)$'];
  const call = ['-c', `${root}/etc`, '--local', '--out=quiet', 'state.single', 'file.managed', `${root}/etc/app/conf`];
  const trace = execFileSync('sh', [
    '-c',
    '"$@" | cat',
    '',
    'strace',
    ...tracing,
    process.execPath,
    'dist/pinch-call.js',
    ...call,
    'contents=new',
  ]);
  const steps = String(trace)
    .split('\n')
    .filter((line) => /etc\/app|rename.*\/conf"/.test(line))
    .map((line) => `${/write|fsync|rename/.exec(line)} ${/\.tmp\b|app>|conf>/.exec(line)}`);
  expect(steps).toEqual(['write .tmp', 'fsync .tmp', 'rename .tmp', 'fsync app>']);
});
