import { expect, test } from 'vitest';
import { version } from '../../package.json';
import { PATIENTLY, startFleet } from '../support/fleet.ts';
import { command, startCommand } from '../support/scratch-device.ts';

test('pinch names devices that are away, and its exit code tells them from failures', async () => {
  const fleet = await startFleet();
  const [, away] = await fleet.enrol('pi-1', 'pi-2');
  await away.stop();
  await fleet.untilDown('pi-2');

  const ping = await fleet.pinch('*', 'test.ping', '--out=json', '--static');
  expect(JSON.parse(ping.stdout)).toEqual({ 'pi-1': true, 'pi-2': 'Minion did not return. [Not connected]' });
  expect(ping).toMatchObject({ status: 3, stderr: 'Away, and will not run it (1): pi-2\n' });
  expect(await fleet.pinch('-E', 'pi-1', 'test.ping')).toEqual({ status: 0, stdout: 'pi-1:\n    True\n', stderr: '' });
  expect((await fleet.pinch('*', 'cmd.run', 'exit 4')).status).toBe(1);
  expect(await fleet.pinch('gate', 'test.ping')).toMatchObject({ status: 1, stderr: expect.stringMatching('matches') });
  expect(await fleet.pinchJson('-L', 'pi-1,pi-2', '--preview-target')).toEqual(['pi-1', 'pi-2']);
});

test('after Ctrl-C the job goes on, and its states can be looked up', async () => {
  const wait = 'echo yes > @ROOT@/begun; while [ ! -e @ROOT@/go ] && [ -d @ROOT@ ]; do sleep 0.1; done';
  const fleet = await startFleet({ files: { 'states/slow.sls': `slow:\n  cmd.run:\n    - name: '${wait}'` } });
  await fleet.enrol('pi-1');
  const { child, ended } = startCommand('pinch', ['-c', fleet.master.configDir, 'pi-1', 'state.apply', 'slow']);
  await fleet.untilFile('begun', 'yes\n');
  child.kill('SIGINT');
  const { status, stderr } = await ended;
  expect(status).toBe(130);
  fleet.write('go', '');
  const advice = /pinch-run (.*)/.exec(stderr)[1].split(' ');
  await expect.poll(async () => (await fleet.run(...advice)).stdout, PATIENTLY).toContain('Summary for pi-1');
});

test('pinch-key changes nothing without a yes', async () => {
  const fleet = await startFleet({ config: '' });
  fleet.minion('pi-1').launch();
  await expect.poll(() => fleet.keyJson('-l', 'pre'), PATIENTLY).toEqual({ minions_pre: ['pi-1'] });
  const answer = (input: string, ...args: string[]) =>
    command('pinch-key', ['-c', fleet.master.configDir, ...args], input);

  expect((await answer('', '-A')).status).toBe(1);
  expect((await answer('\n', '-D')).status).toBe(1);
  expect((await answer('y\n', '-a', 'pi-*')).stdout).toContain('pi-1 accepted');
  expect(await fleet.keyJson('-L')).toEqual({
    minions: ['pi-1'],
    minions_denied: [],
    minions_pre: [],
    minions_rejected: [],
  });
  await fleet.master.stop();
  expect(await fleet.keyJson('-F', 'master')).toEqual({ local: { 'master.pub': fleet.finger } });
});

test('a rename file is applied whole or not at all, and --local follows the new name', async () => {
  const fleet = await startFleet({
    files: { 'bad.csv': 'old;new\npi-1;gate\n\npi-9;cam', 'swap.csv': 'old;new\npi-1;pi-2\npi-2;pi-1' },
  });
  const [first] = await fleet.enrol('pi-1', 'pi-2');
  expect((await fleet.key('--rename-from', `${fleet.root}/bad.csv`, '-y')).stderr).toMatch(/bad\.csv:4: .*pi-9/);
  expect((await fleet.key('--rename-from', `${fleet.root}/swap.csv`, '-y')).stdout).toContain('Renamed pi-1 to pi-2.');
  await expect.poll(() => first.callJson('--local', 'grains.get', 'id'), PATIENTLY).toEqual({ local: 'pi-2' });
});

test('pinch-run describes its functions, and refuses to describe one that it lacks', async () => {
  const { run } = await startFleet();
  expect((await run('--list-functions')).stdout.split('\n')).toEqual(
    expect.arrayContaining(['manage.up', 'tree.check']),
  );
  expect((await run('-d', 'jobs.lookup_jid')).stdout).toContain('jid: ');
  expect((await run('-d', 'nope')).status).toBe(1);
});

test("manage.versions and manage.present answer in Salt's form", async () => {
  const fleet = await startFleet();
  const [, gone] = await fleet.enrol('pi-1', 'pi-2');
  await gone.stop();
  await fleet.untilDown('pi-2');
  expect(await fleet.runJson('manage.versions')).toEqual({
    Master: version,
    'Up to date': { 'pi-1': version },
    'Minion offline': { 'pi-2': false },
  });
  expect([await fleet.runJson('manage.present'), await fleet.runJson('manage.not_present')]).toEqual([
    ['pi-1'],
    ['pi-2'],
  ]);
});
