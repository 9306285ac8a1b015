import { execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Journal } from '../../minion/jobs/journal.ts';
import { PATIENTLY, startFleet } from '../support/fleet.ts';
import { markingTree, marks, publish } from '../support/marks.ts';
import { scratchFolder } from '../support/scratch-device.ts';

/** The master's machine is lost, and an empty one takes its address. */
async function restoreElsewhere(fleet, file: string) {
  await fleet.master.stop('SIGKILL');
  for (const folder of ['var', 'run']) rmSync(join(fleet.root, 'master', folder), { recursive: true });
  fleet.write('master/master.d/moved.conf', 'root_dir: @ROOT@/elsewhere');
  expect(await fleet.run('master.restore', file)).toMatchObject({ status: 0 });
  await fleet.master.start();
}

const conditionOf = async (fleet, id: string) => JSON.stringify(await fleet.runJson('fleet.status', id));

test('devices follow a restored master: none is downgraded, and no job runs twice', async () => {
  const fleet = await startFleet({ files: markingTree('') });
  const [ahead, behind] = await fleet.enrol('ahead', 'behind');
  await Promise.all([ahead.stop(), behind.stop()]);
  await fleet.untilDown('ahead', 'behind');
  await publish(fleet, 'first');
  await fleet.pinch('*', 'cmd.run', `echo once >> ${fleet.root}/job`, '--ttl', '1h', '--async');
  const { file } = await fleet.runJson('master.backup', fleet.root);
  expect(statSync(file).mode & 0o777).toBe(0o600);

  await publish(fleet, 'second');
  ahead.launch();
  await expect.poll(() => [marks(fleet, 'ahead'), fleet.read('job')], PATIENTLY).toEqual([['second'], 'once\n']);
  await expect.poll(() => readdirSync(join(ahead.data, 'journal')).join(), PATIENTLY).not.toContain('.json');
  await ahead.stop('SIGKILL');

  await restoreElsewhere(fleet, file);
  ahead.launch();
  behind.launch();
  await fleet.untilFile('ran-behind', 'first of-behind\n');
  await expect.poll(() => conditionOf(fleet, 'ahead'), PATIENTLY).toMatch(/held.*restore/);
  await fleet.master.stop('SIGKILL');
  await fleet.master.start();
  await fleet.untilUp('ahead', 'behind');
  expect(await fleet.pinch('ahead', 'state.reapply')).toMatchObject({ status: 1 });
  await ahead.call('state.apply');
  expect((await ahead.call('state.apply', 'pillarenv=base')).stdout).toContain('held until the next publication');

  expect(await publish(fleet, 'third')).toMatchObject({ status: 0 });
  expect(marks(fleet, 'ahead')).toEqual(['second', 'second', 'third']);
  await fleet.untilFile('job', 'once\nonce\n');
});

test('a device that enrolled after the backup is accepted again, and is not downgraded either', async () => {
  const fleet = await startFleet({ files: markingTree(''), config: '' });
  const acceptIt = async () => {
    await expect.poll(() => fleet.keyJson('-L'), PATIENTLY).toMatchObject({ minions_pre: ['pi-1'] });
    await fleet.key('-a', 'pi-1', '-y');
  };
  await publish(fleet, 'first');
  const { file } = await fleet.runJson('master.backup', fleet.root);
  await publish(fleet, 'second');
  fleet.minion('pi-1').launch();
  await acceptIt();
  await fleet.untilFile('ran-pi-1', 'second of-pi-1\n');

  await restoreElsewhere(fleet, file);
  await acceptIt();
  await expect.poll(() => conditionOf(fleet, 'pi-1'), PATIENTLY).toMatch(/held|converged/);
  expect(marks(fleet, 'pi-1')).toEqual(['second']);
});

