// Clients that go past a limit of the master's, beside a device that must go on being served.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:tls';
import { connectAsync } from 'mqtt';
import { expect, onTestFinished, test } from 'vitest';
import { capHeap, expectPeakBelow } from '../support/capped.ts';
import { PATIENTLY, startFleet } from '../support/fleet.ts';
import { addTool } from '../support/mqtt-tool.ts';
import { rawDevice, ready } from '../support/raw-device.ts';

async function fleetWithBystander(config = '') {
  capHeap(192);
  const fleet = await startFleet({ config, outside: null });
  const bystander = fleet.minion('pi-1');
  bystander.launch();
  await expect.poll(async () => (await fleet.key('-a', 'pi-1', '-y')).status, PATIENTLY).toBe(0);
  await fleet.untilUp('pi-1');
  return {
    ...fleet,
    untilLogged: (text: string) => expect.poll(() => fleet.master.log, PATIENTLY).toContain(text),
    async expectUndisturbed() {
      expect(await fleet.pinchJson('pi-1', 'test.ping')).toEqual({ 'pi-1': true });
      expect(bystander.log).not.toContain('no link');
      expectPeakBelow(fleet.master.pid, 400);
    },
  };
}

/** Gives nothing if the master closes the connection first. */
function openSocket(port: number, localAddress = '127.0.0.1') {
  const socket = connect({ host: '127.0.0.1', port, localAddress, rejectUnauthorized: false } as never);
  onTestFinished(() => void socket.destroy());
  return once(socket.resume(), 'secureConnect').then(
    () => socket.on('error', () => {}),
    () => undefined,
  );
}

test('packets and messages that are too large end their connection or session', async () => {
  const fleet = await fleetWithBystander();
  const socket = await openSocket(fleet.port);
  // A CONNECT that announces 256 MiB.
  socket.write(Buffer.of(0x10, 0xff, 0xff, 0xff, 0x7f));
  await once(socket, 'close');
  await fleet.untilLogged('a packet is larger than 4 KiB before login');

  const sender = await rawDevice(fleet);
  sender.publish(Buffer.alloc(257 * 1024));
  await sender.connection.closed;
  await fleet.untilLogged('a packet is larger than 256 KiB');

  (await rawDevice(fleet)).send('ready', ready({ noise: randomBytes(2 ** 20).toString('base64') }));
  await fleet.untilLogged('a message is larger than 576 KiB');
  expect(await (await rawDevice(fleet)).request('ready', ready({ a: 'a'.repeat(513 * 1024) }))).toMatchObject({
    reason: 'the grains are larger than 512 KiB',
  });

  const accepted = await rawDevice(fleet);
  await accepted.request('ready', { ...ready(), wish: 'raw' });
  await fleet.key('-a', 'raw', '-y');
  // It compresses to a few frames.
  accepted.send('grains', { grains: { a: 'a'.repeat(100 * 2 ** 20) } });
  await fleet.untilLogged('damaged, or larger than 64 MiB');
  await expect.poll(() => accepted.heard.reset, PATIENTLY).toBe(true);
  await fleet.expectUndisturbed();
});

test('floods of hellos and requests are cut short, and keys beyond the queue are turned away', async () => {
  const fleet = await fleetWithBystander('max_pending_keys: 2');
  const [greeter, waiting, accepted, late] = await Promise.all([1, 2, 3, 4].map(() => rawDevice(fleet)));
  for (let n = 0; n < 3000; n += 1) greeter.publish(greeter.hello);
  await fleet.untilLogged('it opens sessions too often');

  await waiting.request('ready', ready());
  await accepted.request('ready', { ...ready(), wish: 'raw' });
  expect((await late.request('ready', ready())).reason).toBe('2 keys are already waiting (max_pending_keys)');
  await fleet.key('-a', 'raw', '-y');

  for (let n = 0; n < 1000; n += 1) waiting.send('ping', {});
  await expect.poll(() => waiting.heard.reset, PATIENTLY).toBe(true);
  await fleet.untilLogged('it sends requests too fast');

  const sendMore = () => {
    for (let n = 0; n < 2000 && !accepted.heard.reset; n += 1) accepted.send('ping', {});
    return accepted.heard.reset;
  };
  await expect.poll(sendMore, PATIENTLY).toBe(true);
  expect(greeter.heard.welcomes).toBeLessThan(200);
  expect(fleet.master.log.split('\n').length).toBeLessThan(200);
  await fleet.expectUndisturbed();
});

test('keys that wait share a budget for large grains, and a usual device still gets in', async () => {
  const fleet = await fleetWithBystander();
  const knock = async (size: number) =>
    (await (await rawDevice(fleet)).request('ready', { ...ready(), grains: { filler: 'x'.repeat(size) } })).reason;
  for (let n = 0; n < 65; n += 1) expect(await knock(500 * 1024)).toBeUndefined();
  expect(await knock(500 * 1024)).toContain('already hold 32 MiB of grains');
  expect(await knock(8 * 1024)).toBeUndefined();
  expect(JSON.parse((await fleet.key('-L', '--out=json')).stdout).minions_pre).toHaveLength(66);
  await fleet.expectUndisturbed();
});

test('one address cannot take every connection, and a place that is given up is free again', async () => {
  const fleet = await fleetWithBystander('max_connections: 6\nmax_connections_per_address: 3');
  const openMany = async (address: string) =>
    (await Promise.all(Array.from({ length: 20 }, () => openSocket(fleet.port, address)))).filter(Boolean);
  const held = await openMany('127.0.0.2');
  expect(held).toHaveLength(3);
  await fleet.untilLogged('its address has 3 connections (max_connections_per_address)');
  expect(await openMany('127.0.0.3')).toHaveLength(2);
  await fleet.untilLogged('there are 6 connections (max_connections)');
  held[0].destroy();
  await expect.poll(() => openSocket(fleet.port, '127.0.0.2'), PATIENTLY).toBeDefined();
  await fleet.expectUndisturbed();
});

test('a login has so many connections and requests', async () => {
  const fleet = await fleetWithBystander();
  const tool = await addTool(fleet, 'panel', 'role=operator');
  const { host, port, username, password, cafile } = tool.login;
  const options = { username, password, ca: readFileSync(cafile), reconnectPeriod: 0 };
  const attempts = await Promise.allSettled(
    Array.from({ length: 205 }, async () => {
      const client = await connectAsync(`mqtts://${host}:${port}`, options, false);
      onTestFinished(() => client.endAsync(true));
    }),
  );
  expect(attempts.filter(({ status }) => status === 'fulfilled')).toHaveLength(199);
  await fleet.untilLogged('a login has 200 connections already');

  for (let n = 0; n < 1000; n += 1) tool.client.publish('pinch/api/request/manage.up', '{}');
  await expect.poll(() => tool.responses().length, PATIENTLY).toBe(1000);
  expect(JSON.stringify(tool.responses())).toContain('too many requests');
  await fleet.expectUndisturbed();
});
