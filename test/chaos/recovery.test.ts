// Recovery from a full disk, a wrong clock and an old card, one case at a time.
import { execFileSync } from 'node:child_process';
import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { PATIENTLY, startFleet } from '../support/fleet.ts';
import { edit, markingTree, marks, publish, waitingCommand } from '../support/marks.ts';

const YEAR_MS = 365 * 86_400_000;

/** For a state of the store that only a wrong clock or a narrow race leads to. */
async function editStore({ master }, sql: string) {
  await master.stop();
  new Sqlite(join(master.data, 'store.sqlite')).exec(sql).close();
  await master.start();
}

async function restore(fleet, file: string) {
  await fleet.master.stop('SIGKILL');
  await fleet.runJson('master.restore', file, 'replace=True');
  await fleet.master.start();
}

/** Returns the function that puts the image back. */
function takeImage({ root }, minion) {
  cpSync(minion.data, join(root, 'image'), { recursive: true });
  return async () => {
    await minion.stop('SIGKILL');
    rmSync(minion.data, { recursive: true });
    cpSync(join(root, 'image'), minion.data, { recursive: true });
    minion.launch();
  };
}

/** With a limit of 0, a daemon's writes fail as on a full disk. */
const limitFiles = ({ pid }, bytes: string) => execFileSync('prlimit', [`--pid=${pid}`, `--fsize=${bytes}:`]);

const untilStanding = (fleet, standing: RegExp) =>
  expect.poll(async () => JSON.stringify(await fleet.runJson('fleet.status')), PATIENTLY).toMatch(standing);

const untilMarks = (fleet, ...words: string[]) => expect.poll(() => marks(fleet, 'pi-1'), PATIENTLY).toEqual(words);

/** Publishes a run that lasts until the file `go-run` exists, and waits until it has begun. */
async function beginRun(fleet) {
  fleet.write('states/app.sls', `'${waitingCommand(fleet, 'run')}': cmd.run`);
  await fleet.pinch('*', 'state.apply', '--async');
  await fleet.untilFile('run', 'started\n');
}

test("a result that the master's full disk could not take arrives once there is room", async () => {
  const fleet = await startFleet();
  await fleet.enrol('pi-1');
  const [jid] = /\d{20}/.exec((await fleet.pinch('*', 'cmd.run', waitingCommand(fleet, 'job'), '--async')).stdout);
  await fleet.untilFile('job', 'started\n');
  limitFiles(fleet.master, '0');
  fleet.write('go-job', '');
  await expect.poll(() => fleet.master.log, PATIENTLY).toContain('store cannot be written');
  limitFiles(fleet.master, 'unlimited');
  await expect.poll(() => fleet.runJson('jobs.lookup_jid', jid), PATIENTLY).toEqual({ 'pi-1': 'done' });
});

test('a name that a full card could not take is written once there is room', async () => {
  const fleet = await startFleet();
  const [minion] = await fleet.enrol('pi-1');
  limitFiles(minion, '0');
  await fleet.key('--rename', 'pi-1', 'gate', '-y');
  await expect.poll(() => minion.log, PATIENTLY).toMatch(/cannot write .*identity/);
  limitFiles(minion, 'unlimited');
  await expect.poll(() => fleet.read('pi-1/var/lib/pinch/minion/identity.json'), PATIENTLY).toContain('"gate"');
});

test("a retry and a rollout's pause end although the master's clock was a year ahead when they began", async () => {
  const fleet = await startFleet({ files: markingTree('first') });
  await fleet.enrol('pi-1', 'pi-2');
  await fleet.pinch('*', 'state.apply', '--batch', '1', '--batch-wait', '1h', '--async');
  await expect.poll(() => fleet.master.log, PATIENTLY).toContain('Pausing');
  const later = Date.now() + YEAR_MS;
  await editStore(
    fleet,
    `UPDATE rollouts SET pausedUntil = ${later}, plan = json_set(plan, '$.wait', 0.1); UPDATE desired SET retryAt = ${later}`,
  );
  await expect.poll(() => [...marks(fleet, 'pi-1'), ...marks(fleet, 'pi-2')], PATIENTLY).toHaveLength(3);
});

