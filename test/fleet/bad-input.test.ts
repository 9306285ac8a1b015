import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { compress } from '../../protocol/cipher.ts';
import { startFleet } from '../support/fleet.ts';
import { command, scratchFolder } from '../support/scratch-device.ts';

function expectOneMessage({ status, stdout, stderr }, ...words: string[]) {
  expect(status).toBe(1);
  for (const word of words) expect(stdout + stderr).toContain(word);
  expect(stdout + stderr).not.toMatch(/^\s+at .*:\d+:\d+/m);
}

test('faults in a tree or a call are explained, and the daemons stay up', async () => {
  const fleet = await startFleet({
    files: {
      'states/yaml.sls': 'a:\n  test.nop\n b: [',
      'states/jinja.sls': 'a: test.nop\n{% if %}',
      'states/unknown.sls': 'a:\n  file.manged: []',
    },
  });
  await fleet.enrol('pi-1');
  expectOneMessage(await fleet.pinch('*', 'state.apply', 'yaml'), 'yaml.sls:3');
  expectOneMessage(await fleet.pinch('*', 'state.apply', 'jinja'), 'jinja.sls:2');
  expectOneMessage(await fleet.pinch('*', 'state.apply', 'unknown'), 'file.manged', 'file.managed');
  expectOneMessage(await fleet.pinch('*', 'state.apply', 'absent'), 'absent');
  expectOneMessage(await fleet.pinch('*', 'test.pnig'), 'test.ping');
  expectOneMessage(await fleet.pinch('*', 'state.apply', 'tset=True'), "did you mean 'test'");
  expectOneMessage(await fleet.pinch('*', 'state.highstate', 'pillar={port: 80'), "'pillar'");
  expectOneMessage(await fleet.pinch('G@os:Debian and pi-*', 'state.apply'), '-C');
  expect(await fleet.runJson('publication.list')).toEqual([]);
  expectOneMessage(await fleet.pinch('*', 'state.apply'), 'top');
  expectOneMessage(await fleet.run('manage.stauts'), 'manage.status');
  expectOneMessage(await fleet.pinch('ip-1', 'test.ping'), "did you mean 'pi-1'");
  expectOneMessage(await fleet.pinch('os:Debian', 'test.ping'), '-G');
  expectOneMessage(await fleet.pinch('pi-1,pi-2', 'test.ping'), '-L');
  expect(await fleet.pinchJson('*', 'test.ping')).toEqual({ 'pi-1': true });

  const { root } = scratchFolder({ master: `root_dir: @ROOT@\ninterface: 127.0.0.1\nport: ${fleet.port}` });
  expectOneMessage(await command('pinch-master', ['-c', root]), `127.0.0.1:${fleet.port}`, 'already in use');
  expectOneMessage(await command('pinch-master', ['-c', fleet.master.configDir]), 'already listening');
  expect(await fleet.pinchJson('*', 'test.ping')).toEqual({ 'pi-1': true });
});

test('faults in a config are explained', async () => {
  const { root, write } = scratchFolder({ master: 'root_dir: @ROOT@\nport: eighty' });
  expectOneMessage(await command('pinch-master', ['-c', root]), 'master:2', "'port'");
  write('master', 'root_dir: @ROOT@');
  expectOneMessage(await command('pinch', ['-c', root, '*', 'test.ping']), 'pinch-master');
  expectOneMessage(await command('pinch-minion', ['-c', `${root}/master`]), 'is not a folder');
  write('minion', 'root_dir: @ROOT@\nmaster: 127.0.0.1');
  expectOneMessage(await command('pinch-minion', ['-c', root]), 'master_finger');
});

test("a job's results that are too large for one answer are refused, and can be read by device", async () => {
  const fleet = await startFleet();
  await fleet.enrol('pi-1');
  await fleet.pinch('pi-1', 'test.ping');
  const db = new Sqlite(`${fleet.master.data}/store.sqlite`);
  const jid = String(db.prepare('SELECT max(jid) FROM jobs').pluck().get());
  const add = db.prepare(
    "INSERT INTO runs (jid, key, id, state, outcome, result) VALUES (?, ?, ?, 'done', 'succeeded', ?)",
  );
  const result = compress(Buffer.from(JSON.stringify('a'.repeat(2 ** 20))));
  db.transaction(() => {
    for (let n = 0; n < 130; n += 1) add.run(jid, `key-${n}`, `gone-${n}`, result);
  })();
  db.close();
  expectOneMessage(await fleet.run('jobs.lookup_jid', jid), '128 MiB', 'device.result');
  expectOneMessage(await fleet.run('jobs.list_job', jid), '128 MiB');
  expect((await fleet.run('device.result', 'pi-1', jid)).stdout).toContain('succeeded');
});
