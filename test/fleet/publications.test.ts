import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { PATIENTLY } from '../support/fleet.ts';
import { startReleases } from '../support/releases.ts';

test('promote widens the snapshot that was tried, and cancel withdraws it from a device that is away', async () => {
  const fleet = await startReleases(['a', 'b', 'c']);
  await fleet.minions[2].stop();
  fleet.release('bad', { failing: ['a'] });
  await fleet.pinch('a', 'state.apply');
  expect((await fleet.run('publication.promote', '1', '*')).stderr).toContain('has succeeded on no device');
  fleet.release('tried');
  await fleet.pinch('a', 'state.apply');
  fleet.release('untried');
  expect((await fleet.run('publication.promote', '2', '[b,c]', 'batch=1')).status).toBe(3);

  expect((await fleet.run('publication.cancel', '3')).stdout).toContain('keep it: 1');
  await fleet.crashMaster();
  fleet.minions[2].launch();
  await fleet.untilUp('c');
  await fleet.untilStanding('converged', 'converged', 'unassigned');
  expect(fleet.ran()).toEqual(['bad tried', 'tried', '']);
  expect(await fleet.runJson('publication.list')).toMatchObject([
    { publication: 1, devices: 1, failed: 1 },
    { publication: 2, target: 'a', succeeded: 1 },
    { publication: 3, status: 'cancelled', target: ['b', 'c'], devices: 1 },
  ]);
});

test('with wait=False, promote prints the job and succeeds at once', async () => {
  const fleet = await startReleases(['a', 'b']);
  fleet.release('tried');
  await fleet.pinch('a', 'state.apply');
  const promoted = await fleet.run('publication.promote', '1', 'b', 'wait=False');
  expect(promoted).toMatchObject({ status: 0, stdout: expect.stringMatching(/job ID: \d{20}/) });
  await fleet.untilStanding('converged', 'converged');
});

test('rollback applies the earlier states, also after a crash and on return, and says what it cannot undo', async () => {
  const fleet = await startReleases(['a', 'b', 'c']);
  const [, changed, unchanged] = fleet.minions;
  fleet.write('pillar/app.sls', 'mqtt: {host: kept, password: first-secret}');
  fleet.release('old');
  await fleet.pinch('*', 'state.apply');
  await unchanged.stop();
  fleet.write('pillar/app.sls', 'mqtt: {host: kept, password: second-secret}');
  fleet.release('bad', { more: '@ROOT@/extra:\n  file.directory: []' });
  await fleet.pinch('*', 'state.apply');
  await changed.stop('SIGKILL');
  await fleet.untilDown('b');

  expect(await fleet.runJson('publication.rollback', 'test=True')).toMatchObject({
    returning: { 1: ['a', 'b'] },
    withdrawn: ['c'],
    pillar_keys: ['mqtt:password'],
    not_undone: ['cmd.run mark', `file.directory ${fleet.root}/extra`],
  });
  const { status, stdout, stderr } = await fleet.run('publication.rollback');
  expect(status).toBe(3);
  expect(stderr).toContain('Pillar keys that go back (1): mqtt:password');
  expect(stdout).toContain('Succeeded: 1');
  expect(stdout + stderr).not.toContain('-secret');

  await fleet.crashMaster();
  for (const minion of [changed, unchanged]) minion.launch();
  await fleet.untilUp('a', 'b', 'c');
  await fleet.untilStanding('converged', 'converged', 'converged');
  expect(fleet.ran()).toEqual(['old bad old', 'old bad old', 'old']);
  expect(await fleet.minions[1].callJson('pillar.get', 'mqtt:password')).toEqual({ local: 'first-secret' });
  expect((await fleet.run('publication.rollback', '2')).stderr).toContain('already rolled back');
});

test('a pattern that matches nothing yet is published and says so; a plain name is refused', async () => {
  const fleet = await startReleases([]);
  fleet.release('early');
  expect(await fleet.pinch('pi-*', 'state.apply')).toMatchObject({
    status: 3,
    stderr: expect.stringContaining('Publication 1 waits'),
  });
  for (const call of [
    ['pi-1', 'state.apply'],
    ['pi-*', 'state.apply', '--batch=1'],
    ['pi-*', 'test.ping'],
  ]) {
    expect(await fleet.pinch(...call)).toMatchObject({ status: 1, stderr: expect.stringContaining('no accepted') });
  }
  expect(await fleet.runJson('publication.list')).toHaveLength(1);
});

test('pruning removes old history and unused snapshots, and keeps what a device may still need', async () => {
  const fleet = await startReleases(['a', 'b'], 'keep_publications: 2\nkeep_jobs_seconds: 0.001');
  await fleet.minions[1].stop();
  fleet.release('for-b');
  await fleet.pinch('b', 'state.apply');
  const queued = await fleet.begin('b', 'test.echo', 'kept', '--ttl', '1h');
  for (const word of ['one', 'two', 'three']) {
    fleet.release(word);
    await fleet.pinch('a*', 'state.apply');
  }
  const objects = () => readdirSync(`${fleet.master.data}/states`).length;
  const before = objects();
  // A master holds on to the snapshots that it has just taken.
  await fleet.crashMaster();
  // The runs of a device's last two publications stay.
  expect(await fleet.runJson('jobs.prune')).toEqual({ results: 1, publications: 1, objects: 3 });
  expect(objects()).toBe(before - 3);
  expect((await fleet.run('publication.show', '2')).stderr).toContain('has been pruned');

  fleet.minions[1].launch();
  await fleet.untilUp('a', 'b');
  await fleet.untilStanding('converged', 'converged');
  expect(await fleet.runJson('jobs.lookup_jid', queued)).toEqual({ b: 'kept' });
  await fleet.run('publication.rollback');
  fleet.release('one');
  await fleet.pinch('*', 'state.apply');
  expect(fleet.ran()).toEqual(['one two three two one', 'for-b one']);
});

test('a state.reapply that expires or is cancelled does not take a waiting publication with it', async () => {
  const fleet = await startReleases(['a', 'b']);
  await Promise.all(fleet.minions.map((minion) => minion.stop()));
  fleet.release('new');
  await fleet.pinch('*', 'state.apply');
  const expiring = await fleet.begin('a', 'state.reapply', '--ttl', '1s');
  await fleet.run('jobs.cancel', await fleet.begin('b', 'state.reapply', '--ttl', '1h'));
  await expect
    .poll(() => fleet.runJson('jobs.list_job', expiring), PATIENTLY)
    .toMatchObject({ Missing: { a: 'cancelled' } });
  for (const minion of fleet.minions) minion.launch();
  await fleet.untilStanding('converged', 'converged');
  expect(fleet.ran()).toEqual(['new', 'new']);
});

test('a highstate with a mistyped argument publishes nothing', async () => {
  const fleet = await startReleases(['a']);
  fleet.release('unfinished');
  expect(await fleet.pinch('*', 'state.apply', 'tset=True')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("did you mean 'test'"),
  });
  expect(await fleet.runJson('publication.list')).toEqual([]);
});
