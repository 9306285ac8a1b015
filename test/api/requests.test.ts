import { readFileSync } from 'node:fs';
import { toJsonSchema } from '@valibot/to-json-schema';
import { Ajv } from 'ajv';
import { expect, test } from 'vitest';
import { TOPIC_SCHEMAS } from '../../protocol/public.ts';
import { PATIENTLY, startFleet } from '../support/fleet.ts';
import { startFleetBroker } from '../support/fleet-broker.ts';
import { addTool, connectTool } from '../support/mqtt-tool.ts';
import { startCommand } from '../support/scratch-device.ts';

const schemaFile = (name: string) => JSON.parse(readFileSync(`docs/schemas/${name}.json`, 'utf8'));

test('an operator drives the fleet with plain JSON, and bad requests get an error', async () => {
  const fleet = await startFleet();
  await fleet.enrol('pi-1', 'pi-2');
  const tool = await addTool(fleet, 'ops', 'role=operator');
  expect(Object.keys(tool.login).sort()).toEqual(['cafile', 'host', 'password', 'port', 'username']);

  const echo = await tool.request('cmd.run', { tgt: 'pi-*', arg: ['pwd', 'cwd=/tmp'] });
  expect(echo).toMatchObject({ status: 'ok', data: { minions: ['pi-1', 'pi-2'], away: [] } });
  expect(echo.results).toMatchObject({ 'pi-1': { return: '/tmp' }, 'pi-2': { return: '/tmp' } });
  const args = await tool.request('test.arg', { tgt: ['pi-1'], arg: ['1', 'n=1', { $int: '2' }], kwarg: { 3: [] } });
  expect(args.results['pi-1'].return).toMatchObject({ args: ['1', { $int: '2' }], kwargs: { n: 1, 3: [] } });
  expect((await tool.request('manage.up', { tgt: '*-2' })).data).toEqual(['pi-2']);
  const looked = await tool.request('jobs.lookup_jid', { client: 'runner', jid: echo.data.jid });
  expect(looked.data).toEqual({ 'pi-1': '/tmp', 'pi-2': '/tmp' });
  expect((await tool.request('grains.grant', { tgt: 'pi-2', arg: ['shelf', 3] })).data).toEqual({ 'pi-2': true });
  expect((await tool.send('manage.up', '')).data).toEqual(['pi-1', 'pi-2']);
  expect((await tool.send('manage.up', '\uFEFF{"tgt":"pi-1"}\r\n')).data).toEqual(['pi-1']);

  for (const [fun, payload, complaint] of [
    ['test.ping', '{"tgt":', 'not JSON'],
    ['test.ping', '[]', 'a JSON object'],
    ['test.ping', '{"tgt":7}', "'tgt'"],
    ['test.ping', '{"tgt":"*","args":[]}', "no field 'args'"],
    ['test.ping', '{"tgt":"nobody"}', 'no accepted device'],
    ['test.pong', '{"tgt":"*"}', "no function 'test.pong'"],
    ['test.ping', '{}', 'needs a "tgt"'],
    ['manage.up', '{"batch":1}', 'batch'],
    ['key.master_finger', '{"tgt":"*"}', 'tgt'],
    ['no/such', '{}', 'no function'],
    ['user.add', '{"arg":["another"]}', 'permission denied'],
  ]) {
    expect(await tool.send(fun, payload)).toMatchObject({ status: 'error', error: expect.stringContaining(complaint) });
  }
  const touch = JSON.stringify({ tgt: 'pi-1', arg: [`touch ${fleet.root}/ran`], transaction: 5 });
  expect(await tool.send('cmd.run', touch, { retain: true })).toMatchObject({ status: 'error', transaction: 5 });

  const large = await tool.request('cmd.run', { tgt: 'pi-1', arg: ['head -c 9000000 /dev/zero | tr "\\0" x'] });
  expect(large.results['pi-1']).toEqual({ id: 'pi-1', jid: large.data.jid, outcome: 'succeeded', retcode: 0 });
  expect(tool.responses().at(-2).error).toContain('jobs.lookup_jid');
  expect(fleet.read('ran')).toBeUndefined();

  for (let count = 0; count < 1000; count++) tool.client.publish('pinch/api/request/key.master_finger', '{}');
  await expect.poll(() => tool.responses().some(({ error }) => /too many/.test(error)), PATIENTLY).toBe(true);
});

test('a transaction runs once, also when it is repeated at once or after the master was killed', async () => {
  // Tools use the master's own broker, wherever the devices are.
  const fleet = await startFleet({ outside: await startFleetBroker() });
  await fleet.enrol('pi-1');
  const tool = await addTool(fleet, 'ops', 'role=operator');
  const fields = { tgt: 'pi-1', arg: [`echo once >> ${fleet.root}/count`], transaction: 'same' };
  for (const _ of [1, 2, 3]) tool.client.publish('pinch/api/request/cmd.run', JSON.stringify(fields));
  await expect
    .poll(
      () =>
        tool
          .responses()
          .map(({ type }) => type)
          .sort(),
      PATIENTLY,
    )
    .toEqual(['answer', 'answer', 'answer', 'done', 'result']);
  const [first] = tool.responses();

  await fleet.master.stop('SIGKILL');
  await fleet.master.start();
  await fleet.untilUp('pi-1');
  const again = await connectTool(tool.login);
  expect(await again.request('cmd.run', fields)).toEqual({ ...first, repeated: true });
  expect((await again.request('cmd.run', { ...fields, arg: ['true'] })).error).toContain('another request');
  expect(fleet.read('count')).toBe('once\n');
});

