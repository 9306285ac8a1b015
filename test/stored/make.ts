// `npm run fixture`: runs a fleet, stops it in the middle of a job, and keeps what it has stored.
import { copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { hostname, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, test, vi } from 'vitest';
import { coreGrains } from '../../minion/grains/core.ts';
import { bootId } from '../../minion/jobs/processes.ts';
import { PublicationFile } from '../../minion/jobs/publication.ts';
import type { Plan } from '../../minion/jobs/reboot.ts';
import { Builds } from '../../minion/upgrade/builds.ts';
import { version } from '../../package.json';
import { MINION_BUNDLE } from '../../protocol/build.ts';
import { RecordFile } from '../../states/modules/files/archive/record.ts';
import { writeRecord } from '../../states/system/record.ts';
import { PATIENTLY, startFleet } from '../support/fleet.ts';
import { BACKUP, FIXTURES, filesIn, MINION, OWNER } from './fixtures.ts';

const TREE = {
  'states/top.sls': "base: {'*': [site]}",
  'states/site.sls': `{{ pillar.greeting }} {{ salt['cp.get_file_str']('salt://whom') }}: test.nop
nightly: {schedule.present: [function: test.ping, cron: '0 3 29 2 *']}`,
  'states/whom': 'world',
  'states/_grains/board.js': "exports.board = () => ({ hat: 'sense' });",
  'states/risky.sls': `{{ opts.root_dir }}/conf: {file.managed: [contents: new]}
gate: {cmd.run: [name: 'touch at-gate; until [ -e go ]; do sleep 0.05; done', cwd: {{ opts.root_dir }}]}`,
  'pillar/top.sls': "base: {'*': [site]}",
  'pillar/site.sls': 'greeting: hello',
  'pi-1/conf': 'old',
};

test(`the fixture of ${version}`, async () => {
  const target = join(FIXTURES, version);
  if (existsSync(target)) throw new Error(`${target} exists. Delete it first, unless ${version} has been released.`);
  vi.stubEnv('NODE_OPTIONS', `--require ${JSON.stringify(join(__dirname, 'neutral-host.cjs'))}`);
  vi.stubEnv('SUDO_USER', 'operator');
  const fleet = await startFleet({ files: TREE, outside: null });
  const folder = join(fleet.root, 'pi-1');
  const blanks = [...coreGrains().keys(), 'serialnumber'].map((name) => [name, '']);
  fleet.write(
    'pi-1/grains',
    JSON.stringify({ ...Object.fromEntries(blanks), os: 'Debian', os_family: 'Debian', shell: '/bin/sh' }),
  );
  const minion = fleet.minion('pi-1', 'system_root: @ROOT@/pi-1');
  minion.launch();
  await fleet.untilUp('pi-1');
  const succeed = async (call) => expect(await call).toMatchObject({ status: 0 });

  await succeed(fleet.run('grains.grant', 'pi-1', 'role', 'kiosk'));
  await succeed(fleet.run('user.add', 'panel', 'role=viewer'));
  await succeed(fleet.run('enrol.config', 'names=cam-*'));
  await succeed(fleet.pinch('*', 'state.apply'));
  new PublicationFile(minion.data).ban();
  await succeed(fleet.pinch('*', 'state.apply', '--batch', '1'));
  await succeed(fleet.pinch('*', 'state.apply', 'risky', '--lifeline', '10m', '--async'));
  await fleet.untilFile('pi-1/at-gate', '');
  await succeed(fleet.run('master.backup', join(fleet.root, BACKUP)));
  await Promise.all([fleet.master.stop('SIGKILL'), minion.stop('SIGKILL')]);
  fleet.write('pi-1/go', '');
  const journal = join(minion.data, 'journal');
  const journaled = () => filesIn(journal).map((name) => readFileSync(join(journal, name), 'utf8'));
  await expect.poll(() => journaled().join(), PATIENTLY).toContain('"result"');

  // These are written directly: a real reboot cannot be had here, and a real build or archive is large.
  const resume = { id: 'pi-1', fun: 'test.echo', arg: ['resumed'], kwarg: {} };
  writeRecord<Plan>(join(minion.data, 'reboot.json'), { jid: 'local-1', boot: bootId(), reason: 'a kernel', resume });
  fleet.write(`pi-1/installed/${MINION_BUNDLE}`, '');
  const builds = new Builds(minion.data, join(folder, 'installed'));
  builds.store('0123456789ab', new Map([[MINION_BUNDLE, Buffer.from('// pushed\n')]]));
  builds.update({ current: '0123456789ab' });
  const cacheDir = join(folder, MINION.cache);
  new RecordFile({ host: { cacheDir } } as never, '/opt/app', 'salt://app.tar').update({ extracted: 'ab12' });

  const kept = new Map<string, string>();
  for (const [name, place] of Object.entries(MINION)) {
    for (const path of name === 'schedule' ? [''] : filesIn(join(folder, place))) {
      if (/\.lock$|\.v8$/.test(path)) continue;
      const text = readFileSync(join(folder, place, path), 'utf8').replaceAll(fleet.root, '@ROOT@');
      kept.set(join(name, path), text.replaceAll(bootId(), 'an-earlier-boot').replace(OWNER, '@OWNER@'));
    }
  }
  const everything = [...kept.values(), gunzipSync(readFileSync(join(fleet.root, BACKUP))).toString('latin1')].join();
  for (const path of [process.cwd(), `${tmpdir()}/`]) expect(everything.includes(path), path).toBe(false);
  expect(everything.includes(`"${hostname()}"`), 'the host name').toBe(false);
  for (const [path, text] of kept) {
    mkdirSync(dirname(join(target, path)), { recursive: true });
    writeFileSync(join(target, path), text);
  }
  copyFileSync(join(fleet.root, BACKUP), join(target, BACKUP));
});
