import { lstatSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { PATIENTLY, startFleet } from '../support/fleet.ts';

const TOP = { 'states/top.sls': "base: {'*': [site]}" };
const CONF = '@ROOT@/conf: {file.managed: [source: salt://conf]}';
const below = (folder: string) => readdirSync(folder, { recursive: true }).map((name) => join(folder, String(name)));

/** Two hours that hold the present, or that begin so many hours later. */
function window(hoursAhead = 0) {
  const hour = (step: number) => `${(new Date().getHours() + 24 + hoursAhead + step) % 24}:00`;
  return `maintenance_windows: ['${hour(0)}-${hour(2)}']`;
}

test('a schedule corrects drift with no master, writes nothing otherwise, and reports later', async () => {
  const fleet = await startFleet({
    files: {
      ...TOP,
      'states/conf': 'right',
      'states/site.sls': `${CONF}
count: {cmd.run: [name: "echo >> @ROOT@/runs", stateful: true]}
drift: {schedule.present: [function: state.apply, seconds: 1, splay: 0.2]}`,
    },
  });
  const [minion] = await fleet.enrol('pi-1');
  expect(await fleet.pinch('pi-1', 'state.apply')).toMatchObject({ status: 0 });
  expect((await minion.callJson('schedule.list', 'return_yaml=False')).local.drift).toMatchObject({ seconds: 1 });
  await Promise.all([fleet.master.stop('SIGKILL'), minion.stop('SIGKILL')]);
  minion.launch();
  const twoMoreRuns = async () => {
    const runs = fleet.read('runs').length;
    await expect.poll(() => fleet.read('runs').length, PATIENTLY).toBeGreaterThan(runs + 1);
  };
  await twoMoreRuns();

  const traces = () => [minion.log, below(minion.configDir).map((path) => `${path} ${lstatSync(path).ctimeMs}`)];
  const before = traces();
  await twoMoreRuns();
  expect(traces()).toEqual(before);

  fleet.write('conf', 'drifted');
  await fleet.untilFile('conf', 'right');
  await twoMoreRuns();
  await minion.stop('SIGKILL');
  await fleet.master.start();
  minion.launch();
  await expect.poll(async () => (await fleet.run('jobs.list_jobs')).stdout, PATIENTLY).toContain('schedule:drift');
});

test('a scheduled run that outlives its minion still reports', async () => {
  const gate = 'touch @ROOT@/at-gate; until [ -e @ROOT@/go ]; do sleep 0.05; done';
  const site = `${gate}: {cmd.run: [onlyif: rm @ROOT@/armed]}\nslow: {schedule.present: [function: state.apply, seconds: 1]}`;
  const fleet = await startFleet({ files: { ...TOP, 'states/site.sls': site } });
  const [minion] = await fleet.enrol('pi-1');
  await fleet.pinch('pi-1', 'state.apply');
  fleet.write('armed', '');
  await fleet.untilFile('at-gate', '');
  await minion.stop('SIGKILL');
  minion.launch();
  await expect.poll(() => minion.log, PATIENTLY).toContain('connected and accepted');
  fleet.write('go', '');
  await expect.poll(async () => (await fleet.run('jobs.list_jobs')).stdout, PATIENTLY).toContain('schedule:slow');
});

test('jobs come from the config and from pillar, and a wrong one is reported', async () => {
  const touch = (name: string) => `function: cmd.run, args: ['touch @ROOT@/${name}']`;
  const fleet = await startFleet({
    files: {
      ...TOP,
      'states/site.sls': 'x: test.nop',
      'pillar/top.sls': "base: {'*': [jobs]}",
      'pillar/jobs.sls': `schedule: {timed: {${touch('timed')}, cron: '* * * * * *'}, wrong: {function: a.b, when: soon}}`,
    },
  });
  const config = `schedule:
  first: {${touch('first')}, days: 40, run_on_start: true}
  later: {${touch('later')}, days: 40}
  paused: {${touch('paused')}, seconds: 1, enabled: false}`;
  fleet.minion('pi-1', config).launch();
  await fleet.untilFile('first', '');
  await fleet.untilUp('pi-1');
  await fleet.pinch('pi-1', 'state.apply');
  await fleet.untilFile('timed', '');
  expect([fleet.read('later'), fleet.read('paused')]).toEqual([undefined, undefined]);
  expect((await fleet.run('jobs.list_jobs')).stdout).toContain('schedule:wrong');
});

test('the journal keeps the newest hundred results of schedules', async () => {
  const fleet = await startFleet();
  await fleet.master.stop();
  const jobs = Array.from(
    { length: 40 },
    (_, n) => `  j${n}: {function: cmd.run, args: [echo >> @ROOT@/runs], seconds: 1, splay: 1}`,
  );
  const minion = fleet.minion('pi-1', `schedule:\n${jobs.join('\n')}`);
  minion.launch();
  await expect.poll(() => fleet.read('runs')?.length, { timeout: 90_000 }).toBeGreaterThan(130);
  await minion.stop('SIGKILL');
  // Up to eight jobs were under way.
  expect(readdirSync(join(minion.data, 'journal')).length).toSatisfy((count) => count >= 100 && count <= 116);
}, 120_000);

test('a lock postpones catching up and schedules, through crashes of both sides, but no command', async () => {
  const site = 'echo first >> @ROOT@/ran: cmd.run';
  const fleet = await startFleet({ files: { ...TOP, 'states/site.sls': site } });
  const [minion] = await fleet.enrol('pi-1');
  await minion.stop();
  await fleet.pinch('pi-1', 'state.apply');
  fleet.write('pi-1/run/pinch-locks/till/sale', '');
  fleet.write(
    'pi-1/minion.d/job.conf',
    "schedule: {j: {function: cmd.run, args: ['touch @ROOT@/job'], run_on_start: true}}",
  );
  minion.launch();
  const status = async () => (await fleet.run('fleet.status')).stdout;
  await expect.poll(status, PATIENTLY).toMatch(/Postponed: an application holds the lock .*till\/sale/);

  await Promise.all([fleet.master.stop('SIGKILL'), minion.stop('SIGKILL')]);
  await fleet.master.start();
  minion.launch();
  await fleet.untilUp('pi-1');
  fleet.write('states/site.sls', 'echo second >> @ROOT@/ran: cmd.run');
  expect(await fleet.pinch('pi-1', 'state.apply')).toMatchObject({ status: 3 });
  expect(await fleet.pinch('pi-1', 'state.apply', 'test=True')).toMatchObject({ status: 0 });
  expect(await fleet.pinchJson('pi-1', 'cmd.run', 'echo here')).toEqual({ 'pi-1': 'here' });
  expect([fleet.read('ran'), fleet.read('job')]).toEqual([undefined, undefined]);

  rmSync(join(fleet.root, 'pi-1/run/pinch-locks/till/sale'));
  await fleet.untilFile('job', '');
  await expect.poll(status, PATIENTLY).toContain('converged');
  expect(fleet.read('ran')).toBe('second\n');
});

test('a run waits for a maintenance window, or for the operator to open one', async () => {
  const fleet = await startFleet({ files: { ...TOP, 'states/site.sls': 'touch @ROOT@/{{ grains.id }}.ran: cmd.run' } });
  fleet.minion('open', window()).launch();
  fleet.minion('closed', window(6)).launch();
  await fleet.untilUp('open', 'closed');
  const { status, stdout } = await fleet.pinch('*', 'state.apply');
  expect([status, fleet.read('open.ran'), fleet.read('closed.ran')]).toEqual([3, '', undefined]);
  expect(stdout).toContain('outside its maintenance windows');
  await fleet.pinch('closed', 'minion.open_window', '10m');
  await fleet.untilFile('closed.ran', '');
});

test('a device converges again after every file of its cache and journal was damaged', async () => {
  const fleet = await startFleet({ files: { ...TOP, 'states/conf': 'right', 'states/site.sls': CONF } });
  const [minion] = await fleet.enrol('pi-1');
  await fleet.pinch('pi-1', 'state.apply');
  for (const garbage of ['', '\0\0{"form', 'null']) {
    await fleet.master.stop('SIGKILL');
    await minion.call('state.apply');
    await minion.stop('SIGKILL');
    const files = below(join(minion.configDir, 'var')).filter((path) => lstatSync(path).isFile());
    const others = ['reboot', 'build', 'undone', 'given-grains'].map((name) => join(minion.data, `${name}.json`));
    for (const file of [...files, ...others]) if (!file.endsWith('identity.json')) writeFileSync(file, garbage);
    rmSync(join(fleet.root, 'conf'));
    await fleet.master.start();
    minion.launch();
    await fleet.untilFile('conf', 'right');
    await expect.poll(async () => (await fleet.run('fleet.status')).stdout, PATIENTLY).toContain('converged');
  }
});

test('a postponed job still runs after hundreds of later ones', async () => {
  const fleet = await startFleet({ files: { 'states/site.sls': 'echo ran >> @ROOT@/ran: cmd.run' } });
  const [minion] = await fleet.enrol('pi-1');
  fleet.write('pi-1/run/pinch-locks/sale', '');
  expect((await fleet.pinch('pi-1', 'state.apply', 'site')).status).toBe(3);
  for (let later = 0; later < 500; later += 1)
    fleet.write(relative(fleet.root, `${minion.data}/journal/9${String(later).padStart(19, '0')}.ran`), '');
  rmSync(join(fleet.root, 'pi-1/run/pinch-locks/sale'));
  await fleet.untilFile('ran', 'ran\n');
});

test('jobs are added, changed and removed from the command line, and take effect at once', async () => {
  const fleet = await startFleet();
  const [minion] = await fleet.enrol('pi-1');
  const schedule = async (fun: string, ...args: string[]) => (await minion.callJson(`schedule.${fun}`, ...args)).local;
  const touch = (file: string) => [`job_args=['touch ${fleet.root}/${file}']`, 'seconds=1'];

  expect(await schedule('add', 'mark', 'function=cmd.run', ...touch('dry'), 'test=True')).toMatchObject({
    changes: {},
  });
  expect(await fleet.pinch('pi-1', 'schedule.add', 'mark', 'function=cmd.run', ...touch('a'))).toMatchObject({
    status: 0,
  });
  await fleet.untilFile('a', '');
  expect(await schedule('add', 'mark', 'function=test.ping', 'hours=1')).toMatchObject({ result: false });
  expect(await schedule('add', 'other', 'function=test.ping', 'huors=1')).toContain("did you mean 'hours'");
  expect((await schedule('modify', 'mark', ...touch('b'))).changes.mark.new.function).toBe('cmd.run');
  await fleet.untilFile('b', '');
  expect((await schedule('disable_job', 'mark')).changes).toEqual({ mark: 'disabled' });
  expect((await schedule('disable')).changes).toEqual({ schedule: 'disabled' });
  expect(await schedule('list', 'return_yaml=False')).toMatchObject({ enabled: false, mark: { enabled: false } });
  expect((await schedule('delete', 'mark')).changes).toEqual({ mark: 'removed' });
  expect(await fleet.pinch('pi-1', 'schedule.delete', 'mark')).toMatchObject({ status: 1 });
  await schedule('add', 'late', 'function=test.ping', 'hours=1');
  expect((await schedule('purge')).changes).toEqual({ late: 'removed' });
  expect(await schedule('is_enabled')).toBe(false);
});