test('nothing connects without a login, and revoking one ends its connections', async () => {
  const fleet = await startFleet();
  expect(await fleet.runJson('user.list')).toEqual([]);
  const [tool, other] = [await addTool(fleet, 'wall'), await addTool(fleet, 'other')];
  await expect(connectTool({ ...tool.login, username: undefined, password: undefined })).rejects.toThrow('refused');
  await expect(connectTool({ ...tool.login, password: other.login.password })).rejects.toThrow('refused');
  expect((await fleet.run('user.add', 'WALL')).stderr).toContain('already');
  expect((await fleet.run('user.add', 'a/b')).status).not.toBe(0);

  await tool.request('manage.up');
  tool.client.publish('pinch/event/run_failed', '{}');
  await tool.request('manage.up');
  await other.request('manage.up');
  expect([...other.topics.keys()].sort()).toEqual(['pinch/api/response/other', 'pinch/master/status']);

  await fleet.runJson('user.revoke', 'wall');
  await expect.poll(() => tool.client.connected, PATIENTLY).toBe(false);
  await expect(connectTool(tool.login)).rejects.toThrow('refused');
  expect(await fleet.runJson('user.list')).toMatchObject([{ username: 'other', role: 'viewer' }]);
  expect(fleet.master.log).not.toContain(other.login.password);
});

test('each event comes once, and every message fits its JSON Schema', async () => {
  const fleet = await startFleet({
    config: '',
    files: { 'states/top.sls': 'base: {"*": [app]}', 'states/app.sls': 'fine: test.succeed_without_changes' },
  });
  const tool = await addTool(fleet, 'ops', 'role=operator');
  const tail = startCommand('pinch-run', ['-c', fleet.master.configDir, 'state.event', 'run_f*', 'count=1']);
  await expect.poll(() => tail.seen.stderr, PATIENTLY).toContain('Waiting');
  const minion = fleet.minion('pi-1');
  minion.launch();
  const [{ key }] = await tool.events('pending');
  await tool.request('key.accept', { arg: [key] });
  await tool.request('state.apply', { tgt: '*', arg: ['test=True'] });
  await tool.request('state.apply', { tgt: '*' });
  expect((await tail.ended).stdout).toMatch(/^pinch\/event\/run_finished\t\{.*"id":"pi-1".*\}\n$/);

  fleet.write(
    'states/app.sls',
    'later: {test.nop: [require: [cmd: exit 3]]}\nbroken-{{ grains.id }}: {cmd.run: [name: exit 3]}',
  );
  const { jid } = (await tool.request('state.apply', { tgt: '*' })).data;
  expect(await tool.events('run_failed')).toMatchObject([{ id: 'pi-1', jid, state_id: 'broken-pi-1', sls: 'app' }]);
  expect((await tool.events('run_failed'))[0].reason).toContain('exit 3');

  fleet.write('pillar/top.sls', 'base: {"*": [broken]}');
  fleet.write('pillar/broken.sls', 'a: [');
  await tool.request('state.apply', { tgt: '*' });
  await minion.stop();
  await tool.events('offline');
  await tool.request('key.rename', { kwarg: { pairs: [['pi-1', 'hall']] } });
  await tool.events('run_held', 2);
  await tool.request('key.delete', { arg: [key] });
  await tool.events('deleted');
  expect(tool.on('pinch/event/').map(({ kind, id }) => `${id} ${kind}`)).toEqual([
    ...['pending', 'enrolled', 'online', 'run_finished', 'run_failed', 'run_held', 'offline'].map(
      (kind) => `pi-1 ${kind}`,
    ),
    ...['renamed', 'run_held', 'deleted'].map((kind) => `hall ${kind}`),
  ]);

  const ajv = new Ajv({ validateFormats: false, allowUnionTypes: true });
  const seen = new Set(['request']);
  expect(ajv.validate(schemaFile('request'), { tgt: 'pi-*', arg: ['uptime'], transaction: 't1' })).toBe(true);
  expect(ajv.validate(schemaFile('request'), { tgt: 7 })).toBe(false);
  const validators = Object.fromEntries(
    Object.keys(TOPIC_SCHEMAS).map((name) => [name, ajv.compile(schemaFile(name))]),
  );
  for (const { topic, body } of tool.messages.filter(({ topic, body }) => body && !topic.endsWith('/desired'))) {
    const name = /^pinch\/(?:api\/)?(event|response)\//.exec(topic)?.[1] ?? topic.split('/').at(-1);
    expect(validators[name](body), `${topic}: ${ajv.errorsText(validators[name].errors)}`).toBe(true);
    seen.add(name);
  }
  expect([...seen].sort()).toEqual(Object.keys(TOPIC_SCHEMAS).sort());
});

test('docs/schemas is what `npm run schemas` writes', () => {
  for (const [name, schema] of Object.entries(TOPIC_SCHEMAS)) expect(schemaFile(name)).toEqual(toJsonSchema(schema));
});
