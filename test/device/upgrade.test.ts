import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openBuild, signBuild } from '../../protocol/build.ts';
import { KeyPair } from '../../protocol/keys.ts';
import { PATIENTLY, startFleet } from '../support/fleet.ts';

/** A fleet whose master has bundles of its own, which `offer` makes from the built ones. */
async function fleetWithBuilds() {
  const fleet = await startFleet();
  const build = join(fleet.root, 'build');
  cpSync('dist', build, { recursive: true });
  const sqlite = createRequire(import.meta.url).resolve('better-sqlite3/package.json');
  symlinkSync(join(sqlite, '../..'), join(build, 'node_modules'));
  await fleet.master.stop();
  fleet.master.build = build;
  await fleet.master.start();
  const [minion] = await fleet.enrol('pi-1');
  const offer = (name: string, prelude: string) =>
    writeFileSync(join(build, name), readFileSync(join('dist', name), 'utf8').replace('\n', `\n${prelude};\n`));
  const upgrade = async (...words: string[]) => (await fleet.pinchJson('pi-1', 'minion.upgrade', ...words))['pi-1'];
  const running = async () => (await fleet.pinchJson('pi-1', 'minion.status'))['pi-1'].build;
  return { ...fleet, minion, offer, upgrade, running };
}

test('a new build is kept through a crash, and each kind of bad one gives way to it again', async () => {
  const { minion, offer, upgrade, running, untilUp, untilDown } = await fleetWithBuilds();
  expect(await upgrade()).toMatchObject({ upgraded: false, build: 'installed' });
  offer('pinch-minion.js', '// new');
  const { upgraded, build } = await upgrade('--batch', '1');
  expect([upgraded, await running()]).toEqual([true, build]);

  await minion.stop('SIGKILL');
  await untilDown('pi-1');
  minion.launch();
  await untilUp('pi-1');
  expect(await running()).toBe(build);

  offer('pinch-minion.js', 'process.exit(9)');
  expect(await upgrade()).toContain('exited with code 9 before it connected');
  offer('pinch-minion.js', 'setInterval(() => {}, 1000); return');
  expect(await upgrade('timeout=1')).toContain('did not connect within 1 s');
  offer('pinch-minion.js', '');
  offer('pinch-minion-worker.js', 'process.exit(9)');
  expect(await upgrade()).toContain('it cannot run a job');
  expect(await running()).toBe(build);
}, 120_000);

test('an upgrade outlasts a crash of the master, and a crash of the minion calls it off', async () => {
  const fleet = await fleetWithBuilds();
  const { minion, offer, running, root } = fleet;
  const startHeld = async (name: string) => {
    const wait = `while (!fs.existsSync('${root}/go-${name}')) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50)`;
    offer(
      'pinch-minion.js',
      `{ const fs = require('fs'); fs.writeFileSync('${root}/${name}', String(process.pid)); ${wait} }`,
    );
    const [jid] = /\d{20}/.exec((await fleet.pinch('pi-1', 'minion.upgrade', '--async')).stdout);
    await expect.poll(() => fleet.read(name), PATIENTLY).toBeTruthy();
    return () => expect.poll(async () => (await fleet.run('jobs.lookup_jid', jid)).stdout, PATIENTLY);
  };

  const cut = await startHeld('one');
  await minion.stop('SIGKILL');
  process.kill(Number(fleet.read('one')), 'SIGKILL');
  minion.launch();
  await cut().toContain('stopped before it connected');
  expect(await running()).toBe('installed');

  const kept = await startHeld('two');
  await fleet.master.stop('SIGKILL');
  fleet.write('go-two', '');
  await fleet.master.start();
  await kept().toMatch(/upgraded:\s+True/);
  expect(await running()).not.toBe('installed');
}, 120_000);

test("only a build that the device's master has signed is opened", () => {
  const [master, other] = [new KeyPair(), new KeyPair()];
  const build = { version: '1.0.0', files: [{ name: 'pinch-minion.js', hash: 'a'.repeat(64), size: 1 }] };
  expect(openBuild(signBuild(master, build), master.fingerprint)).toMatchObject(build);
  expect(() => openBuild(signBuild(other, build), master.fingerprint)).toThrow("not signed by this device's master");
});
