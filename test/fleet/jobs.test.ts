import { readFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { expect, test } from 'vitest';
import { startOf } from '../../minion/jobs/processes.ts';
import { PATIENTLY } from '../support/fleet.ts';
import { startReleases } from '../support/releases.ts';

const isAlive = (pid: string) => startOf(Number(pid)) !== '';

test('a job with --ttl waits for a device through a crash of the master, unless it expires or is cancelled', async () => {
  const fleet = await startReleases(['a']);
  await fleet.minions[0].stop();
  await fleet.untilDown('a');
  const queue = (word: string, ...flags: string[]) =>
    fleet.begin('a', 'cmd.run', `echo ${word} | tee -a ${fleet.root}/ran-a`, ...flags);
  const expired = await queue('expired', '--ttl', '0.1');
  const cancelled = await queue('cancelled', '--ttl', '1h');
  const unqueued = await queue('unqueued');
  const kept = await queue('kept', '--ttl', '1h');
  expect(await fleet.runJson('jobs.cancel', cancelled)).toEqual({ a: 'cancelled before it started' });

  await fleet.crashMaster();
  const waiting = async () => Object.keys(await fleet.runJson('jobs.active', 'queued=True'));
  await expect.poll(waiting, PATIENTLY).toEqual([kept]);
  fleet.minions[0].launch();
  await expect.poll(() => fleet.runJson('jobs.lookup_jid', kept), PATIENTLY).toEqual({ a: 'kept' });
  expect(fleet.ran()).toEqual(['kept']);
  expect(await fleet.runJson('jobs.list_job', expired)).toMatchObject({ Result: {}, Missing: { a: 'cancelled' } });

  const history = await fleet.runJson('jobs.list_jobs', 'search_function=cmd.*');
  expect(Object.keys(history)).toEqual([expired, cancelled, unqueued, kept]);
  expect(history[kept]).toMatchObject({ Target: 'a', User: process.env.SUDO_USER ?? userInfo().username });
  expect(await fleet.runJson('jobs.list_jobs', 'end_time=2020-01-01')).toEqual({});
});

test('a kill ends all that the job started, however it hides, and nothing that an earlier job left', async () => {
  const fleet = await startReleases(['a']);
  const pids = (name: string) => (fleet.read(name) ?? '').split('\n').filter(Boolean);
  fleet.write('linger', 'echo $$ >> @ROOT@/$1; while [ -d @ROOT@ ]; do sleep 0.2; done');
  const linger = (name: string) => `sh ${fleet.root}/linger ${name} >/dev/null 2>&1`;
  await fleet.pinch('a', 'cmd.run', `${linger('earlier')} &`);

  const own = linger('own');
  const script = `(setsid ${own} &); (env -i /bin/${own} &); env -i /usr/bin/setsid /bin/${own} & ${own}`;
  const timedOut = await fleet.pinch('a', 'cmd.run', script, '--timeout', '0.2');
  const [jid] = /\d{20}/.exec(timedOut.stdout);
  expect(timedOut.status).toBe(1);
  await expect.poll(() => pids('own'), PATIENTLY).toHaveLength(4);
  expect((await fleet.runJson('jobs.active'))[jid]).toMatchObject({ Function: 'cmd.run', Running: [{ a: null }] });

  expect(await fleet.pinchJson('a', 'saltutil.kill_job', jid)).toEqual({ a: `Job ${jid} is being killed.` });
  await expect.poll(() => fleet.runJson('jobs.lookup_jid', jid), PATIENTLY).toEqual({ a: 'The job was killed.' });
  await expect.poll(() => pids('own').filter(isAlive), PATIENTLY).toEqual([]);
  expect(pids('earlier').map(isAlive)).toEqual([true]);
});

test('a cancelled highstate is killed when its minion returns, and is not tried again', async () => {
  const fleet = await startReleases(['a', 'b']);
  fleet.release('slow', { waiting: ['a', 'b'] });
  const jid = await fleet.begin('*', 'state.apply');
  await fleet.untilRan('slow', 'slow');
  const [worker] = readFileSync(`/proc/${fleet.minions[1].pid}/task/${fleet.minions[1].pid}/children`, 'utf8').split(
    ' ',
  );
  for (const minion of fleet.minions) await minion.stop('SIGKILL');
  // On this one the power goes too.
  process.kill(-Number(worker), 'SIGKILL');
  await fleet.untilDown('a', 'b');
  expect((await fleet.runJson('jobs.cancel', jid)).a).toBe('to be killed when the device returns');

  await fleet.crashMaster();
  for (const minion of fleet.minions) minion.launch();
  await fleet.untilStanding('failed', 'failed');
  expect(await fleet.runJson('jobs.lookup_jid', jid)).toEqual({
    a: 'The job was killed.',
    b: expect.stringContaining('interrupted'),
  });
  expect(fleet.ran()).toEqual(['slow', 'slow']);
});

test('history is pruned by size, the oldest first', async () => {
  const fleet = await startReleases(['a'], 'keep_jobs_megabytes: 0.1');
  for (let job = 0; job < 4; job++) await fleet.pinch('a', 'cmd.run', 'head -c 60000 /dev/urandom | base64');
  const all = Object.keys(await fleet.runJson('jobs.list_jobs'));
  await fleet.run('jobs.prune');
  expect(Object.keys(await fleet.runJson('jobs.list_jobs'))).toEqual(all.slice(-2));
});
