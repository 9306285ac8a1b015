import { once } from 'node:events';
import { existsSync, readFileSync, rmSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { scratchDevice } from '../support/scratch-device.ts';

const TREE = {
  'states/top.sls': "base:\n  '*': [mark]",
  'states/mark.sls': "@ROOT@/roles:\n  file.managed:\n    - contents: '{{ grains.get('roles', []) | join }}'",
};

async function deviceWithService() {
  const service = { status: 200, body: 'roles: [kiosk]', asked: [] };
  const server = createServer((request, response) => {
    service.asked.push(request.url);
    response.writeHead(service.status).end(service.body);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  const config = `grains_url: http://127.0.0.1:${server.address().port}/{id}`;
  return { service, device: scratchDevice({ ...TREE, 'etc/minion.d/url.conf': config }) };
}

test('the last good answer of grains_url stays, marked stale, until the service is back', async () => {
  const { service, device } = await deviceWithService();
  await device.call('state.apply');
  expect([readFileSync(`${device.root}/roles`, 'utf8'), service.asked]).toEqual(['kiosk\n', ['/pi-1']]);
  service.status = 503;
  expect(await device.value('grains.item', 'roles', 'stale_grains')).toEqual({
    roles: ['kiosk'],
    stale_grains: ['roles'],
  });
  Object.assign(service, { status: 200, body: '{"roles": ["cam"]}' });
  expect(await device.value('grains.item', 'roles', 'stale_grains')).toEqual({ roles: ['cam'], stale_grains: '' });
});

test.each([
  [500, 'roles: []', 'status 500'],
  [200, '', 'is empty'],
  [200, '<html>Log in: now</html>', 'web page'],
  [200, '[a, b]', 'not a mapping'],
])('without an earlier answer, %i %j runs no state', async (status, body, cause) => {
  const { service, device } = await deviceWithService();
  Object.assign(service, { status, body });
  expect(await device.call('state.apply', 'mark')).toMatchObject({ status: 1, stderr: expect.stringContaining(cause) });
  expect(existsSync(`${device.root}/roles`)).toBe(false);
});

test('an unchanged answer is not written again', async () => {
  const { device } = await deviceWithService();
  const inode = () => statSync(`${device.root}/run/var/cache/pinch/minion/grains.json`).ino;
  await device.call('test.ping');
  const before = inode();
  await device.call('test.ping');
  expect(inode()).toBe(before);
});

test('modules override core grains, the grains file overrides them, and the config wins', async () => {
  const device = scratchDevice({
    'states/_grains/site.py': `import salt.utils.platform
from off import VOLTS
from salt.modules import cmdmod
def _hidden(): raise Exception()
def site(grains):
    print('noise')
    return {'os': 'py', 'a': 'py', 'b': 'py', 'said': __salt__['cmd.run']('echo ' + grains['id']), 'volts': VOLTS}
`,
    'states/_grains/off.py': "VOLTS = 5.0\ndef __virtual__(): return False, 'no'\ndef f(): return {'said': 'off'}",
    'states/_grains/common.js': "exports.f = async (grains) => ({ js: grains.id, sep: require('node:path').sep });",
    'states/_grains/modern.mjs': 'export default () => ({ esm: true });',
    'etc/grains': 'a: file\nb: file',
    'etc/minion.d/grains.conf': 'grains: {b: config}',
  });
  expect(await device.value('saltutil.sync_grains')).toEqual(
    ['common', 'modern', 'off', 'site'].map((n) => `grains.${n}`),
  );
  const { stdout } = await device.call('grains.items', '--out=json');
  expect(JSON.parse(stdout).local).toMatchObject({
    os: 'py',
    a: 'file',
    b: 'config',
    said: 'pi-1',
    js: 'pi-1',
    esm: true,
  });
  expect(stdout).toContain('"volts": 5.0');
  expect(await device.value('saltutil.sync_grains')).toEqual([]);
});

test('a failing module stops the run until it has answered once; a removed one takes its grains along', async () => {
  const module = "def roles():\n    return {'roles': open('@ROOT@/register').read().split()}";
  const device = scratchDevice({ ...TREE, 'states/_grains/roles.py': module });
  expect((await device.call('state.apply')).stderr).toMatch(/_grains\/roles.py failed.*line 2: FileNotFoundError/);
  device.write('register', 'cam');
  await device.call('state.apply');
  rmSync(`${device.root}/register`);
  expect(await device.call('state.apply')).toMatchObject({ status: 0, stderr: expect.stringContaining('stale') });
  expect(readFileSync(`${device.root}/roles`, 'utf8')).toBe('cam\n');
  expect(await device.value('saltutil.sync_grains')).toEqual([expect.stringContaining('FileNotFoundError')]);
  rmSync(`${device.root}/states/_grains/roles.py`);
  await device.call('saltutil.sync_grains');
  expect(await device.value('grains.get', 'roles')).toBe('');
});

test('a module that hangs is ended', async () => {
  const device = scratchDevice({
    ...TREE,
    'states/_grains/spin.js': 'exports.f = () => { for (;;); };',
    'etc/minion.d/time.conf': 'grains_timeout: 0.3',
  });
  expect((await device.call('state.apply')).stderr).toContain('did not finish within 0.3 s');
});

test('pillar sees freshly synced grains, and a dry run keeps none of them', async () => {
  const device = scratchDevice({
    'states/_grains/site.js': "exports.f = () => ({ site: 'barn' });",
    'states/top.sls': "base:\n  '*': [show]",
    'states/show.sls': "in-{{ pillar['where'] }}: test.nop",
    'pillar/top.sls': "base:\n  '*': [site]",
    'pillar/site.sls': "where: {{ grains['site'] }}",
  });
  expect(Object.keys(await device.value('state.apply', 'test=True'))[0]).toContain('in-barn');
  expect(await device.value('grains.get', 'site')).toBe('');
  expect(await device.value('saltutil.sync_grains')).toEqual(['grains.site']);
});

test('stored grains last in the grains file', async () => {
  const device = scratchDevice({ 'etc/grains': 'site: barn' });
  await device.call('grains.setval', 'roles', '[cam]');
  await device.call('grains.delkey', 'site');
  expect(readFileSync(`${device.root}/etc/grains`, 'utf8')).toBe('roles:\n- cam\n');
});
