import { execSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { PATIENTLY, startFleet } from '../support/fleet.ts';
import { scratchFolder } from '../support/scratch-device.ts';

const BY_ROLE = {
  'states/top.sls': "base: {'*': [note]}",
  'states/note.sls': `
@ROOT@/note-{{ grains.id }}:
  file.managed:
    - contents: {{ grains.get('role', 'none') }} {{ pillar.get('secret', 'nothing') }}`,
  'pillar/top.sls': "base: {'role:db': [{match: grain}, db]}",
  'pillar/db.sls': 'secret: hunter2',
};

async function service(answer: (path: string) => [number, string]) {
  const server = createServer((request, response) => {
    const [status, body] = answer(request.url);
    response.writeHead(status, { connection: 'close' }).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

test('a grain that a device gives itself brings no pillar until it is approved, and then the run follows', async () => {
  const fleet = await startFleet({ files: BY_ROLE });
  await fleet.enrol('pi-1', 'pi-2');
  fleet.write('pi-1/grains', 'role: db');

  const run = await fleet.pinch('*', 'state.apply');
  expect(run).toMatchObject({ status: 1, stdout: expect.stringContaining('grains.approve pi-1 role') });
  expect([fleet.read('note-pi-1'), fleet.read('note-pi-2')]).toEqual([undefined, 'none nothing\n']);
  expect(fleet.read('pi-1/var/lib/pinch/minion/publication.json')).not.toContain('hunter2');
  const withPillar = await fleet.pinch('-G', 'role:db', 'state.apply', 'note', 'pillar={secret: typed}');
  expect(withPillar.stderr).toContain('approved grains only');

  await fleet.run('grains.approve', 'pi-*', 'role');
  await fleet.untilFile('note-pi-1', 'db hunter2\n');
});

test('grains that an operator sets or grants are approved', async () => {
  const fleet = await startFleet({ files: BY_ROLE });
  const [, away] = await fleet.enrol('pi-1', 'pi-2');
  await away.stop();
  await fleet.pinch('pi-1', 'grains.setval', 'role', 'db');
  await fleet.run('grains.grant', 'pi-2', 'role', 'db');
  await fleet.pinch('-G', 'role:db', 'state.apply');
  away.launch();
  await fleet.untilFile('note-pi-1', 'db hunter2\n');
  await fleet.untilFile('note-pi-2', 'db hunter2\n');
});

test('grains that the master fetches are approved, outlast the service, and are never silently empty', async () => {
  let isUp = true;
  const url = await service((path) => (isUp && path === '/pi-1' ? [200, 'role: db'] : [503, '']));
  const fleet = await startFleet({ files: BY_ROLE, config: `auto_accept: true\ngrains_url: ${url}/{id}` });
  await fleet.enrol('pi-1', 'pi-2');

  const results = await fleet.pinchJson('*', 'state.apply');
  expect(results['pi-2']).toContain('status 503');
  expect([fleet.read('note-pi-1'), fleet.read('note-pi-2')]).toEqual(['db hunter2\n', undefined]);

  isUp = false;
  expect((await fleet.pinch('pi-1', 'state.apply')).status).toBe(0);
  expect(await fleet.pinchJson('pi-1', 'grains.item', 'role', 'stale_grains')).toEqual({
    'pi-1': { role: 'db', stale_grains: ['role'] },
  });
});

test('what a device sends to the mine outlasts updates, until it is deleted', async () => {
  const fleet = await startFleet({ files: BY_ROLE });
  await fleet.enrol('pi-1');
  await fleet.pinch('pi-1', 'mine.send', 'greeting', 'hi', 'mine_function=test.echo');
  await fleet.pinch('pi-1', 'mine.update');
  expect(await fleet.pinchJson('pi-1', 'mine.get', '*', 'greeting')).toEqual({ 'pi-1': { 'pi-1': 'hi' } });
  expect((await fleet.pinch('pi-1', 'mine.send', 'test.arg', 'allow_tgt=db')).stdout).toContain("'allow_tgt' is not");
  await fleet.pinch('pi-1', 'mine.delete', 'greeting');
  expect(await fleet.pinchJson('pi-1', 'mine.get', '*', 'greeting')).toEqual({ 'pi-1': {} });
});

test('a pillar error stops that device and no other', async () => {
  const fleet = await startFleet({
    files: { ...BY_ROLE, 'pillar/top.sls': 'base: {pi-1: [broken]}', 'pillar/broken.sls': 'a: 1\nb: {{ oops }}' },
  });
  await fleet.enrol('pi-1', 'pi-2');
  expect((await fleet.pinchJson('*', 'state.apply'))['pi-1']).toContain('broken.sls:2');
  expect([fleet.read('note-pi-1'), fleet.read('note-pi-2')]).toEqual([undefined, 'none nothing\n']);
  expect(await fleet.pinchJson('pi-1', 'cmd.run', 'echo reachable')).toEqual({ 'pi-1': 'reachable' });
});

test('every matcher works for a device that is away', async () => {
  const fleet = await startFleet({ files: BY_ROLE, config: 'auto_accept: true\nnodegroups: {stores: G@role:db}' });
  const away = fleet.minion('db-1', 'grains: {role: db}');
  away.launch();
  await fleet.enrol('web-1');
  await fleet.untilUp('db-1');
  await away.stop();

  const targets = [
    ['db-*'],
    ['-E', 'db-\\d'],
    ['-L', 'db-1,nobody'],
    ['-G', 'role:d*'],
    ['-P', 'role:^d.$'],
    ['-I', 'secret:hunter*'],
    ['-J', 'secret:hunter\\d'],
    ['-N', 'stores'],
    ['-C', 'S@127.0.0.0/8 and not web-*'],
  ];
  for (const target of targets) {
    const { stdout } = await fleet.pinch(...target, '--preview-target', '--out=json');
    expect([target, JSON.parse(stdout)]).toEqual([target, ['db-1']]);
  }
  expect(await fleet.pinch('-C', 'db-1 and (', 'test.ping')).toMatchObject({ status: 1, stdout: '' });
  expect(await fleet.runJson('pillar.explain', 'db-1', 'secret')).toMatchObject({ source: 'pillar base: db.sls' });
});

test('a pin covers states and git pillar, survives later highstates, and each result names its commit', async () => {
  const { root, write } = scratchFolder({
    'states/top.sls': "base: {'*': [note]}",
    'pillar/top.sls': "{{ saltenv }}: {'*': [data]}",
  });
  const git = (line: string) =>
    execSync(`git -c user.name=t -c user.email=t@example.org ${line}`, { cwd: root }).toString().trim();
  const commit = (word: string) => {
    write('states/note.sls', `{{ opts.root_dir }}/note: {file.managed: [{contents: '${word} {{ pillar.word }}'}]}`);
    write('pillar/data.sls', `word: ${word}`);
    git('add -A');
    git(`commit -qm ${word}`);
    return git('rev-parse HEAD');
  };
  git('init -q -b master');
  commit('stable');
  git('switch -qc next');
  commit('next');
  const fleet = await startFleet({
    config: `auto_accept: true
gitfs_remotes: [file://${root}]
gitfs_root: states
ext_pillar: [{git: [{__env__ file://${root}: [{root: pillar}]}]}]`,
  });
  await fleet.enrol('pi-1', 'pi-2');

  expect((await fleet.run('env.pin', 'pi-2', 'nxet')).stderr).toContain("did you mean 'next'");
  await fleet.run('env.pin', 'pi-2', 'next');
  await fleet.pinch('*', 'state.apply');
  expect([fleet.read('pi-1/note'), fleet.read('pi-2/note')]).toEqual(['stable stable\n', 'next next\n']);

  const newer = commit('newer');
  await fleet.pinch('*', 'state.apply');
  expect([fleet.read('pi-1/note'), fleet.read('pi-2/note')]).toEqual(['stable stable\n', 'newer newer\n']);
  await expect
    .poll(async () => JSON.stringify(await fleet.runJson('fleet.status')), PATIENTLY)
    .toContain(newer.slice(0, 7));

  execSync('mv .git gone', { cwd: root });
  expect(await fleet.pinch('*', 'state.apply')).toMatchObject({ status: 1, stderr: expect.stringContaining(root) });
});

test('a grains_url whose every answer differs is not asked in a loop, and the device converges', async () => {
  let asked = 0;
  const url = await service(() => [200, `role: db\nanswer: ${++asked}`]);
  const fleet = await startFleet({ files: BY_ROLE, config: `auto_accept: true\ngrains_url: ${url}/{id}` });
  await fleet.enrol('pi-1');
  expect((await fleet.pinch('*', 'state.apply', '-t', '30')).status).toBe(0);
  expect(fleet.read('note-pi-1')).toBe('db hunter2\n');
  expect(asked).toBeLessThan(6);
});

test('a device without pillar fails what reads it, and runs the rest', async () => {
  const fleet = await startFleet({ files: BY_ROLE });
  const [minion] = await fleet.enrol('pi-1');
  for (const call of [
    ['config.get', 'secret', 'default'],
    ['cmd.run', "echo {{ pillar.get('secret', 'default') }}", 'template=jinja'],
    ['match.pillar', 'secret:*'],
  ]) {
    expect(await minion.call(...call)).toMatchObject({ status: 1, stdout: expect.stringContaining('no publication') });
  }
  expect(await minion.callJson('cmd.run', 'echo {{ grains.id }}', 'template=jinja')).toEqual({ local: 'pi-1' });
  expect((await minion.call('schedule.list')).status).toBe(0);
});
