import { expect, test } from 'vitest';
import { masterFunctions } from '../../master/api/functions/index.ts';
import { PATIENTLY, startFleet } from '../support/fleet.ts';
import { addTool } from '../support/mqtt-tool.ts';

const TREE = {
  'states/top.sls': 'base: {"*": [motd]}',
  'states/motd.sls': '"@ROOT@/{{ grains.id }}.motd": {file.managed: [contents: first]}',
  'pillar/top.sls': 'base: {"*": [site]}',
  'pillar/site.sls': 'site: north',
};
const DENIED = { status: 'error', error: expect.stringContaining('permission denied') };

test('re-applying, publishing and running code are separate permissions', async () => {
  const fleet = await startFleet({ files: TREE });
  await fleet.enrol('pi-1');
  const viewer = await addTool(fleet, 'viewer', 'role=viewer');
  const again = await addTool(fleet, 'again', 'functions=state.reapply');
  const apply = await addTool(fleet, 'apply', 'functions=[state.*]');

  for (const fun of ['test.ping', 'state.reapply'])
    expect(await viewer.request(fun, { tgt: '*' })).toMatchObject(DENIED);
  expect(await viewer.request('key.rename', { kwarg: { pairs: [['pi-1', 'mine']] } })).toMatchObject(DENIED);
  expect(await viewer.request('pillar.show_pillar', { arg: ['pi-1'] })).toMatchObject(DENIED);
  const namer = await addTool(fleet, 'namer', 'functions=key.rename,enrol.config');
  expect(await namer.request('key.rename', { kwarg: { pairs: [['pi-1', 'b']], dry_run: true } })).toMatchObject(DENIED);
  expect(await namer.request('enrol.config')).toMatchObject(DENIED);
  for (const fun of ['state.apply', 'state.highstate'])
    expect(await again.request(fun, { tgt: '*' })).toMatchObject(DENIED);

  expect((await apply.request('state.apply', { tgt: '*' })).results['pi-1'].outcome).toBe('succeeded');
  fleet.write('states/motd.sls', TREE['states/motd.sls'].replace('first', 'second'));
  fleet.write('pi-1.motd', 'drifted');
  await again.request('state.reapply', { tgt: 'pi-1' });
  expect(fleet.read('pi-1.motd')).toBe('first\n');
  expect((await apply.request('state.apply', { tgt: '*', arg: ['motd', 'test=True'] })).status).toBe('ok');

  for (const [fun, fields] of [
    ['state.apply', { kwarg: { pillar: { site: 'x' } } }],
    ['state.apply', { arg: ['pillar={site: x}'] }],
    ['state.apply', { arg: [{ __kwarg__: true, saltenv: 'dev' }] }],
    ['state.apply', { arg: ['motd', false, null, { site: 'x' }] }],
    ['state.apply', { arg: ['{{ 1 }}'] }],
    ['state.apply', { health_check: ['cmd.run', 'true'], batch: 1 }],
    ['state.reapply', { kwarg: { pillarenv: 'dev' } }],
    ['state.single', { arg: ['cmd.run', 'true'] }],
    ['state.top', { arg: ['other.sls'] }],
    ['state.template_str', { arg: ['a: test.nop'] }],
    ['cmd.run', { arg: ['true'] }],
  ] as const) {
    expect(await apply.request(fun, { tgt: '*', ...fields }), JSON.stringify([fun, fields])).toMatchObject(DENIED);
  }
});

