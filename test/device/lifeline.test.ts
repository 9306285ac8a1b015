// Here the master is lost by killing it. test/system/device.test.ts breaks a real network.
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, lstatSync, readdirSync, readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PATIENTLY, startFleet } from '../support/fleet.ts';

const TOP = { 'states/top.sls': "base: {'*': [risky]}" };
const GATE = 'gate: {cmd.run: [name: "echo >> @ROOT@/at-gate; until [ -e @ROOT@/go ]; do sleep 0.05; done"]}';

test('a job that loses the master is undone, though the minion is killed too, and is not tried again', async () => {
  const fleet = await startFleet({
    files: {
      ...TOP,
      'etc/changed': 'old',
      'etc/gone/inner': 'inner',
      'states/risky.sls': `@ROOT@/etc/changed: {file.managed: [contents: new, mode: '0644']}
@ROOT@/etc/made/deep/file: {file.managed: [contents: new, makedirs: true]}
@ROOT@/etc/gone: file.absent
@ROOT@/etc/link: {file.symlink: [target: elsewhere]}
${GATE}`,
    },
  });
  const etc = join(fleet.root, 'etc');
  chmodSync(`${etc}/changed`, 0o600);
  symlinkSync('changed', `${etc}/link`);
  const [minion] = await fleet.enrol('pi-1');
  const [jid] = /\d{20}/.exec((await fleet.pinch('pi-1', 'state.apply', '--lifeline', '2s', '--async')).stdout);
  await fleet.untilFile('at-gate', '\n');
  expect(fleet.read('etc/changed')).toBe('new\n');
  await Promise.all([fleet.master.stop('SIGKILL'), minion.stop('SIGKILL')]);
  fleet.write('go', '');
  minion.launch();

  await expect.poll(() => minion.log, PATIENTLY).toContain('finished a job');
  expect(readdirSync(etc).sort()).toEqual(['changed', 'gone', 'link']);
  expect([fleet.read('etc/changed'), fleet.read('etc/gone/inner')]).toEqual(['old', 'inner']);
  expect([lstatSync(`${etc}/changed`).mode & 0o777, readlinkSync(`${etc}/link`)]).toEqual([0o600, 'changed']);

  await minion.stop('SIGKILL');
  await fleet.master.start();
  minion.launch();
  await expect
    .poll(async () => (await fleet.run('jobs.lookup_jid', jid)).stdout, PATIENTLY)
    .toMatch(/The lifeline undid.*Publication 1 is not tried again/s);
  expect(await fleet.pinch('pi-1', 'state.reapply')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('not tried again'),
  });
  expect((await minion.call('state.apply')).stdout).toContain('not tried again');
  expect(fleet.read('at-gate')).toBe('\n');

  expect(await fleet.pinch('pi-1', 'state.apply', '--lifeline', '30s')).toMatchObject({ status: 0 });
  expect(fleet.read('etc/changed')).toBe('new\n');
  expect(readdirSync(join(minion.data, 'lifeline'))).toEqual([]);
});

test("a state's lifeline outlasts a short loss of the master, and is idle when the master was away before", async () => {
  const risky = '@ROOT@/conf: {file.managed: [contents: new, lifeline: 60s]}';
  const fleet = await startFleet({ files: { ...TOP, 'states/risky.sls': `${risky}\n${GATE}` } });
  const [minion] = await fleet.enrol('pi-1');
  const [jid] = /\d{20}/.exec((await fleet.pinch('pi-1', 'state.apply', '--async')).stdout);
  await fleet.untilFile('at-gate', '\n');
  await fleet.master.stop('SIGKILL');
  fleet.write('go', '');
  await fleet.master.start();
  await expect.poll(async () => (await fleet.run('jobs.lookup_jid', jid)).stdout, PATIENTLY).toMatch(/Failed: +0/);

  await fleet.master.stop('SIGKILL');
  fleet.write('conf', 'drifted');
  expect(await minion.call('state.apply')).toMatchObject({ status: 0 });
  expect(fleet.read('conf')).toBe('new\n');
});

