import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { PATIENTLY } from '../support/fleet.ts';
import { addTool } from '../support/mqtt-tool.ts';
import { startReleases } from '../support/releases.ts';

test('a rollout goes batch by batch through a crash of the master and of a minion, past a device that is away', async () => {
  const fleet = await startReleases(['a', 'b', 'c', 'd']);
  const [away, , busy] = fleet.minions;
  await away.stop();
  fleet.release('new', { waiting: ['c'] });
  const following = fleet.pinch('*', 'state.apply', '--batch', '34%');
  await fleet.untilRan('', 'new', 'new', '');
  expect(await fleet.standing()).toEqual(['pending', 'converged', 'pending', 'pending']);

  await busy.stop('SIGKILL');
  await fleet.crashMaster();
  expect(await following).toMatchObject({ status: 1, stderr: expect.stringContaining('The job is stored') });
  busy.launch();
  await fleet.untilUp('b', 'c', 'd');
  expect(fleet.ran()).toEqual(['', 'new', 'new', '']);

  fleet.write('go', '');
  await fleet.untilPublication(1, 'released');
  expect((await fleet.show(1)).rollout).toMatchObject({ batches: 3, devices: { passed: ['b', 'c', 'd'] } });
  away.launch();
  await fleet.untilStanding('converged', 'converged', 'converged', 'converged');
  expect(fleet.ran()).toEqual(['new', 'new', 'new', 'new']);
});

test('a halted publication reaches nobody else, now, on return or on enrolling, until it is resumed', async () => {
  const fleet = await startReleases(['a', 'b', 'c']);
  const away = fleet.minions[2];
  await away.stop();
  fleet.release('old');
  await fleet.pinch('*', 'state.apply');
  fleet.release('bad', { failing: ['a'] });
  const halted = await fleet.pinch('*', 'state.apply', '--batch', '1');
  expect(halted).toMatchObject({ status: 1, stderr: expect.stringContaining('publication.resume 2') });

  await fleet.crashMaster();
  away.launch();
  await fleet.enrol('late');
  await fleet.untilStanding('failed', 'converged', 'converged', 'converged');
  expect(fleet.ran()).toEqual(['old bad', 'old', 'old']);
  expect(fleet.read('ran-late')).toBe('old\n');
  expect((await fleet.runJson('fleet.status'))[1].why).toBe('publication 2 halted before it');

  fleet.write('fixed', '');
  await fleet.untilUp('a', 'b');
  expect((await fleet.pinch('-L', 'a,b', 'state.reapply')).status).toBe(0);
  expect(fleet.ran()).toEqual(['old bad bad', 'old old', 'old']);
  expect(await fleet.show(2)).toMatchObject({ status: 'halted', devices: 1, succeeded: 1 });

  expect((await fleet.run('publication.resume', '2')).status).toBe(0);
  expect(fleet.ran()).toEqual(['old bad bad', 'old old bad', 'old bad']);
  await fleet.untilFile('ran-late', 'old\nbad\n');
});

test('a device that goes silent after the change counts as failed, whether its link is closed or hangs', async () => {
  const fleet = await startReleases(['a', 'b', 'c'], 'rollout_silence: 4');
  const [killed, frozen] = fleet.minions;
  fleet.release('new', { waiting: ['b'] });
  await fleet.begin('*', 'state.apply', '--batch', '2', '--max-fail', '1');
  await expect.poll(() => fleet.show(1), PATIENTLY).toMatchObject({ rollout: { devices: { applied: ['a'] } } });
  await fleet.untilRan('new', 'new', '');
  await killed.stop('SIGKILL');
  process.kill(frozen.pid, 'SIGSTOP');

  await fleet.untilPublication(1, 'halted');
  expect(await fleet.runJson('fleet.status', 'status=failed')).toMatchObject([
    { id: 'a', why: 'it went silent after the change' },
    { id: 'b', why: 'it went silent during the run' },
  ]);
  expect(fleet.ran()).toEqual(['new', 'new', '']);
});