test('a master whose clock was wrong neither prunes new jobs nor, once restored, uses an ID again', async () => {
  const fleet = await startFleet();
  await fleet.enrol('pi-1');
  await fleet.pinch('*', 'test.ping');
  await fleet.pinch('*', 'test.ping');
  await editStore(fleet, 'UPDATE jobs SET created = 0, lastResult = 0');
  await fleet.run('jobs.prune');
  expect(Object.keys(await fleet.runJson('jobs.list_jobs'))).toHaveLength(2);

  await editStore(fleet, "UPDATE jobs SET jid = '2100' || substr(jid, 5)");
  const { file } = await fleet.runJson('master.backup', fleet.root);
  await fleet.untilUp('pi-1');
  expect(await fleet.pinchJson('*', 'cmd.run', 'echo before')).toEqual({ 'pi-1': 'before' });
  await restore(fleet, file);
  await fleet.untilUp('pi-1');
  expect(await fleet.pinchJson('*', 'cmd.run', 'echo after')).toEqual({ 'pi-1': 'after' });
});

test('a card from an image whose publication a restored master never knew catches up', async () => {
  const fleet = await startFleet({ files: markingTree('') });
  const [minion] = await fleet.enrol('pi-1');
  const { file } = await fleet.runJson('master.backup', fleet.root);
  await publish(fleet, 'forgotten');
  await minion.stop();
  const putBack = takeImage(fleet, minion);
  await restore(fleet, file);
  minion.launch();
  await fleet.untilUp('pi-1');
  await publish(fleet, 'latest');
  await putBack();
  await untilMarks(fleet, 'forgotten', 'latest', 'latest');
});

test('a card from an image that was taken during a run repeats that run', async () => {
  const fleet = await startFleet({ files: markingTree('') });
  const [minion] = await fleet.enrol('pi-1');
  await beginRun(fleet);
  const putBack = takeImage(fleet, minion);
  fleet.write('go-run', '');
  await untilStanding(fleet, /converged/);
  await putBack();
  await fleet.untilFile('run', 'started\nstarted\n');
});

test('an interrupted run is repeated when the publication that overtook it is withdrawn', async () => {
  const fleet = await startFleet({ files: markingTree('') });
  const [minion] = await fleet.enrol('pi-1');
  await beginRun(fleet);
  await minion.stop('SIGKILL');
  await fleet.untilDown('pi-1');
  await publish(fleet, 'withdrawn');
  // What the master would have heard in a session too short for the next run to start.
  await editStore(fleet, "UPDATE runs SET state = 'done', outcome = 'interrupted' WHERE state = 'granted'");
  await fleet.run('publication.cancel', '2');
  fleet.write('go-run', '');
  minion.launch();
  await fleet.untilFile('run', 'started\nstarted\n');
});

test('a backup from before a rollout reached a device does not take it back', async () => {
  const fleet = await startFleet({ files: markingTree('') });
  const [minion] = await fleet.enrol('pi-1');
  await publish(fleet, 'first');
  await minion.stop();
  await fleet.untilDown('pi-1');
  edit(fleet, 'second');
  await fleet.pinch('*', 'state.apply', '--batch', '1', '--max-fail', '1', '--async');
  await editStore(
    fleet,
    "UPDATE rollouts SET status = 'halted'; UPDATE publications SET status = 'halted' WHERE id = 2",
  );
  const { file } = await fleet.runJson('master.backup', fleet.root);
  await fleet.run('publication.resume', '2', 'wait=False');
  minion.launch();
  await untilStanding(fleet, /"publication":2,.*converged/);

  await restore(fleet, file);
  await untilStanding(fleet, /held.*restore/);
  expect(marks(fleet, 'pi-1')).toEqual(['first', 'second']);
});

test('a run that a backup shows as granted is closed, also while the device holds its offer', async () => {
  const fleet = await startFleet({ files: markingTree('') });
  fleet.write('pi-1/run/pinch-locks/sale', '');
  await fleet.enrol('pi-1');
  await publish(fleet, 'first');
  await untilStanding(fleet, /postponed/);
  await editStore(fleet, "UPDATE runs SET state = 'granted', nonce = 'forgotten', postponed = NULL");
  rmSync(join(fleet.root, 'pi-1/run/pinch-locks/sale'));
  await untilMarks(fleet, 'first');
});
