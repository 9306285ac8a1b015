import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PATIENTLY, startFleet } from '../support/fleet.ts';
import { edit, markingTree as tree } from '../support/marks.ts';

const changed = (states) => Object.values(states).filter(({ changes }) => Object.keys(changes).length > 0).length;

test('the benchmark tree: a dry run changes nothing, a run applies it, a second run changes nothing', async () => {
  const fleet = await startFleet();
  execFileSync(process.execPath, ['bench/make-tree.mjs', fleet.root]);
  await fleet.enrol('pi-1');

  expect(changed((await fleet.pinchJson('*', 'state.apply', 'test=True'))['pi-1'])).toBeGreaterThan(100);
  expect(existsSync(join(fleet.root, 'out'))).toBe(false);
  expect(changed((await fleet.pinchJson('*', 'state.apply'))['pi-1'])).toBe(200);
  expect(fleet.read('out/pi-1/app3/env')).toBe('PORT=8003\nDEBUG=false\n');
  const again = (await fleet.pinchJson('*', 'state.highstate'))['pi-1'];
  expect([Object.keys(again).length, changed(again)]).toEqual([200, 0]);

  fleet.write('out/pi-1/app3/main.conf', 'drift\n');
  expect((await fleet.pinch('*', 'state.apply', 'test=True')).stdout).toContain('-drift');
  expect(fleet.read('out/pi-1/app3/main.conf')).toBe('drift\n');
});

test('a device that was off through two publications and a crash of the master applies only the last', async () => {
  const fleet = await startFleet({ files: tree('first') });
  const [minion] = await fleet.enrol('pi-1');
  await minion.stop();
  await fleet.untilDown('pi-1');

  expect(await fleet.pinch('*', 'state.apply')).toMatchObject({ status: 3, stderr: expect.stringContaining('pi-1') });
  edit(fleet, 'second');
  await fleet.pinch('*', 'state.apply');
  await fleet.master.stop('SIGKILL');
  edit(fleet, 'unpublished');
  await fleet.master.start();
  minion.launch();

  const jid = Object.keys(await fleet.runJson('jobs.list_jobs')).at(-1);
  await expect.poll(async () => Object.keys(await fleet.runJson('jobs.lookup_jid', jid)), PATIENTLY).toEqual(['pi-1']);
  await minion.stop();
  minion.launch();
  await fleet.untilUp('pi-1');
  await fleet.pinch('*', 'cmd.run', 'true');
  expect(fleet.read('ran-pi-1')).toBe('second of-pi-1\n');
});

test('pinch-call and state.reapply use the publication; other jobs use the sources as they are', async () => {
  const fleet = await startFleet({ files: tree('published') });
  const [minion] = await fleet.enrol('pi-1');
  expect((await minion.call('state.apply')).stdout).toContain('no publication has reached this device');
  expect(await fleet.pinchJson('*', 'pillar.items')).toEqual({ 'pi-1': { secret: 'of-pi-1' } });
  expect(await fleet.pinchJson('*', 'state.show_top')).toEqual({ 'pi-1': { base: ['app'] } });
  await fleet.pinch('*', 'state.apply');
  edit(fleet, 'draft');

  await fleet.pinch('*', 'state.reapply');
  await fleet.pinch('*', 'state.apply', 'app');
  await fleet.master.stop();
  await minion.call('state.apply');
  expect(fleet.read('ran-pi-1').match(/^\w+/gm)).toEqual(['published', 'published', 'draft', 'published']);

  await fleet.master.start();
  const users = async () => Object.values(await fleet.runJson('jobs.list_jobs')).map(({ User }) => User);
  await expect.poll(users, PATIENTLY).toContain('device:pinch-call');
});

test('a device that enrols later takes the publication that matches it', async () => {
  const fleet = await startFleet({ files: tree('early') });
  await fleet.pinch('pi-*', 'state.apply');
  await fleet.enrol('pi-1', 'other');
  await fleet.untilFile('ran-pi-1', 'early of-pi-1\n');
  expect(fleet.read('ran-other')).toBeUndefined();
});

test('a device follows a rename, connected or not, and gets the states of its new name', async () => {
  const fleet = await startFleet({ files: tree('run') });
  const [, away] = await fleet.enrol('pi-1', 'pi-2');
  await fleet.pinch('*', 'state.apply');
  await away.stop();

  await fleet.key('--rename', 'pi-1', 'kiosk', '-y');
  expect(await fleet.pinchJson('kiosk', 'grains.get', 'id')).toEqual({ kiosk: 'kiosk' });
  await fleet.key('--rename', 'pi-2', 'gate', '-y');
  away.launch();
  await fleet.untilFile('ran-kiosk', 'run of-kiosk\n');
  await fleet.untilFile('ran-gate', 'run of-gate\n');
  expect(fleet.read('ran-pi-2')).toBe('run of-pi-2\n');
});

test('a job outlives its minion and still reports; one that is cut short is interrupted, not repeated', async () => {
  const fleet = await startFleet();
  const [minion] = await fleet.enrol('pi-1');
  const script = (name) =>
    `cut -d" " -f5 /proc/self/stat >> ${fleet.root}/${name}; until [ -e ${fleet.root}/go-${name} ]; do sleep 0.05; done; echo done`;

  const surviving = fleet.pinchJson('pi-1', 'cmd.run', script('one'));
  await expect.poll(() => fleet.read('one'), PATIENTLY).toBeTruthy();
  await minion.stop('SIGKILL');
  minion.launch();
  fleet.write('go-one', '');
  expect(await surviving).toEqual({ 'pi-1': 'done' });

  const cut = fleet.pinch('pi-1', 'cmd.run', script('two'));
  await expect.poll(() => fleet.read('two'), PATIENTLY).toBeTruthy();
  await minion.stop('SIGKILL');
  process.kill(-Number(fleet.read('two')), 'SIGKILL');
  minion.launch();
  expect(await cut).toMatchObject({ status: 1, stdout: expect.stringContaining('interrupted') });
  expect(fleet.read('two').trim().split('\n')).toHaveLength(1);
});

test('a large file and a large pillar arrive whole', async () => {
  const filler = randomBytes(300_000).toString('hex');
  const fleet = await startFleet({
    files: {
      ...tree(''),
      'pillar/secret.sls': `secret: x${filler}`,
      'states/app.sls': `
@ROOT@/big: {file.managed: [{source: 'salt://big'}]}
@ROOT@/secret: {file.managed: [{contents_pillar: secret}]}`,
    },
  });
  const big = randomBytes(6_000_000);
  writeFileSync(join(fleet.root, 'states/big'), big);
  await fleet.enrol('pi-1');
  expect((await fleet.pinch('*', 'state.apply')).status).toBe(0);
  expect(readFileSync(join(fleet.root, 'big')).equals(big)).toBe(true);
  expect(fleet.read('secret')).toBe(`x${filler}\n`);
});
