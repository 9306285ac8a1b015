import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { describe, expect, test } from 'vitest';
import { PublicationFile } from '../../minion/jobs/publication.ts';
import { UndoLog } from '../../minion/lifeline/undo-log.ts';
import { Builds } from '../../minion/upgrade/builds.ts';
import { version } from '../../package.json';
import { RecordFile } from '../../states/modules/files/archive/record.ts';
import { PATIENTLY, startFleet } from '../support/fleet.ts';
import { command, scratchFolder } from '../support/scratch-device.ts';
import { BACKUP, FIXTURES, filesIn, MINION, OWNER } from './fixtures.ts';

/** Lays out a fixture's minion as the fleet's `pi-1`. Returns what it wrote, by path. */
function unpackMinion(fleet, fixture: string, change = (_path: string, text: string) => text) {
  const written = new Map<string, string>();
  for (const path of filesIn(fixture).filter((each) => each !== BACKUP)) {
    const place = `pi-1/${path.replace(/^\w+/, (name) => MINION[name])}`;
    fleet.write(place, change(path, readFileSync(join(fixture, path), 'utf8').replace('@OWNER@', OWNER)));
    written.set(place, fleet.read(place));
  }
  return written;
}

function schemaIn(data: string) {
  const store = new Sqlite(join(data, 'store.sqlite'), { readonly: true });
  const schema = store.prepare('SELECT sql FROM sqlite_schema ORDER BY name').pluck().all();
  store.close();
  return schema;
}

async function restoredFleet(fixture: string) {
  const fleet = await startFleet({ config: '', outside: null });
  const fresh = schemaIn(fleet.master.data);
  await fleet.master.stop();
  expect(await fleet.run('master.restore', join(fixture, BACKUP), 'replace=True')).toMatchObject({ status: 0 });
  await fleet.master.start();
  expect(schemaIn(fleet.master.data), 'add a migration, or remake the fixture of an unreleased version').toEqual(fresh);
  const finger = readFileSync(join(fleet.master.data, 'master.finger'), 'utf8').trim();
  return { fleet, minion: fleet.minion('pi-1', `master_finger: '${finger}'\nsystem_root: @ROOT@/pi-1`) };
}

test('this version has a fixture', () => {
  expect(readdirSync(FIXTURES), 'npm run fixture').toContain(version);
});

test.each(readdirSync(FIXTURES))('master and minion go on from what %s stored', async (release) => {
  const { fleet, minion } = await restoredFleet(join(FIXTURES, release));
  unpackMinion(fleet, join(FIXTURES, release));
  expect(await fleet.runJson('user.list')).toMatchObject([{ username: 'panel' }]);
  expect(await fleet.runJson('enrol.tokens')).toMatchObject([{ names: 'cam-*' }]);

  const cacheDir = join(fleet.root, 'pi-1', MINION.cache);
  expect(new RecordFile({ host: { cacheDir } } as never, '/opt/app', 'salt://app.tar').record.extracted).toBe('ab12');
  expect(readFileSync(new Builds(minion.data, 'dist').script(), 'utf8')).toBe('// pushed\n');
  const [first] = Object.keys(await fleet.runJson('jobs.list_jobs')).sort();
  expect(new PublicationFile(minion.data).refusalOf({ publication: 1, published: first })).toContain('lifeline');
  // Not left to the minion, which would reboot this machine if it missed the master.
  const [undoLog] = UndoLog.allIn(minion.data);
  expect([undoLog.read().seconds, undoLog.restore().problems, fleet.read('pi-1/conf')]).toEqual([600, [], 'old']);
  undoLog.discard();

  minion.launch();
  await fleet.untilUp('pi-1');
  const history = async (jid: string) => JSON.stringify(await fleet.runJson('jobs.lookup_jid', jid));
  expect(await history(first)).toContain('hello world');
  await expect.poll(() => history(undoLog.jid), PATIENTLY).toContain('at-gate');
  await expect.poll(async () => (await fleet.run('jobs.list_jobs')).stdout, PATIENTLY).toContain('test.echo');

  await fleet.master.stop();
  expect((await minion.callJson('grains.item', 'hat', 'role')).local).toEqual({ hat: 'sense', role: 'kiosk' });
  expect((await minion.call('schedule.list')).stdout).toContain('nightly');
  expect(await minion.call('state.apply')).toMatchObject({ status: 0, stdout: expect.stringContaining('hello world') });

  await minion.stop();
  rmSync(cacheDir, { recursive: true });
  await fleet.master.start();
  minion.launch();
  await fleet.untilUp('pi-1');
  expect((await fleet.pinch('pi-1', 'state.reapply')).stdout).toContain('hello world');
});

describe('data from a newer version is refused, and stays as it is', () => {
  const fixture = join(FIXTURES, version);
  const newer = (text: string) => text.replace(/(?<="format":|^format: )\d+/, '999');
  const REFUSAL = 'it has format 999, and this Pinch reads up to';

  test.each(['keys.json', 'store.sqlite'])("the master's %s", async (name) => {
    const { root, write } = scratchFolder({ master: 'root_dir: @ROOT@\ninterface: 127.0.0.1\nport: 0' });
    write('var/lib/pinch/master/.keep', '');
    const file = join(root, 'var/lib/pinch/master', name);
    execFileSync('tar', ['-xzf', join(fixture, BACKUP), '-C', join(file, '..')]);
    if (name === 'keys.json') write(file.slice(root.length), newer(readFileSync(file, 'utf8')));
    else new Sqlite(file).exec('PRAGMA user_version = 999').close();
    const before = readFileSync(file);
    const { status, stderr } = await command('pinch-master', ['-c', root]);
    expect([status, stderr]).toEqual([1, expect.stringContaining(`${name}: ${REFUSAL}`)]);
    expect(readFileSync(file).equals(before)).toBe(true);
  });

  test("the minion's files; without its identity it does not start, and with it, it stays within reach", async () => {
    const { fleet, minion } = await restoredFleet(fixture);
    const expectUntouched = (written: Map<string, string>) => {
      for (const [path, text] of written) if (text.includes('999')) expect(fleet.read(path), path).toBe(text);
    };
    const all = unpackMinion(fleet, fixture, (_path, text) => newer(text));
    expect(await minion.launch().ended).toMatchObject({ status: 1, stderr: expect.stringContaining(REFUSAL) });
    expectUntouched(all);

    const isIdentity = (path: string) => path.endsWith('identity.json');
    const others = unpackMinion(fleet, fixture, (path, text) => (isIdentity(path) ? text : newer(text)));
    others.delete([...others.keys()].find(isIdentity));
    minion.launch();
    await fleet.untilUp('pi-1');
    expect((await fleet.pinch('pi-1', 'state.reapply')).stdout).toContain(REFUSAL);
    expect(await fleet.pinchJson('pi-1', 'cmd.run', 'echo reached')).toEqual({ 'pi-1': 'reached' });
    expect(minion.log).toContain(`lifeline.json: ${REFUSAL}`);
    expect(existsSync(join(fleet.root, 'pi-1/conf'))).toBe(false);
    expectUntouched(others);
  });
});
