import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { connectAsync } from 'mqtt';
import { expect, test } from 'vitest';
import { readDesired } from '../../protocol/desired.ts';
import { Handshake } from '../../protocol/handshake.ts';
import { PublicKey } from '../../protocol/keys.ts';
import { deviceCredentials } from '../../protocol/login.ts';
import { REQUESTS } from '../../protocol/messages.ts';
import { STATUS, topics } from '../../protocol/topics.ts';
import { logIn } from '../../protocol/transport/client.ts';
import { openStream } from '../../protocol/transport/stream.ts';
import { PATIENTLY, startFleet } from '../support/fleet.ts';
import { handDevice, masterKeysOf } from '../support/hand-device.ts';
import { markingTree } from '../support/marks.ts';

const lastJid = async (fleet) => Object.keys(await fleet.runJson('jobs.list_jobs')).at(-1);
const objectsIn = (fleet, folder: string) => readdirSync(join(fleet.master.data, folder));
const fetchObject = (device, hash: string) => device.ask('objects', { wanted: [{ hash, offset: 0 }], limit: 10_000 });
const WIDE_FILTERS = ['#', 'pinch/#', '$SYS/#', '$sink', 'pinch/minion/+/desired', 'pinch/key/+/up', 'pinch/event/+'];

async function refusedAmong(device, filters: string[]) {
  const allowed = await Promise.all(filters.map(device.maySubscribe));
  return filters.filter((_, index) => !allowed[index]);
}

const retainedFor = (device, topic: string) =>
  new Promise<string>((resolve) =>
    device.client.on('message', (heard, payload) => heard === topic && resolve(String(payload))).subscribe(topic),
  );

test("a device can neither read another's pillar nor fetch a pillar file", async () => {
  const fleet = await startFleet({ files: markingTree(''), outside: null });
  const [victim, thief] = [await handDevice(fleet, 'victim'), await handDevice(fleet, 'thief')];
  await fleet.pinch('*', 'state.apply', '--async');
  await fleet.pinch('victim', 'pillar.items', '--async');
  const jid = await lastJid(fleet);
  expect((await victim.ask('inputs', { jid })).inputs.pillar).toEqual({ secret: 'of-victim' });

  const filters = [...WIDE_FILTERS, topics.minion('victim', 'desired'), topics.key(victim.keys.fingerprint, 'down')];
  expect(await refusedAmong(thief, filters)).toEqual(filters);
  await expect(thief.ask('inputs', { jid })).rejects.toThrow('no longer open');
  const posing = await thief.ask('inputs', { id: 'victim', grains: { id: 'victim' } });
  expect(JSON.stringify(posing)).not.toContain('of-victim');
  expect(await thief.ask('name', { id: 'thief', name: 'victim' })).toHaveProperty('refusal');

  // An outside broker would show it the message, which still does not open.
  const master = new PublicKey(masterKeysOf(fleet).chain[0].key);
  const desired = await retainedFor(victim, topics.minion('victim', 'desired'));
  const { inputs } = readDesired(victim.keys, master, desired);
  expect(inputs.pillar).toEqual({ secret: 'of-victim' });
  expect(() => readDesired(thief.keys, master, desired)).toThrow('another key');

  expect((await fetchObject(thief, inputs.states)).body.length).toBeGreaterThan(0);
  const pillarObjects = objectsIn(fleet, 'pillar').filter((hash) => !objectsIn(fleet, 'states').includes(hash));
  expect(pillarObjects.length).toBeGreaterThan(2);
  for (const hash of pillarObjects) {
    await expect(fetchObject(thief, hash)).rejects.toThrow('no longer has');
    await expect(thief.ask('snapshot', { root: hash, skip: 0, limit: 10_000 })).rejects.toThrow('missing');
    await expect(fetchObject(thief, `../pillar/${hash}`)).rejects.toThrow('malformed');
  }

  // A subscription does not outlast the name that it was made under.
  expect(await thief.maySubscribe(topics.minion('thief', 'desired'))).toBe(true);
  await fleet.key('--rename', 'thief', 'elsewhere', '-y');
  thief.heard.clear();
  await fleet.key('--rename', 'victim', 'thief', '-y');
  await retainedFor(victim, topics.minion('thief', 'desired'));
  await thief.ask('ping');
  expect([...thief.heard]).toEqual([topics.key(thief.keys.fingerprint, 'down')]);
});

