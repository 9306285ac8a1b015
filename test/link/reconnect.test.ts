import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTcpServer } from 'node:net';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { backoff } from '../../protocol/transport/backoff.ts';
import { PATIENTLY, startFleet } from '../support/fleet.ts';
import { markingTree, publish, waitingCommand } from '../support/marks.ts';
import { freePort } from '../support/mosquitto.ts';
import { fakeNames, serve, splice, startRelay } from '../support/network.ts';

test('the pause between attempts grows to half a minute, stays there for ever, and differs between devices', () => {
  const pauses = (rounds: number) => Array.from({ length: 200 }, () => backoff(rounds));
  expect(Math.max(...pauses(0))).toBeLessThanOrEqual(400);
  expect(Math.min(...pauses(4))).toBeGreaterThan(1000);
  const late = pauses(1e9);
  expect(late.filter((pause) => pause >= 15_000 && pause <= 30_000)).toHaveLength(200);
  expect(Math.max(...late) - Math.min(...late)).toBeGreaterThan(10_000);
});

test('a device passes over dead addresses, and follows a name to the machine where the master was restored', async () => {
  const fleet = await startFleet({ files: markingTree(''), outside: null });
  const setNames = fakeNames();
  const hangsUp = await serve(createTcpServer((socket) => socket.destroy()));
  const minion = fleet.minion('pi-1', `master: ['127.0.0.1:${hangsUp}', pinch.test]`);
  minion.launch();
  await expect.poll(() => minion.log, PATIENTLY).toContain('pinch.test cannot be looked up');
  setNames({ 'pinch.test': '127.0.0.1' });
  await fleet.untilUp('pi-1');

  const { file } = await fleet.runJson('master.backup', fleet.root);
  await fleet.master.stop('SIGKILL');
  rmSync(join(fleet.root, 'master/var'), { recursive: true });
  fleet.write('master/master.d/moved.conf', 'interface: 127.0.0.2');
  await fleet.run('master.restore', file);
  await fleet.master.start();
  setNames({ 'pinch.test': '127.0.0.2' });
  await publish(fleet, 'moved');
  await fleet.untilFile('ran-pi-1', 'moved of-pi-1\n');
  expect(minion.log.match(/cannot be looked up/g)).toHaveLength(1);
});

test('both ends notice a link that has gone silent, and a result made meanwhile arrives', async () => {
  const fleet = await startFleet({ outside: null });
  const relay = await startRelay(fleet.port);
  const minion = fleet.minion('pi-1', `master_port: ${relay.port}\nkeepalive: 1`);
  minion.launch();
  await fleet.untilUp('pi-1');
  await fleet.pinch('pi-1', 'cmd.run', waitingCommand(fleet, 'job'), '--async');
  await fleet.untilFile('job', 'started\n');

  relay.freeze();
  await expect.poll(() => minion.log, PATIENTLY).toContain('Keepalive timeout');
  await fleet.untilUp('pi-1');
  process.kill(minion.pid, 'SIGSTOP');
  fleet.write('go-job', '');
  await fleet.untilDown('pi-1');
  process.kill(minion.pid, 'SIGCONT');
  const [jid] = Object.keys(await fleet.runJson('jobs.list_jobs'));
  await expect.poll(() => fleet.runJson('jobs.lookup_jid', jid), PATIENTLY).toEqual({ 'pi-1': 'done' });
  expect(fleet.read('job')).toBe('started\n');
});

test('a WebSocket through a proxy carries a large file, and a job through a crash of both ends', async () => {
  const port = await freePort();
  const fleet = await startFleet({ config: `auto_accept: true\nwebsocket_port: ${port}`, outside: null });
  const proxy = await serve(
    createServer().on('connect', ({ url, headers }, socket) => {
      const isAllowed = url === `pinch.test:${port}` && headers['proxy-authorization'] === `Basic ${btoa('pi:p@ss')}`;
      socket.write(`HTTP/1.1 ${isAllowed ? 200 : 407} \r\n\r\n`);
      if (isAllowed) splice(socket, port);
    }),
  );
  const through = (login: string) => `master: wss://pinch.test:${port}\nlink_proxy: http://${login}@127.0.0.1:${proxy}`;
  expect((await fleet.minion('other', through('pi:guess')).call('doctor')).stdout).toMatch(/FAIL {2}proxy .*login/);
  const minion = fleet.minion('pi-1', through('pi:p%40ss'));
  minion.launch();
  await fleet.untilUp('pi-1');
  const big = randomBytes(1_500_000).toString('hex');
  fleet.write('states/big', big);
  await fleet.pinch('pi-1', 'state.single', 'file.managed', `name=${fleet.root}/big`, 'source=salt://big');
  expect(fleet.read('big') === big).toBe(true);

  await fleet.pinch('pi-1', 'cmd.run', waitingCommand(fleet, 'job'), '--async');
  await fleet.untilFile('job', 'started\n');
  await Promise.all([fleet.master.stop('SIGKILL'), minion.stop('SIGKILL')]);
  fleet.write('go-job', '');
  await fleet.master.start();
  minion.launch();
  const jid = Object.keys(await fleet.runJson('jobs.list_jobs')).at(-1);
  await expect.poll(() => fleet.runJson('jobs.lookup_jid', jid), PATIENTLY).toEqual({ 'pi-1': 'done' });
  expect(fleet.read('job')).toBe('started\n');
});