test('any job can be staged, with a pause, a health check and an allowance of failures', async () => {
  const fleet = await startReleases(['a', 'b', 'c']);
  const mark = ['cmd.run', `echo job >> ${fleet.root}/ran-{{ grains.id }}`, 'template=jinja'];
  const check = ['--health-check', `file.file_exists ${fleet.root}/ran-c`];
  const jid = await fleet.begin('*', ...mark, '--batch', '1', '--max-fail', '1', '--batch-wait', '0.2', ...check);
  const rollout = async () => (await fleet.runJson('jobs.list_job', jid)).Rollout;
  await expect.poll(rollout, PATIENTLY).toMatchObject({ status: 'halted', why: '2 failed, and max-fail is 1' });
  expect(fleet.ran()).toEqual(['job', 'job', '']);
  expect((await fleet.run('jobs.resume', jid)).status).toBe(0);
  expect(await rollout()).toMatchObject({ status: 'done', devices: { passed: ['c'] } });
  expect(fleet.ran()).toEqual(['job', 'job', 'job']);

  const paused = await fleet.begin('*', ...mark, '--batch', '1', '--batch-wait', '1h');
  await expect.poll(() => fleet.runJson('jobs.list_job', paused), PATIENTLY).toHaveProperty('Rollout.paused_until');
  await fleet.pinch('b', 'saltutil.kill_job', paused);
  expect(await fleet.runJson('jobs.cancel', paused)).toEqual({ c: 'cancelled before it started' });
  expect((await fleet.run('jobs.resume', paused)).stderr).toContain('not a halted rollout');
  expect(fleet.ran()).toEqual(['job job', 'job', 'job']);

  for (const size of ['0', '-1', 'half'])
    expect((await fleet.pinch('*', ...mark, `--batch=${size}`)).stderr).toMatch(/batch.* must be/);
});

test('a staged publication that finds every device away tries the first to return, and no other', async () => {
  const fleet = await startReleases(['a', 'b']);
  for (const minion of fleet.minions) await minion.stop();
  await fleet.untilDown('a', 'b');
  const tool = await addTool(fleet, 'viewer');
  fleet.release('bad', { failing: ['b'] });
  expect((await fleet.pinch('*', 'state.apply', '--batch', '50%')).status).toBe(3);
  fleet.minions[1].launch();
  expect(await tool.events('rollout_halted')).toMatchObject([{ publication: 1, failed: ['b'] }]);
  fleet.minions[0].launch();
  await fleet.untilUp('a');
  expect((await fleet.pinch('a', 'state.reapply')).stdout).toContain('no publication');
  expect(fleet.ran()).toEqual(['', 'bad']);
});

test('devices that postpone the run still take it batch by batch', async () => {
  const fleet = await startReleases(['a', 'b', 'c']);
  const locks = ['a', 'b'].map((name) => `${name}/run/pinch-locks/sale`);
  for (const lock of locks) fleet.write(lock, '');
  fleet.release('bad', { failing: ['a', 'b'] });
  expect((await fleet.pinch('*', 'state.apply', '--batch', '1')).status).toBe(3);
  expect(await fleet.show(1)).toMatchObject({ status: 'staged', rollout: { devices: { passed: ['c'] } } });

  for (const lock of locks) rmSync(`${fleet.root}/${lock}`);
  await fleet.untilPublication(1, 'halted');
  await expect
    .poll(async () => (await fleet.standing()).sort(), PATIENTLY)
    .toEqual(['converged', 'failed', 'unassigned']);
  expect(fleet.ran().sort()).toEqual(['', 'bad', 'bad']);
});

test('a board that replaces a failed one does not get the halted publication', async () => {
  const fleet = await startReleases(['a', 'spare']);
  fleet.release('old');
  await fleet.pinch('a', 'state.apply');
  fleet.release('bad', { failing: ['a'] });
  await fleet.pinch('a', 'state.apply', '--batch', '1');
  await fleet.key('--replace', 'a', 'spare', '-y');
  await fleet.untilStanding('converged');
  expect(fleet.ran()).toEqual(['old bad old', '']);
});

test('a newer publication overtakes a rollout, which then takes no device back', async () => {
  const fleet = await startReleases(['a', 'b']);
  fleet.release('slow', { waiting: ['a'] });
  await fleet.begin('*', 'state.apply', '--batch', '1');
  await fleet.untilRan('slow', '');
  fleet.release('fix');
  await fleet.begin('*', 'state.apply');
  fleet.write('go', '');
  await fleet.untilPublication(1, 'released');
  await fleet.untilStanding('converged', 'converged');
  expect(fleet.ran()).toEqual(['slow fix', 'fix']);
});

test('a device that a rollout passed over for a publication since withdrawn takes it once it is released', async () => {
  const fleet = await startReleases(['a', 'b', 'c']);
  fleet.write('b/run/pinch-locks/busy', '');
  fleet.release('first', {
    waiting: ['a'],
    more: "{% if grains.id == 'c' %}hold: {cmd.run: [name: 'until [ -e @ROOT@/end ] || [ ! -d @ROOT@ ]; do sleep 0.05; done']}{% endif %}",
  });
  await fleet.begin('*', 'state.apply', '--batch', '1');
  await fleet.untilRan('first', '', '');
  await fleet.begin('b', 'state.apply');
  fleet.write('go', '');
  await fleet.untilRan('first', '', 'first');
  await fleet.run('publication.cancel', '2');
  rmSync(`${fleet.root}/b/run/pinch-locks/busy`);
  fleet.write('end', '');
  await fleet.untilRan('first', 'first', 'first');
});
