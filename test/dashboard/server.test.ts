import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { addressIn, request, startDashboard } from '../support/dashboard.ts';
import { PATIENTLY } from '../support/fleet.ts';

const files = {
  'pillar/top.sls': "base: {'*': [secret]}",
  'pillar/secret.sls': 'password: correct-horse',
  'states/top.sls': "base: {'*': [app]}",
  'states/app.sls': `
config:
  file.managed:
    - name: {{ opts['root_dir'] }}/app.conf
    - contents: {{ pillar['password'] }}
{% if grains['id'] == 'broken' %}
check:
  test.configurable_test_state:
    - result: False
    - comment: no luck with {{ pillar['password'] }}
{% endif %}`,
};

test('without a login it shows nothing, and other sites cannot use it', async () => {
  const { url, post, addLogin } = await startDashboard();
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/$/);
  expect((await post('api/call', { fun: 'fleet.overview' })).status).toBe(401);
  expect((await post('api/session', { name: '', password: '' })).status).toBe(401);
  expect((await request(`${url}metrics`)).status).toBe(401);
  expect((await request(url, { path: '/../pinch-master.js' })).status).toBe(404);

  const { headers } = await request(url);
  expect(headers['content-security-policy']).toMatch(/default-src 'none'.*frame-ancestors 'none'/);
  expect(headers['content-security-policy']).not.toContain('unsafe');
  for (const host of ['localhost', 'LOCALHOST:80', '[::1]:8880', '[::1]']) {
    expect((await request(url, { headers: { host } })).status).toBe(200);
  }
  expect((await request(url, { headers: { host: 'localhost.example:8880' } })).status).toBe(421);

  const login = await addLogin('ann');
  expect((await post('api/session', login, { 'content-type': 'text/plain' })).status).toBe(415);
  expect((await post('api/session', { ...login, password: 'guess' })).status).toBe(401);
  expect((await post('api/session', { name: 7 })).status).toBe(400);
  expect((await post('api/session', { ...login, name: 'n'.repeat(70_000) })).status).toBe(413);
  const signedIn = await post('api/session', login);
  expect([signedIn.status, signedIn.headers['set-cookie']]).toEqual([200, undefined]);
});

test('a session has the rights of its login, until it signs out or is revoked', async () => {
  const fleet = await startDashboard({ files });
  await fleet.enrol('good', 'broken');
  await fleet.pinch('*', 'state.apply');
  const [operator, viewer, limited] = await Promise.all([
    fleet.session('olga', 'role=operator'),
    fleet.session('vic'),
    fleet.session('lim', 'targets=good'),
  ]);
  const { jid } = await fleet.runJson('device.show', 'broken');
  const seenBy = async (call) =>
    JSON.stringify([
      await call('fleet.overview'),
      await call('device.show', { id: 'broken' }),
      await call('device.result', { id: 'broken', jid }),
    ]);
  expect(await seenBy(operator)).toContain('correct-horse');
  expect(await seenBy(viewer)).toContain('no luck with ***');
  expect(await seenBy(viewer)).not.toContain('correct-horse');

  expect(JSON.parse((await limited('fleet.overview')).text).counts).toMatchObject({ all: 1, converged: 1, failed: 0 });
  const offered = JSON.parse((await request(`${fleet.url}api/session`, { headers: limited.headers })).text).may;
  expect(offered).toEqual(['device.result', 'device.show', 'fleet.overview', 'key.list']);
  expect((await limited('device.result', { id: 'broken', jid })).status).toBe(403);
  expect((await viewer('key.rename', { pairs: [['good', 'better']] })).status).toBe(403);
  expect((await operator('key.delete', { fingerprints: [] })).status).toBe(400);

  await request(`${fleet.url}api/session`, { method: 'DELETE', headers: viewer.headers });
  expect((await viewer('fleet.overview')).status).toBe(401);
  await fleet.run('user.revoke', 'olga');
  await fleet.addLogin('olga', 'role=operator');
  expect((await operator('fleet.overview')).status).toBe(401);
});

test('promtool accepts the metrics, and they follow the fleet', async () => {
  const fleet = await startDashboard({ files });
  const [good] = await fleet.enrol('good', 'broken');
  await fleet.pinch('*', 'state.apply');
  await good.stop();
  await fleet.untilDown('good');
  const scrape = async (...login: [string, ...string[]]) => {
    const { name, password } = await fleet.addLogin(...login);
    return request(`${fleet.url}metrics?devices=true`, { auth: `${name}:${password}` });
  };

  const { text } = await scrape('prometheus');
  const checked = spawnSync('promtool', ['check', 'metrics'], { input: text, encoding: 'utf8' });
  expect(checked).toMatchObject({ status: 0, stderr: '' });
  expect(text.split('\n')).toEqual(
    expect.arrayContaining([
      'pinch_devices{status="converged",presence="away"} 1',
      'pinch_devices{status="failed",presence="online"} 1',
      'pinch_devices{status="held",presence="online"} 0',
      'pinch_runs_total{outcome="failed"} 1',
      'pinch_device_status{id="broken",status="failed"} 1',
    ]),
  );
  expect((await scrape('limited', 'targets=good')).status).toBe(403);
});

test('the health check fails while the store cannot be written', async () => {
  const { url, master } = await startDashboard();
  const health = async () => (await request(`${url}health`)).status;
  expect(await health()).toBe(200);
  execFileSync('prlimit', [`--pid=${master.pid}`, '--fsize=0:']);
  await expect.poll(health, PATIENTLY).toBe(503);
});

test('only a port that was asked for keeps the master from starting', async () => {
  const { master, write } = await startDashboard();
  // On 127.0.0.1, the masters of other tests take and leave the usual port.
  const address = '127.0.0.88';
  write('master/master.d/address.conf', `dashboard_interface: ${address}`);
  const restart = async (config: string) => {
    await master.stop();
    write('master/master.d/test.conf', config);
    return config.includes('dashboard_port') ? (await master.launch().ended).stderr : master.start();
  };
  const [usual, other] = [8880, 0].map((port) => createServer().listen(port, address));
  onTestFinished(() => [usual, other].forEach((server) => void server.close()));
  await Promise.all([usual, other].map((server) => once(server, 'listening')));

  await restart('');
  expect(addressIn(master.stdout)).not.toContain(':8880/');
  expect((await request(`${addressIn(master.stdout)}health`)).text).toBe('ok\n');
  await expect.poll(() => master.log, PATIENTLY).toContain('port 8880 is taken');
  expect(await restart(`dashboard_port: ${other.address().port}`)).toMatch(/dashboard.*already in use/);
  await restart('dashboard: false');
  expect(addressIn(master.stdout)).toBeUndefined();
});

test('off loopback it speaks only TLS, and follows a new authority', async () => {
  const { url, master, run } = await startDashboard({ config: 'dashboard_interface: 0.0.0.0' });
  expect(url).toMatch(/^https:\/\/127\.0\.0\.1:/);
  const ca = readFileSync(`${master.data}/ca.pem`);
  const byAnyName = { headers: { host: 'pinch.example' }, servername: 'localhost' };
  expect((await request(`${url}health`, { ca, ...byAnyName })).text).toBe('ok\n');
  await expect(request(`${url.replace('https', 'http')}health`)).rejects.toThrow();
  await run('master.rotate_key', 'ca=True');
  expect((await request(`${url}health`, { ca: readFileSync(`${master.data}/ca.pem`), ...byAnyName })).text).toBe(
    'ok\n',
  );
});