test('a login with targets neither reaches nor sees another device', async () => {
  const fleet = await startFleet({ files: TREE });
  await fleet.enrol('pi-1', 'vault');
  const tool = await addTool(fleet, 'shop', 'functions=test.ping,state.apply', 'targets=pi-*');
  const reached = async (fields) => Object.keys((await tool.request('test.ping', fields)).results ?? {});
  expect(await reached({ tgt: '*' })).toEqual(['pi-1']);
  expect(await reached({ tgt: 'kernel:*', tgt_type: 'grain' })).toEqual(['pi-1']);
  expect(await reached({ tgt: 'not pi-1', tgt_type: 'compound' })).toEqual([]);
  expect(await tool.request('test.ping', { tgt: 'site:n*', tgt_type: 'pillar' })).toMatchObject(DENIED);
  expect(await tool.request('manage.up', { tgt: 'I@site:n*', tgt_type: 'compound' })).toMatchObject(DENIED);

  await tool.request('state.apply', { tgt: '*' });
  await fleet.enrol('latecomer');
  await expect.poll(() => fleet.runJson('fleet.status', 'status=unassigned'), PATIENTLY).toHaveLength(2);

  await fleet.pinch('vault', 'test.ping');
  await fleet.pinch('-L', 'pi-1,vault', 'test.ping');
  await fleet.pinch('*', 'state.apply', '--batch', '1');
  const jids = Object.keys(await fleet.runJson('jobs.list_jobs'));
  for (const { name, params } of masterFunctions.values()) {
    if (name === 'doc.runners') continue;
    if (params.jid) for (const jid of jids) await tool.request(name, { kwarg: { jid } });
    await tool.request(name, params.id ? { kwarg: { id: 'vault' } } : {});
  }
  expect((await tool.request('manage.up')).data).toEqual(['pi-1']);
  expect(tool.messages.filter(({ topic, text }) => /vault|latecomer/.test(topic + text))).toEqual([]);
});

test('a viewer sees no secret, however it is encoded and although it has changed', async () => {
  const [secret, later, key] = ['Zq81-tiger-Lily', 'Wv55 otter Pond', 'AAAAB3NzaC1yc2E\nQk9HVVNLRVk0Mg'];
  const pillar = (password: string) => `password: ${password}\nkey: ${JSON.stringify(key)}\npin: 739184`;
  const fleet = await startFleet({
    files: {
      'states/top.sls': 'base: {"*": [app]}',
      'pillar/top.sls': 'base: {"*": [app]}',
      'pillar/app.sls': pillar(secret),
      'states/app.sls': `
{% set password = pillar.password %}
config:
  file.managed:
    - name: @ROOT@/app.conf
    - contents: {{ [password, password | base64_encode, pillar.key, pillar.pin | string] | json }}
"echo {{ password }} {{ password | reverse }}": cmd.run
log-in:
  cmd.run: [name: "echo {{ password | base64_encode }} {{ password | upper }} {{ pillar.pin }}; exit 1", order: 1]
token: {grains.present: [value: "Basic {{ ('me:' ~ password) | base64_encode }}"]}
plain: {grains.present: [value: "{{ password }}"]}
shelf: {grains.present: [value: upper]}
`,
    },
  });
  await fleet.enrol('pi-1');
  const viewer = await addTool(fleet, 'viewer');
  const runner = await addTool(fleet, 'runner', 'functions=cmd.run,pillar.items,grains.items,state.apply');
  await runner.request('state.apply', { tgt: '*' });
  fleet.write('pillar/app.sls', pillar(later));
  await fleet.pinch('*', 'state.apply', '--batch', '1');
  await fleet.pinch('*', 'test.echo', secret);
  await fleet.pinch('-I', `password:${later}`, 'pillar.items');
  await fleet.pinch('*', 'state.apply', 'app', 'pillar={password: Given-on-the-line}');
  await fleet.pinch('*', 'state.apply');
  expect((await viewer.request('fleet.status')).data[0].why).toBe('1 of 6 states failed');

  const shown = await runner.request('cmd.run', { tgt: '*', arg: [`echo hello; cat ${fleet.root}/app.conf`] });
  expect(shown.results['pi-1'].return).toMatch(/^hello\n\*\*\*/);
  for (const fun of ['pillar.items', 'grains.items']) await runner.request(fun, { tgt: '*' });
  await expect.poll(() => viewer.topics.get('pinch/minion/pi-1/grains').grains.shelf, PATIENTLY).toBe('upper');
  expect((await viewer.request('manage.up', { tgt: 'plain:W*', tgt_type: 'grain' })).data).toEqual([]);

  fleet.write('pillar/app.sls', `password: {{ raise('Never-compiled-7') }}`);
  await runner.request('state.apply', { tgt: '*' });
  await viewer.events('run_held');
  expect((await fleet.runJson('fleet.status'))[0].why).toContain('Never-compiled-7');
  await fleet.master.stop('SIGKILL');
  await fleet.master.start();
  const afterwards = await addTool(fleet, 'afterwards');
  const jids = Object.keys(await fleet.runJson('jobs.list_jobs'));
  for (const { name, params } of masterFunctions.values()) {
    if (params.jid) for (const jid of jids) await afterwards.request(name, { kwarg: { jid } });
    await afterwards.request(name, params.id ? { kwarg: { id: 'pi-1' } } : {});
  }

  const base64 = (text: string) => Buffer.from(text).toString('base64').slice(0, 12);
  const forms = [secret, later].flatMap((each) => [
    each.slice(0, 4),
    each.slice(5, 10),
    [...each].reverse().join(''),
    base64(each),
    base64(`me:${each}`),
  ]);
  const pattern = [...forms, ...key.split('\n'), '\\b739184', 'Given-on', 'Never-comp'].join('|');
  const seen = [viewer, runner, afterwards]
    .flatMap(({ messages }) => messages)
    .filter(({ topic }) => !topic.endsWith('/desired'));
  expect(seen.filter(({ text }) => new RegExp(pattern, 'i').test(text.replace(/"signature":".*"/, '')))).toEqual([]);

  expect((await viewer.events('run_failed'))[0]).toMatchObject({ id: 'pi-1', state_id: 'log-in' });
  const { data } = await afterwards.request('jobs.lookup_jid', { arg: [jids[0]] });
  expect(Object.values(data['pi-1'])).toContainEqual(expect.objectContaining({ __id__: 'config', result: true }));
  const operator = await addTool(fleet, 'operator', 'role=operator');
  expect(JSON.stringify(await operator.request('jobs.lookup_jid', { arg: [jids[0]] }))).toContain(secret);
});