test("a device cannot write another's topics, answer for it, or log in as it", async () => {
  const fleet = await startFleet({ files: markingTree(''), outside: null });
  const [victim, rogue] = [await handDevice(fleet, 'victim'), await handDevice(fleet, 'rogue')];
  const { fingerprint } = victim.keys;
  await victim.maySubscribe(topics.minion('victim', 'desired'));
  const written: string[] = [];
  victim.client.on('message', (topic, payload) => String(payload) === 'c' && written.push(topic));
  const foreign = [
    ...(['up', 'down', 'will'] as const).map((leaf) => topics.key(fingerprint, leaf)),
    ...[topics.minion('victim', 'desired'), topics.masterStatus, topics.request('key.delete')],
  ];
  // The payload is the one that the victim's own last will has.
  for (const topic of foreign) await rogue.client.publishAsync(topic, 'c', { qos: 1, retain: true });
  rogue.client.publish('$SYS/other/new/clients', fingerprint);
  rogue.client.publish(topics.key(rogue.keys.fingerprint, 'up'), new Handshake(victim.keys, fleet.finger, 'c').hello);

  await fleet.pinch('victim', 'cmd.run', 'true', '--async');
  const jid = await lastJid(fleet);
  expect(await rogue.ask('claim', { jid, nonce: 'n', id: 'victim' })).toMatchObject({ verdict: 'closed' });
  await rogue.ask('result', { jid, fun: 'cmd.run', outcome: 'succeeded', retcode: 0, return: 'forged' });
  expect(await fleet.runJson('jobs.lookup_jid', jid)).toEqual({});

  const endpoint = { host: '127.0.0.1', port: fleet.port, secure: true };
  const open = () => openStream({ endpoint, verify() {}, timeoutMs: PATIENTLY.timeout });
  const elsewhere = await open();
  const logins = [
    () => deviceCredentials(victim.keys, elsewhere.socket as never),
    (socket) => ({ ...deviceCredentials(rogue.keys, socket), clientId: fingerprint }),
    (socket) => ({
      ...deviceCredentials(victim.keys, socket),
      password: deviceCredentials(rogue.keys, socket).password,
    }),
  ];
  for (const login of logins) {
    const opened = await open();
    const will = { topic: topics.key(fingerprint, 'will'), payload: 'c', retain: false };
    const options = { will, keepalive: 60, timeoutMs: PATIENTLY.timeout, refusal: 'refused' };
    await expect(logIn(opened, { ...options, credentials: login(opened.socket) })).rejects.toThrow('refused');
  }
  elsewhere.socket.destroy();
  const anonymous = { clientId: fingerprint, ca: fleet.read('master/var/lib/pinch/master/ca.pem'), reconnectPeriod: 0 };
  await expect(connectAsync(`mqtts://127.0.0.1:${fleet.port}`, anonymous)).rejects.toThrow('Not authorized');

  expect(await victim.ask('claim', { jid, nonce: 'n', id: 'victim' })).toMatchObject({ verdict: 'granted' });
  expect(await retainedFor(victim, topics.masterStatus)).toBe(STATUS.online);
  expect(written).toEqual([]);
});

test('a key that is pending, rejected or deleted gets nothing', async () => {
  const fleet = await startFleet({ files: markingTree(''), config: '', outside: null });
  const [pending, rejected] = [await handDevice(fleet, 'pending'), await handDevice(fleet, 'rejected')];
  const [deleted, accepted] = [await handDevice(fleet, 'deleted'), await handDevice(fleet, 'accepted')];
  await fleet.key('-a', '[ad]*', '-y');
  await Promise.all([fleet.key('-r', 'rejected', '-y'), fleet.key('-d', 'deleted', '-y')]);
  await fleet.pinch('*', 'state.apply', '--async');
  await fleet.pinch('*', 'cmd.run', 'true', '--async', '--ttl', '1h');
  await expect.poll(() => accepted.notices.map(({ type }) => type), PATIENTLY).toContain('offer');

  const [hash] = objectsIn(fleet, 'states');
  for (const device of [pending, rejected]) {
    for (const type of Object.keys(REQUESTS).filter((each) => each !== 'ready'))
      await expect(device.ask(type, { wanted: [{ hash, offset: 0 }], limit: 1 })).rejects.toThrow('not accepted');
    const filters = [...WIDE_FILTERS, ...[device.binding.id, 'accepted'].map((id) => topics.minion(id, 'desired'))];
    expect(await refusedAmong(device, filters)).toEqual(filters);
    expect(device.notices.filter(({ type }) => type !== 'binding')).toEqual([]);
    expect([...device.heard].sort()).toEqual([topics.key(device.keys.fingerprint, 'down'), topics.masterStatus]);
  }
  expect(deleted.client.connected).toBe(false);
  await expect(handDevice(fleet, 'deleted', deleted.keys)).rejects.toThrow('deleted');
});
