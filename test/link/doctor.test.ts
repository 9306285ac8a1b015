import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:tls';
import { expect, test } from 'vitest';
import { bootFile, card } from '../support/cards.ts';
import { PATIENTLY, startFleet } from '../support/fleet.ts';
import { someCertificate, startFleetBroker } from '../support/fleet-broker.ts';
import { freePort } from '../support/mosquitto.ts';
import { fakeNames, serve } from '../support/network.ts';

const failures = async (minion) =>
  (await minion.callJson('doctor')).filter(({ ok }) => !ok).map(({ check, detail }) => `${check}: ${detail}`);
const matching = (...patterns: RegExp[]) => patterns.map((pattern) => expect.stringMatching(pattern));

test('the doctor names the step at which each address fails, and writes nothing', async () => {
  const fleet = await startFleet({ outside: null });
  fakeNames();
  const portal = await serve(createServer());
  const interceptor = await serve(createTlsServer(await someCertificate()));
  const ports = [await freePort(), portal, interceptor].map((port) => `'127.0.0.1:${port}'`);
  const lost = fleet.minion('lost', `master: [nowhere.test, ${ports}, 'wss://127.0.0.1:${fleet.port}']`);
  expect(await failures(lost)).toEqual(
    matching(
      /^minion: .*not running/,
      /^dns: /,
      /^port: /,
      /^tls: .*portal/,
      /^identity: .*intercepts/,
      /^websocket: /,
    ),
  );
  expect(existsSync(lost.data)).toBe(false);

  const misled = fleet.minion('misled', `master_finger: ${'f'.repeat(64)}`);
  expect((await failures(misled))[1]).toMatch(/^identity: .*wrong master.*master_finger/);
  const broken = await fleet.minion('broken', 'master_port: eighty').call('doctor');
  expect(broken).toMatchObject({ status: 1, stdout: expect.stringMatching(/^FAIL {2}config .*test.conf:1/) });
  const boot = await bootFile(fleet);
  expect(await failures(card(fleet, 'fresh', { boot }))).toEqual(matching(/^minion: /, /^key: .*not seen/));
  const mistyped = card(fleet, 'mistyped', { boot: boot.replace(fleet.finger, fleet.finger.slice(1)) });
  expect(await failures(mistyped)).toEqual(matching(/^config: .*pinch.conf.*64 hex digits/));
});

test('the doctor follows a key from new to deleted, and leaves a working link alone', async () => {
  const fleet = await startFleet({ config: '', outside: null });
  const minion = fleet.minion('pi-1');
  expect(await failures(minion)).toEqual(matching(/^minion: /, /^key: .*not seen/));
  expect(await fleet.keyJson('-L')).toMatchObject({ minions_pre: [] });
  minion.launch();
  await expect.poll(() => failures(minion), PATIENTLY).toEqual(matching(/^key: .*pinch-key -a/));
  await fleet.key('-a', 'pi-1', '-y');
  await expect.poll(() => minion.call('doctor'), PATIENTLY).toMatchObject({ status: 0 });
  expect(minion.log).not.toContain('no link');
  await fleet.key('-d', 'pi-1', '-y');
  await expect.poll(() => failures(minion), PATIENTLY).toEqual(matching(/^login: .*deleted/));
});

test('behind an outside broker, the doctor tells a wrong login from a master that is down', async () => {
  const fleet = await startFleet({ outside: await startFleetBroker() });
  expect((await failures(fleet.minion('stranger', 'broker_password: guess')))[1]).toMatch(/^login: .*broker_password/);
  const [minion] = await fleet.enrol('pi-1');
  await fleet.master.stop('SIGKILL');
  await expect.poll(() => failures(minion), PATIENTLY).toEqual(matching(/^master: .*master is offline/));
});