test('a rollout halts with one event, and shows no secret to the login that drives it', async () => {
  const fleet = await startFleet({
    files: {
      ...TREE,
      'states/motd.sls': '"@ROOT@/{{ grains.id }}.motd": {file.managed: [contents: "{{ pillar.site }}"]}',
      'pillar/site.sls': "site: {{ raise('Never-compiled-7') if grains.id == 'pi-3' else 'Zq81-tiger' }}",
    },
  });
  await fleet.enrol('pi-1', 'pi-2', 'pi-3');
  const tool = await addTool(fleet, 'release', 'functions=state.apply,publication.promote', 'targets=pi-*');
  const viewer = await addTool(fleet, 'viewer');
  await tool.request('state.apply', { tgt: 'pi-1' });
  const promotion = { arg: [1], tgt: 'pi-*', batch: 1, max_fail: 0 };
  expect(await viewer.request('publication.promote', promotion)).toMatchObject(DENIED);
  const { data, results } = await tool.request('publication.promote', promotion);
  expect(results).toMatchObject({ 'pi-2': { outcome: 'succeeded' }, 'pi-3': { outcome: 'held' } });
  expect((await fleet.run('publication.show', '2')).stdout).toContain('Never-compiled-7');

  for (const fun of ['publication.resume', 'publication.cancel', 'publication.rollback'])
    expect(await viewer.request(fun, { number: 2 })).toMatchObject(DENIED);
  expect((await viewer.request('publication.show', { number: 2 })).data.status).toBe('halted');
  for (const each of [tool, viewer]) {
    expect(await each.events('rollout_halted')).toMatchObject([
      { jid: data.jid, publication: 2, failed: ['pi-3'], reason: '1 failed, and max-fail is 0' },
    ]);
    expect(each.messages.filter(({ text }) => /Never-comp|Zq81-/.test(text))).toEqual([]);
  }
});

test('pillar that is given with a job reaches no device by its own word, nor by a limited login', async () => {
  const fleet = await startFleet({ files: TREE });
  await fleet.enrol('pi-1', 'vault');
  const tool = await addTool(fleet, 'shop', 'role=operator', 'targets=pi-*');
  await fleet.pinch('vault', 'state.apply', 'pillar={code: typed}');
  expect(await tool.request('publication.promote', { arg: [1, 'pi-1'] })).toMatchObject(DENIED);

  fleet.write('pi-1/grains', 'role: db');
  const byRole = { tgt: 'role:db', tgt_type: 'grain', arg: ['motd'] };
  await fleet.pinch('pi-1', 'cmd.run', 'true');
  expect(await tool.request('state.apply', byRole)).toMatchObject({ status: 'ok' });
  const withPillar = { ...byRole, kwarg: { pillar: { code: 'typed' } } };
  expect((await tool.request('state.apply', withPillar)).error).toContain('no accepted device');
  await fleet.run('grains.approve', 'pi-1', 'role');
  expect(await tool.request('state.apply', withPillar)).toMatchObject({ status: 'ok' });
});
