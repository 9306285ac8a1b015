// A lock holds the reboot off, and the test plays its part. test/system/device.test.ts really reboots.
import { chmodSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Journal } from '../../minion/jobs/journal.ts';
import { killJob } from '../../minion/jobs/processes.ts';
import { PATIENTLY, startFleet } from '../support/fleet.ts';

test('the rest of a run after a reboot outlasts power cuts before it starts and while it runs', async () => {
  const fleet = await startFleet({
    files: {
      'bin/systemctl': '#!/bin/sh\nexit 1',
      'states/top.sls': "base: {'*': [app]}",
      'states/app.sls': `
lock: {cmd.run: [name: 'install -D /dev/null @ROOT@/pi-1/run/pinch-locks/hold; touch @ROOT@/locked', creates: '@ROOT@/locked']}
restart: {system.reboot: [onchanges: [cmd: lock]]}
rest: {cmd.run: [name: 'echo >> @ROOT@/rest; until [ -e @ROOT@/go ] || [ ! -d @ROOT@ ]; do sleep 0.05; done']}`,
    },
  });
  chmodSync(join(fleet.root, 'bin/systemctl'), 0o755);
  vi.stubEnv('PATH', `${fleet.root}/bin:${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  const [minion] = await fleet.enrol('pi-1');
  await fleet.pinch('pi-1', 'state.apply');
  expect(await fleet.runJson('fleet.status')).toMatchObject([
    { status: 'pending', why: expect.stringMatching(/reboot/) },
  ]);
  await expect.poll(() => minion.log, PATIENTLY).toContain('a reboot is postponed');
  await Promise.all([minion.stop('SIGKILL'), fleet.master.stop()]);
  const plan = join(minion.data, 'reboot.json');
  writeFileSync(plan, readFileSync(plan, 'utf8').replace('"boot":"', '"boot":"earlier-'));
  rmSync(join(fleet.root, 'pi-1/run/pinch-locks/hold'));

  minion.launch();
  await expect.poll(() => minion.log, PATIENTLY).toContain('no link');
  await minion.stop('SIGKILL');
  await fleet.master.start();
  minion.launch();
  await fleet.untilFile('rest', '\n');
  const journal = new Journal(minion.data);
  killJob(journal.read(journal.unconfirmed().at(-1)));
  fleet.write('go', '');
  await fleet.untilFile('rest', '\n\n');
  await expect.poll(() => fleet.runJson('fleet.status'), PATIENTLY).toMatchObject([{ status: 'converged' }]);
  expect(existsSync(plan)).toBe(false);
});