test('a restore touches nothing unless the backup is sound, the master is stopped, and it may replace', async () => {
  const fleet = await startFleet({ files: markingTree('') });
  await publish(fleet, 'first');
  const inRoot = (name: string) => join(fleet.root, name);
  const refusal = async (...args: string[]) => {
    const { status, stderr } = await fleet.run(...args);
    return status === 1 && stderr;
  };
  await fleet.run('master.backup', inRoot('good'));
  expect(await refusal('master.backup', inRoot('good'))).toContain('exists already');
  expect(await refusal('master.restore', inRoot('good'))).toContain('stop it first');
  await fleet.master.stop('SIGKILL');
  const before = readdirSync(fleet.master.data);

  writeFileSync(inRoot('cut'), readFileSync(inRoot('good')).subarray(0, -200));
  fleet.write('unpacked/.keep', '');
  execFileSync('tar', ['-xf', inRoot('good'), '-C', inRoot('unpacked')]);
  const repack = (name: string) => execFileSync('tar', ['-czf', inRoot(name), '-C', inRoot('unpacked'), '.']);
  fleet.write('unpacked/keys.json', '{}');
  repack('altered');
  fleet.write('unpacked/backup.json', fleet.read('unpacked/backup.json').replace(/("storeFormat": ?)\d+/, '$1999'));
  repack('newer');

  expect(await refusal('master.restore', inRoot('good'))).toContain('replace=True');
  const causes = { cut: 'damaged', altered: 'keys.json has been altered', newer: '999', absent: 'absent' };
  for (const [name, cause] of Object.entries(causes))
    expect(await refusal('master.restore', inRoot(name), 'replace=True')).toContain(cause);
  expect(readdirSync(fleet.master.data)).toEqual(before);

  const { set_aside } = await fleet.runJson('master.restore', inRoot('good'), 'replace=True');
  expect(existsSync(join(set_aside, 'keys.json'))).toBe(true);
  await fleet.master.start();
  expect(fleet.master.stdout).toContain(fleet.finger);
});

test('a backup is whole although the master publishes and is killed while it is made', async () => {
  const fleet = await startFleet({ files: markingTree('') });
  await publish(fleet, 'first');
  writeFileSync(join(fleet.root, 'states/filler'), randomBytes(10_000_000));
  await publish(fleet, 'second');
  const publishing = publish(fleet, 'third');
  const backingUp = fleet.runJson('master.backup', fleet.root);
  await expect.poll(() => readdirSync(fleet.root).join(), { ...PATIENTLY, interval: 5 }).toContain('pinch-backup');
  await fleet.master.stop('SIGKILL');
  await publishing;

  await restoreElsewhere(fleet, (await backingUp).file);
  fleet.minion('pi-1').launch();
  await expect.poll(() => fleet.read('ran-pi-1'), PATIENTLY).toMatch(/^(second|third) of-pi-1\n$/);
});

test('a job that is older than all the markers in a full journal counts as run', () => {
  const markers = (count: number) =>
    Object.fromEntries(Array.from({ length: count }, (_, n) => [`journal/${2000 + 2 * n}.ran`, '']));
  const verdicts = (count: number) => {
    const journal = new Journal(scratchFolder(markers(count)).root);
    return ['1999', '2000', '2001', '9999'].map((jid) => journal.mayHaveRun(jid));
  };
  expect(verdicts(499)).toEqual([false, true, false, false]);
  expect(verdicts(500)).toEqual([true, true, false, false]);
});

test.each(['SIGINT', 'SIGKILL'])('a backup that %s ends leaves no keys behind', async (signal) => {
  const fleet = await startFleet();
  const target = scratchFolder().root;
  fleet.write('bin/tar', `#!/bin/sh\ntouch ${fleet.root}/packing; exec sleep 600`);
  chmodSync(join(fleet.root, 'bin/tar'), 0o755);
  const backup = spawn(
    process.execPath,
    ['dist/pinch-run.js', '-c', join(fleet.root, 'master'), 'master.backup', target],
    {
      detached: true,
      env: { PATH: `${fleet.root}/bin:${process.env.PATH}` },
    },
  );
  await expect.poll(() => existsSync(join(fleet.root, 'packing')), PATIENTLY).toBe(true);
  expect(readdirSync(target, { recursive: true }).join()).toContain('keys.json');
  process.kill(-backup.pid, signal);
  await expect.poll(() => readdirSync(target), PATIENTLY).toEqual([]);
});
