import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { PATIENTLY, startFleet } from '../support/fleet.ts';
import { someCertificate } from '../support/fleet-broker.ts';
import { startMosquitto } from '../support/mosquitto.ts';
import { addTool, connectTool, watchBroker } from '../support/mqtt-tool.ts';
import { scratchFolder } from '../support/scratch-device.ts';

const TREE = { 'states/top.sls': 'base: {"*": [app]}', 'states/app.sls': 'fine: test.succeed_without_changes' };

test('a rename migrates the retained topics, and deleting a key clears them', async () => {
  const fleet = await startFleet({ files: TREE });
  const minions = await fleet.enrol('a', 'b');
  await fleet.pinch('*', 'state.apply');
  for (const minion of minions) await minion.stop();
  let viewer = await addTool(fleet, 'viewer', 'role=viewer');
  const [a, b] = (await fleet.runJson('key.list')).map(({ fingerprint }) => fingerprint);

  const of = (id: string, key: string) => ({
    [`${id}/status`]: 'offline',
    [`${id}/grains`]: key,
    [`${id}/result`]: key,
    [`${id}/desired`]: key,
  });
  const held = ({ topics }) =>
    Object.fromEntries(
      [...topics]
        .filter(([topic]) => topic.startsWith('pinch/minion/'))
        .map(([topic, body]) => [topic.slice('pinch/minion/'.length), body.key ?? body.state ?? body.to]),
    );
  /** Both one who has watched all along and one who subscribes now. */
  async function expectRetained(wanted: object) {
    await expect.poll(() => held(viewer), PATIENTLY).toEqual(wanted);
    const newcomer = await connectTool(viewer.login);
    await expect.poll(() => held(newcomer), PATIENTLY).toEqual(wanted);
  }

  await expectRetained({ ...of('a', a), ...of('b', b) });
  await fleet.runJson('key.rename', 'pairs=[[a, b], [b, a]]');
  await expectRetained({ ...of('a', b), ...of('b', a) });
  await fleet.key('--rename', 'b', 'hall', '-y');
  const renamed = { ...of('a', b), ...of('hall', a), 'b/moved': 'hall' };
  await expectRetained(renamed);

  await fleet.master.stop('SIGKILL');
  await fleet.master.start();
  viewer = await connectTool(viewer.login);
  await expectRetained(renamed);
  await fleet.key('-d', 'hall', '-y');
  await expectRetained(of('a', b));
});

test('the mirror keeps status, events and discovery on another broker', async () => {
  const { ca, cert, key: tlsKey } = await someCertificate();
  const { root } = scratchFolder({ ca, cert, tlsKey, passwords: 'home:sweet-home\n' });
  execFileSync('mosquitto_passwd', ['-U', `${root}/passwords`]);
  const broker = await startMosquitto(`certfile ${root}/cert\nkeyfile ${root}/tlsKey\npassword_file ${root}/passwords`);
  const url = `mqtts://127.0.0.1:${broker.port}`;
  const watch = () => watchBroker(url, { ca, username: 'home', password: 'sweet-home' });
  const login = `mirror_username: home\nmirror_password: sweet-home\nmirror_ca_file: ${root}/ca`;
  const mirror = `auto_accept: true\nmirror_url: ${url}\n${login}\n`;
  const fleet = await startFleet({ files: TREE, config: `${mirror}mirror_discovery: devices` });
  let home = await watch();
  const until = (topic: string) => expect.poll(() => home.topics.get(topic), PATIENTLY);
  await until('pinch/master/status').toEqual({ state: 'online' });
  await fleet.enrol('pi-1');
  await fleet.pinch('*', 'state.apply');
  const [{ key }] = await home.events('run_finished');
  await until('pinch/fleet').toMatchObject({ devices: 1, online: 1, converged: 1, failed: 0 });

  const discovery = `homeassistant/device/pinch/${key}/config`;
  for (const topic of ['homeassistant/device/pinch/fleet/config', discovery]) {
    await until(topic).toMatchObject({ origin: { name: 'Pinch' }, availability: [{ topic: 'pinch/master/status' }] });
    const { state_topic, components } = home.topics.get(topic);
    const read = [...JSON.stringify(components).matchAll(/value_json\.(\w+)/g)].map(([, field]) => field);
    await expect
      .poll(() => Object.keys(home.topics.get(state_topic) ?? {}), PATIENTLY)
      .toEqual(expect.arrayContaining(read));
  }
  const before = home.topics.get(discovery);
  await fleet.key('--rename', 'pi-1', 'hall', '-y');
  await until(discovery).toEqual({ ...before, device: { ...before.device, name: 'hall' } });
  await until('pinch/minion/hall/status').toEqual({ state: 'online' });
  expect(home.topics.has('pinch/minion/pi-1/status')).toBe(false);

  await broker.stop();
  await broker.start();
  home = await watch();
  await until(discovery).toMatchObject({ device: { name: 'hall' } });

  await fleet.master.stop('SIGKILL');
  await until('pinch/master/status').toEqual({ state: 'offline' });
  fleet.write('master/master.d/test.conf', mirror);
  await fleet.master.start();
  await until(discovery).toBeUndefined();
  await until(`pinch/device/${key}`).toBeUndefined();
  expect(home.topics.get('pinch/fleet').devices).toBe(1);
});