test("a run that breaks the minion's own config is undone when the minion fails to start", async () => {
  const risky = '@ROOT@/pi-1/minion.d/bad.conf: {file.managed: [contents: "a: [", lifeline: 60s]}';
  const fleet = await startFleet({ files: { ...TOP, 'states/risky.sls': `${risky}\n${GATE}` } });
  const [minion] = await fleet.enrol('pi-1');
  const applying = fleet.pinch('pi-1', 'state.apply');
  await fleet.untilFile('at-gate', '\n');
  await minion.stop('SIGKILL');
  expect(await minion.launch().ended).toMatchObject({ status: 1 });
  expect(existsSync(join(fleet.root, 'pi-1/minion.d/bad.conf'))).toBe(false);
  minion.launch();
  expect(await applying).toMatchObject({ status: 1, stdout: expect.stringContaining('the minion could not start') });
});

test('a run that hangs without its master is killed, and every kind of change to files is undone', async () => {
  const names = ['append', 'replace', 'comment', 'copy-to', 'ini', 'json', 'becomes-folder', 'mode', 'hard'];
  const folders = ['moved', 'cleaned', 'recursed', 'becomes-link', 'unpacked'];
  const fleet = await startFleet({
    files: {
      ...TOP,
      ...Object.fromEntries(names.map((name) => [`etc/${name}`, 'a = 1\n'])),
      ...Object.fromEntries(folders.flatMap((name) => ['one', 'sub/two'].map((file) => [`etc/${name}/${file}`, name]))),
      'states/tree/one': 'new',
      'states/tree/fresh/three': 'new',
      'states/risky.sls': `{% set etc = '@ROOT@/etc' %}
{{ etc }}/append: {file.append: [text: b]}
{{ etc }}/replace: {file.replace: [pattern: a, repl: b]}
{{ etc }}/comment: {file.comment: [regex: ^a]}
{{ etc }}/copy-to: {file.copy: [source: {{ etc }}/append, force: true]}
{{ etc }}/copied: {file.copy: [source: {{ etc }}/moved]}
{{ etc }}/ini: {ini.options_present: [sections: {s: {k: v}}]}
{{ etc }}/json: {file.serialize: [dataset: {a: 1}, serializer: json]}
{{ etc }}/becomes-folder: {file.directory: [force: true]}
{{ etc }}/mode: {file.managed: [mode: '0400', replace: false]}
{{ etc }}/hard: {file.hardlink: [target: {{ etc }}/mode, force: true]}
{{ etc }}/elsewhere: {file.rename: [source: {{ etc }}/moved]}
{{ etc }}/cleaned: {file.directory: [clean: true, mode: '0700']}
{{ etc }}/recursed: {file.recurse: [source: salt://tree, clean: true]}
{{ etc }}/becomes-link: {file.symlink: [target: recursed, force: true]}
{{ etc }}/unpacked: {archive.extracted: [source: salt://tree.tar, overwrite: true, enforce_toplevel: false]}
${GATE.replace(']}', ', order: last]}')}`,
    },
  });
  const sh = (script: string) => execFileSync('sh', ['-c', script], { cwd: fleet.root, encoding: 'utf8' });
  const listing = () => sh("{ find etc -printf '%p %y %m %l\\n'; find etc -type f -exec md5sum {} +; } | sort");
  sh('tar -C states/tree -cf states/tree.tar .');
  const before = listing();
  const minion = fleet.minion('pi-1', 'failhard: true');
  minion.launch();
  await fleet.untilUp('pi-1');
  await fleet.pinch('pi-1', 'state.apply', '--lifeline', '3s', '--async');
  await fleet.untilFile('at-gate', '\n');
  await fleet.master.stop('SIGKILL');
  await expect.poll(() => minion.log, PATIENTLY).toMatch(/during the run.*finished a job/s);
  expect(listing()).toBe(before);
});

test('state.reapply takes a lifeline of its own', async () => {
  const risky = `@ROOT@/conf: {file.managed: [contents: new]}\n${GATE}`;
  const fleet = await startFleet({ files: { ...TOP, 'states/risky.sls': risky, go: '' } });
  await fleet.enrol('pi-1');
  await fleet.pinch('pi-1', 'state.apply');
  fleet.write('conf', 'mended by hand');
  rmSync(join(fleet.root, 'go'));
  await fleet.pinch('pi-1', 'state.reapply', '--lifeline', '1s', '--async');
  await fleet.untilFile('at-gate', '\n\n');
  await fleet.master.stop('SIGKILL');
  fleet.write('go', '');
  await fleet.untilFile('conf', 'mended by hand');
});
