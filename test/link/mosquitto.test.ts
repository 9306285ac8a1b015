import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PATIENTLY, startFleet } from '../support/fleet.ts';
import { startFleetBroker } from '../support/fleet-broker.ts';
import { markingTree, marks, publish, waitingCommand } from '../support/marks.ts';

/** What a new subscriber is given. The second request is answered only after all of it. */
async function retainedAt(broker): Promise<Record<string, string>> {
  const client = await broker.logIn('pinch-master');
  const found = {};
  client.on('message', (topic, payload) => {
    if (payload.length > 0) found[topic.replace('pinch/', '')] = String(payload);
  });
  await client.subscribeAsync(['pinch/minion/#', 'pinch/master/status']);
  await client.unsubscribeAsync('pinch/master/status');
  client.end(true);
  return found;
}

const topicsAt = async (broker) => Object.keys(await retainedAt(broker)).sort();
const topicsOf = (id: string) => ['desired', 'grains', 'result', 'status'].map((leaf) => `minion/${id}/${leaf}`);

test('a broker that restarts empty is filled again, and neither a publication nor a result is lost', async () => {
  const broker = await startFleetBroker();
  const fleet = await startFleet({ files: markingTree(''), outside: broker });
  const [busy, away] = await fleet.enrol('busy', 'away');
  await away.stop('SIGKILL');
  await fleet.untilDown('away');
  await publish(fleet, 'first');
  await fleet.pinch('busy', 'cmd.run', waitingCommand(fleet, 'job'), '--async');
  await fleet.untilFile('job', 'started\n');

  await broker.stop();
  await fleet.untilDown('busy');
  await busy.stop('SIGKILL');
  fleet.write('go-job', '');
  await broker.start();
  busy.launch();
  away.launch();
  await fleet.untilFile('ran-away', 'first of-away\n');
  const jid = Object.keys(await fleet.runJson('jobs.list_jobs')).at(-1);
  await expect.poll(() => fleet.runJson('jobs.lookup_jid', jid), PATIENTLY).toEqual({ busy: 'done' });
  await expect
    .poll(() => topicsAt(broker), PATIENTLY)
    .toEqual(['master/status', ...topicsOf('away'), ...topicsOf('busy')]);
  expect([marks(fleet, 'busy'), fleet.read('job')]).toEqual([['first'], 'started\n']);
});

test('a broker that brings old messages back runs none of them, and is put right', async () => {
  const broker = await startFleetBroker('persistence true\npersistence_location @ROOT@/');
  const [saved, old] = [join(broker.root, 'mosquitto.db'), join(broker.root, 'old.db')];
  const fleet = await startFleet({ files: markingTree(''), outside: broker });
  const minions = await fleet.enrol('pi-1', 'pi-2', 'pi-3');
  await Promise.all(minions.map((minion) => minion.stop()));
  await fleet.untilDown('pi-1', 'pi-2', 'pi-3');
  await publish(fleet, 'old');
  await expect.poll(() => topicsAt(broker), PATIENTLY).toContain('minion/pi-3/desired');
  await broker.stop('SIGTERM');
  copyFileSync(saved, old);

  await fleet.key('--rename', 'pi-2', 'gate', '-y');
  await fleet.key('-d', 'pi-3', '-y');
  await publish(fleet, 'new');
  await fleet.master.stop('SIGKILL');
  await broker.start();
  expect(JSON.parse((await retainedAt(broker))['minion/pi-1/desired'])).toMatchObject({ publication: 1 });
  for (const minion of minions) minion.launch();
  await fleet.master.start();
  const wanted = ['master/status', ...topicsOf('gate'), ...topicsOf('pi-1'), 'minion/pi-2/moved'];
  await expect.poll(() => topicsAt(broker), PATIENTLY).toEqual(wanted);

  await broker.stop();
  copyFileSync(old, saved);
  await fleet.untilDown('pi-1', 'gate');
  await broker.start();
  await fleet.untilUp('pi-1', 'gate');
  await fleet.pinch('*', 'cmd.run', 'true');
  await expect.poll(() => topicsAt(broker), PATIENTLY).toEqual(wanted);
  expect(JSON.parse((await retainedAt(broker))['minion/pi-1/desired'])).toMatchObject({ publication: 2 });
  expect(['pi-1', 'gate', 'pi-2', 'pi-3'].map((id) => marks(fleet, id))).toEqual([['new'], ['new'], [], []]);
});

test("the manual's ACL keeps a device to its own key's topics", async () => {
  const broker = await startFleetBroker();
  const [master, device] = [await broker.logIn('pinch-master'), await broker.logIn('pinch-device', 'mine')];
  const heardBy = async (client) => {
    const heard: string[] = [];
    await client.on('message', (topic) => heard.push(topic)).subscribeAsync('#');
    return heard;
  };
  const [fromMaster, fromDevice] = [await heardBy(device), await heardBy(master)];
  const others = ['key/other/up', 'key/other/will', 'key/other/down', 'minion/pi-1/grains', 'minion/pi-1/result'];
  const sendAll = async (client, topics: string[]) => {
    for (const topic of topics) await client.publishAsync(`pinch/${topic}`, 'x');
  };
  await sendAll(device, [...others, 'master/status', 'minion/pi-1/desired', 'key/mine/down', 'key/mine/up']);
  await expect.poll(() => fromDevice, PATIENTLY).toEqual(['pinch/key/mine/up']);
  await sendAll(master, [...others, 'key/mine/down']);
  await expect.poll(() => fromMaster, PATIENTLY).toEqual(['pinch/key/mine/down']);
});
