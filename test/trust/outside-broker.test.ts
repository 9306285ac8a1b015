import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { brotliDecompressSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { readDesired, writeDesired } from '../../protocol/desired.ts';
import { answerHello } from '../../protocol/handshake.ts';
import { KeyPair } from '../../protocol/keys.ts';
import { isFrame, RESET, Session } from '../../protocol/session.ts';
import { signDocument } from '../../protocol/signed.ts';
import { topics } from '../../protocol/topics.ts';
import { PATIENTLY, startFleet } from '../support/fleet.ts';
import { keysOf, masterKeysOf } from '../support/hand-device.ts';
import { startHostileBroker } from '../support/hostile-broker.ts';
import { markingTree, marks, publish } from '../support/marks.ts';

/** All that can be had of a payload without a key: as it is, out of base64, and unpacked from any likely offset. */
function readings(payload: Buffer): string {
  const encoded = String(payload).match(/[\w+/-]{16,}/g) ?? [];
  const layers = [payload, ...encoded.map((text) => Buffer.from(text, 'base64'))];
  const unpacked = layers.flatMap((layer) =>
    [0, 8, 12].map((offset) => {
      try {
        return brotliDecompressSync(layer.subarray(offset, offset ? -16 : undefined));
      } catch {
        return '';
      }
    }),
  );
  return [...layers, ...unpacked].join('\n');
}

const markingCommand = (fleet, word: string) => ['cmd.run', `echo ${word} >> ${fleet.root}/ran-pi-1`];

/** Once this has run on every device, each has dealt with all that was sent before. */
const untilSettled = (fleet) =>
  expect.poll(() => fleet.pinch('*', 'state.single', 'test.nop', 'name=x'), PATIENTLY).toMatchObject({ status: 0 });

test('it reads no token, pillar, state file, job argument or output', async () => {
  const broker = await startHostileBroker();
  const fleet = await startFleet({
    outside: broker,
    config: '',
    files: {
      'states/top.sls': "base: {'*': [hush-sls]}",
      'states/hush-sls.sls': `
hush-id: {file.managed: [name: '@ROOT@/small', contents_pillar: hush-key]}
@ROOT@/large: {file.managed: [source: 'salt://hush-path']}
fails: {cmd.run: [name: 'echo {{ pillar["hush-key"] }}; false']}`,
      'states/hush-path': 'hush-file\n'.repeat(20_000),
      'pillar/top.sls': "base: {'*': [secret]}",
      'pillar/secret.sls': 'hush-key: hush-pillar',
    },
  });
  const token = /enrol_token: (\S+)/.exec((await fleet.run('enrol.config', 'names=pi-*')).stdout)[1];
  fleet.minion('pi-1', `enrol_token: ${token}\ngrains: {site: plain-grain}`).launch();
  await fleet.untilUp('pi-1');
  expect((await fleet.pinch('*', 'state.apply', 'pillar={given: hush-given}')).stdout).toContain('hush-pillar');
  expect(fleet.read('large')).toContain('hush-file');
  expect(await fleet.pinchJson('*', 'cmd.run', 'echo hush-argument | tr a-z A-Z')).toEqual({ 'pi-1': 'HUSH-ARGUMENT' });
  expect((await fleet.pinch('*', 'pillar.items')).stdout).toContain('hush-pillar');

  const readable = broker.seen.map(({ topic, payload }) => `${topic} ${readings(payload)}`).join('\n');
  expect(readable).toContain('plain-grain');
  expect(readable).toContain('"failed":1');
  expect(readable.match(new RegExp(`hush-\\w+|cmd\\.run|${token.split('.')[1]}`, 'gi'))).toBeNull();
});

test('a forged, altered, replayed or misdirected message runs nothing, even on a device that has lost its journal', async () => {
  const broker = await startHostileBroker();
  const fleet = await startFleet({ outside: broker, files: markingTree('') });
  const [one] = await fleet.enrol('pi-1', 'pi-2');
  const [keys, otherKeys] = [keysOf(fleet, 'pi-1'), keysOf(fleet, 'pi-2')];
  await publish(fleet, 'first', 'pi-1');
  await fleet.pinch('pi-1', ...markingCommand(fleet, 'job'));
  await publish(fleet, 'second', 'pi-1');

  const recorded = broker.seen.filter(
    ({ topic, payload }) => /\/(up|down|desired)$/.test(topic) && !payload.equals(RESET),
  );
  const misdirected = recorded.map(({ topic, payload }) => ({
    topic: topic.replace(keys.fingerprint, otherKeys.fingerprint).replace('/pi-1/', '/pi-2/'),
    payload,
  }));
  // One that runs with no claim, so that nothing but the signature stands in its way.
  const master = new KeyPair(masterKeysOf(fleet).seed);
  const asDesired = (text: string) => ({ topic: topics.minion('pi-1', 'desired'), payload: Buffer.from(text) });
  const real = readDesired(
    keys,
    master.public,
    String(recorded.findLast(({ topic }) => /desired$/.test(topic)).payload),
  );
  const [fun, line] = markingCommand(fleet, 'unclaimed');
  const offer = { ...real, jid: '1', fun, arg: [line], kwarg: {}, readOnly: true };
  const signed = writeDesired(master, keys.public, offer);
  const signedBy = (signer: KeyPair) =>
    signDocument(signer, keys.fingerprint, 'desired', { ...JSON.parse(signed), signature: undefined });
  const forged = [
    ...[keys, otherKeys].map(signedBy).map(asDesired),
    asDesired(signedBy(otherKeys).replace(otherKeys.fingerprint, master.fingerprint)),
    asDesired(signed.replace('"publication":2', '"publication":3')),
    { ...asDesired(signed), topic: topics.minion('pi-2', 'desired') },
    ...[
      ...new Session(randomBytes(32), randomBytes(32)).write({ type: 'offer', offer }),
      Buffer.from(`${JSON.stringify({ type: 'offer', offer })}\n`),
    ].map((payload) => ({ topic: topics.key(keys.fingerprint, 'down'), payload })),
  ];
  const attack = async () => {
    await broker.send(...forged, ...recorded, ...misdirected);
    await untilSettled(fleet);
  };

  await attack();
  expect(one.log).toContain('dropped a message');
  await one.stop('SIGKILL');
  rmSync(join(one.data, 'journal'), { recursive: true });
  await fleet.untilDown('pi-1');
  // It answers the device's hello with the whole of the earlier session, before the master can.
  broker.meddle = ({ topic, payload }) => {
    if (topic === topics.key(keys.fingerprint, 'up') && !isFrame(payload))
      void broker.send(...recorded.filter((each) => each.topic.endsWith('/down')));
    return payload;
  };
  one.launch();
  await fleet.untilUp('pi-1');
  await attack();
  expect([marks(fleet, 'pi-1'), marks(fleet, 'pi-2')]).toEqual([['first', 'job', 'second'], []]);

  await broker.send(asDesired(signed));
  await expect.poll(() => marks(fleet, 'pi-1').slice(3), PATIENTLY).toEqual(['unclaimed']);
});

test('a job whose frames are altered does not run, nor when they come whole after it has been given up', async () => {
  const broker = await startHostileBroker();
  const fleet = await startFleet({ outside: broker });
  const [minion] = await fleet.enrol('pi-1');
  const down = topics.key(keysOf(fleet, 'pi-1').fingerprint, 'down');
  const start = broker.seen.length;
  broker.meddle = ({ topic, payload }) =>
    topic === down ? Buffer.from(payload.map((byte, at) => (at === 20 ? byte ^ 1 : byte))) : payload;
  await fleet.pinch('pi-1', ...markingCommand(fleet, 'altered'), '--async');
  await expect.poll(() => minion.log, PATIENTLY).toContain('it was altered');

  // The master is told that the device has left, and then the device is given the job as the master wrote it.
  const { connection } = JSON.parse(String(broker.seen.find(({ payload }) => payload.includes('"hello"')).payload));
  const genuine = broker.seen.slice(start).filter(({ topic }) => topic === down);
  broker.meddle = ({ topic, payload }) => (topic === down ? undefined : payload);
  await broker.send({ topic: down.replace('/down', '/will'), payload: Buffer.from(connection) });
  await fleet.untilDown('pi-1');
  broker.meddle = ({ payload }) => payload;
  await broker.send(...genuine);
  await untilSettled(fleet);
  expect(marks(fleet, 'pi-1')).toEqual([]);
});

test('a device gives its token to no master but its own, whatever key chain it is shown', async () => {
  const broker = await startHostileBroker();
  const fleet = await startFleet({ outside: broker });
  const real = masterKeysOf(fleet).chain;
  await fleet.master.stop('SIGKILL');
  const impostor = new KeyPair();
  const own = { key: impostor.public.text, endorsement: impostor.sign('successor', impostor.public.text) };
  const chains = [[own], [...real, own], [own, ...real]];
  broker.meddle = ({ topic, payload }) => {
    if (!topic.endsWith('/up') || chains.length === 0) return payload;
    const keys = { current: impostor, chain: chains.shift() };
    const { welcome } = answerHello(keys, topic.split('/')[2], String(payload), { spread: 0 });
    void broker.send({ topic: topic.replace('/up', '/down'), payload: Buffer.from(welcome) });
    return payload;
  };
  const minion = fleet.minion('pi-1', 'enrol_token: some.token');
  minion.launch();
  await expect.poll(() => minion.log, PATIENTLY).toMatch(/wrong master.*not endorsed.*signature is wrong/s);
  expect(broker.seen.filter(({ payload }) => isFrame(payload))).toEqual([]);
});
