import { expect, test } from 'vitest';
import { PATIENTLY, startFleet } from '../support/fleet.ts';
import { waitingCommand } from '../support/marks.ts';
import { startReleases } from '../support/releases.ts';

test('a device waits until it is accepted, and then answers', async () => {
  const fleet = await startFleet({ config: '' });
  fleet.minion('pi-1').launch();
  await expect.poll(() => fleet.keyJson('-L'), PATIENTLY).toMatchObject({ minions: [], minions_pre: ['pi-1'] });
  expect(await fleet.pinch('*', 'test.ping')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('no accepted'),
  });

  await fleet.key('-a', 'pi-1', '-y');
  expect(await fleet.pinchJson('*', 'test.ping')).toEqual({ 'pi-1': true });
  expect(await fleet.pinchJson('pi-1', 'cmd.run', 'echo a | tr a b')).toEqual({ 'pi-1': 'b' });
  expect((await fleet.pinchJson('pi-1', 'grains.items'))['pi-1']).toMatchObject({ id: 'pi-1', kernel: 'Linux' });
  expect(await fleet.runJson('manage.status')).toEqual({ up: ['pi-1'], down: [] });
});

test('a rejected key gets no jobs, and a deleted one is barred', async () => {
  const fleet = await startFleet({ config: '' });
  const [one, two] = [fleet.minion('pi-1'), fleet.minion('pi-2')];
  one.launch();
  two.launch();
  await expect.poll(() => fleet.keyJson('-L'), PATIENTLY).toMatchObject({ minions_pre: ['pi-1', 'pi-2'] });
  await fleet.key('-r', 'pi-1', '-y');
  await fleet.key('-a', 'pi-2', '-y');
  expect(await fleet.pinchJson('*', 'test.ping')).toEqual({ 'pi-2': true });

  await fleet.key('-d', 'pi-2', '-y');
  await expect.poll(() => two.log, PATIENTLY).toContain("refuses this device's key");
  expect(await fleet.keyJson('-L')).toMatchObject({ minions: [], minions_pre: [], minions_rejected: ['pi-1'] });
});

test('a name that another key holds or once held is not granted automatically', async () => {
  const fleet = await startFleet();
  await fleet.enrol('pi-1', 'pi-2');
  await fleet.key('-d', 'pi-2', '-y');
  fleet.minion('twin', 'id: PI-1').launch();
  fleet.minion('heir', 'id: pi-2').launch();
  const placeholder = expect.stringMatching(/^new-[0-9a-f]{8}$/);
  await expect.poll(() => fleet.runJson('manage.up'), PATIENTLY).toEqual([placeholder, placeholder, 'pi-1']);
});

test('a key that is accepted again after a rejection converges, and its running job still reports', async () => {
  const fleet = await startReleases(['away', 'busy']);
  await fleet.minions[0].stop();
  fleet.release('new');
  await fleet.pinch('*', 'state.apply');
  const jid = await fleet.begin('busy', 'cmd.run', waitingCommand(fleet, 'job'));
  await fleet.untilFile('job', 'started\n');
  await fleet.key('-r', '*', '--include-accepted', '-y');
  await fleet.key('-a', '*', '--include-rejected', '-y');
  fleet.write('go-job', '');
  fleet.minions[0].launch();
  await fleet.untilStanding('converged', 'converged');
  expect(fleet.ran()).toEqual(['new', 'new']);
  await expect.poll(() => fleet.runJson('jobs.lookup_jid', jid), PATIENTLY).toEqual({ busy: 'done' });
});
