import { expect, test } from 'vitest';
import { PATIENTLY, startFleet } from '../support/fleet.ts';
import { markingTree, marks, publish, waitingCommand } from '../support/marks.ts';

test('devices follow rotations, at once or on their return, and then refuse the old key', async () => {
  const fleet = await startFleet({ files: markingTree('') });
  const [present, away] = await fleet.enrol('present', 'away');
  await away.stop('SIGKILL');
  await fleet.untilDown('away');
  await publish(fleet, 'first');
  const { file: withOldKey } = await fleet.runJson('master.backup', fleet.root);

  await fleet.pinch('present', 'cmd.run', waitingCommand(fleet, 'job'), '--async');
  await fleet.untilFile('job', 'started\n');
  const jid = Object.keys(await fleet.runJson('jobs.list_jobs')).at(-1);
  expect(await fleet.runJson('master.rotate_key')).toMatchObject({ previous: fleet.finger });
  fleet.write('go-job', '');
  await expect.poll(() => fleet.runJson('jobs.lookup_jid', jid), PATIENTLY).toEqual({ present: 'done' });

  const { master_finger } = await fleet.runJson('master.rotate_key', 'ca=True');
  await fleet.master.stop('SIGKILL');
  // As a crash in the middle leaves it: the new key is on disk, and the store has all its old signatures.
  const keysFile = 'master/var/lib/pinch/master/keys.json';
  const newKeys = fleet.read(keysFile);
  await fleet.run('master.restore', withOldKey, 'replace=True');
  fleet.write(keysFile, newKeys);
  await fleet.master.start();
  expect(fleet.master.stdout).toContain(master_finger);
  away.launch();
  await fleet.enrol('newcomer');
  await fleet.untilFile('ran-away', 'first of-away\n');
  await fleet.untilFile('ran-newcomer', 'first of-newcomer\n');
  await fleet.untilUp('present');
  expect(await publish(fleet, 'second', 'present')).toMatchObject({ status: 0 });
  expect(marks(fleet, 'present')).toEqual(['first', 'second']);

  await Promise.all([fleet.master.stop(), present.stop('SIGKILL')]);
  await fleet.run('master.restore', withOldKey, 'replace=True');
  await fleet.master.start();
  present.launch();
  await expect.poll(() => present.log, PATIENTLY).toContain('this is the wrong master');
  expect(await fleet.runJson('manage.up')).toEqual([]);
});
