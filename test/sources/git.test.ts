import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { Worker } from 'node:worker_threads';
import { describe, expect, onTestFinished, test } from 'vitest';
import { masterSources } from '../support/master-sources.ts';

const REPO = 'file://@ROOT@/repo';
const TOP = "base: {'*': [site]}";

describe('git environments', () => {
  test('are the default branch as base, and other branches and tags by name', () => {
    const master = masterSources({ 'states/a': 'roots' }, { gitfs_remotes: [REPO] });
    const first = master.commit('trunk', { a: 'git', b: 'one' });
    master.git('tag', '-am', 'release', 'v1');
    const second = master.commit('ring/1', { b: 'two' });
    master.git('checkout', '-q', 'trunk');
    const { commits, text, files, compile } = master.publish();
    expect(commits).toEqual({ base: first, 'ring/1': second, v1: first });
    expect([text('a'), text('b'), text('b', 'ring/1'), files.commit('base')]).toEqual(['roots', 'one', 'two', first]);
    expect(compile('pi-1', { pin: 'trunk' }).saltenv).toBe('base');
  });

  test('follow the options of a remote', () => {
    const saltenv = [{ stable: [{ ref: 'master' }, { root: 'old' }] }];
    const options = [{ root: 'salt/' }, { mountpoint: 'salt://x/y' }, { saltenv }, { saltenv_blacklist: ['wip-\\d+'] }];
    const master = masterSources({}, { gitfs_remotes: [{ [REPO]: options }] });
    master.commit('master', { 'salt/a': 'new', 'old/a': 'old' });
    master.git('branch', 'wip-1');
    const { text, files } = master.publish();
    expect([files.environments(), text('x/y/a'), text('x/y/a', 'stable')]).toEqual([['base', 'stable'], 'new', 'old']);
    expect(masterSources({}, { gitfs_remotes: [{ [REPO]: [{ rot: 'x' }] }] }).publish).toThrow(/'rot' .*'root'/);
  });

  test('follow links within the repository only', () => {
    const master = masterSources({}, { gitfs_remotes: [REPO], gitfs_root: 'salt' });
    const links = {
      'salt/f': '../vendor/f',
      'salt/b': 'a',
      'salt/out': '../../x',
      'salt/up': '..',
      'salt/self': 'self',
    };
    master.commit('master', { 'salt/a': 'a', 'vendor/f/init.sls': 'one' }, links);
    master.commit('next', { 'vendor/f/init.sls': 'two' });
    const { text, files } = master.publish();
    expect([text('b'), text('f/init.sls'), text('f/init.sls', 'next')]).toEqual(['a', 'one', 'two']);
    expect(files.list('base').folders).toEqual(['f']);
    expect([text('out'), files.list('base').links.get('out')]).toEqual([undefined, '../../x']);
  });

  test('recover from pruned objects and a lock left in the mirror', () => {
    const master = masterSources({}, { gitfs_remotes: [REPO] });
    master.commit('master', { 'd/a': 'one', big: 'x'.repeat(17 * 2 ** 20) });
    master.publish();
    for (const hash of master.stores.states.hashes()) master.stores.states.remove(hash);
    expect(master.publish().text('big').length).toBe(17 * 2 ** 20);
    const mirrors = `${master.stores.workDir}/git`;
    writeFileSync(`${mirrors}/${readdirSync(mirrors).sort()[0]}/refs/heads/master.lock`, '');
    master.commit('master', { 'd/a': 'two' });
    expect(master.publish().text('d/a')).toBe('two');
  });

  test('hold a device whose branch was deleted, and no other', () => {
    const master = masterSources(
      { 'inv/nodes/pi-1.yml': '', 'inv/nodes/pi-2.yml': 'environment: canary' },
      { gitfs_remotes: [REPO], inventory: '@ROOT@/inv' },
    );
    master.commit('master', { a: '' });
    master.git('branch', 'canary');
    expect(master.publish().compile('pi-1', { pin: 'canary' })).toMatchObject({ status: 'ready', saltenv: 'canary' });
    master.git('branch', '-D', 'canary');
    const { compile } = master.publish();
    expect(compile('pi-1', { pin: 'canary' }).reason).toMatch(/pin .*'canary'.*deleted/);
    expect(compile('pi-1', { saltenv: 'canary' }).reason).toMatch(/saltenv.*'canary'/);
    expect(compile('pi-2').reason).toMatch(/node file.*'canary'/);
    expect(compile('pi-1').status).toBe('ready');
  });
});

describe('git pillar', () => {
  test('follows a pin where the branch exists', () => {
    const master = masterSources(
      {},
      {
        file_roots: { base: [], dev: [] },
        gitfs_remotes: [REPO],
        gitfs_root: 'salt',
        ext_pillar: [{ git: [{ [`master ${REPO}`]: [{ root: 'pillar' }] }] }],
      },
    );
    master.commit('main', { 'pillar/top.sls': TOP, 'pillar/site.sls': 'from: main' });
    master.commit('canary', { 'pillar/site.sls': 'from: canary' });
    master.git('checkout', '-q', 'main');
    const { compile } = master.publish();
    const from = (facts) => compile('pi-1', facts).pillar.from;
    expect([{}, { pin: 'canary' }, { pin: 'dev' }, { saltenv: 'canary' }].map(from)).toEqual([
      'main',
      'canary',
      'main',
      'main',
    ]);
  });

  test('with __env__ follows the environment, and is never empty for a missing branch', () => {
    const master = masterSources({}, { ext_pillar: [{ git: [`__env__ ${REPO}`] }] });
    master.commit('master', { 'top.sls': "{{ saltenv }}: {'*': [site]}", 'site.sls': 'from: master' });
    master.commit('dev', { 'site.sls': 'from: dev' });
    const { compile } = master.publish();
    expect([compile().pillar, compile('pi-1', { pillarenv: 'dev' }).pillar]).toEqual([
      { from: 'master' },
      { from: 'dev' },
    ]);
    expect(compile('pi-1', { pillarenv: 'gone' }).reason).toMatch(/no branch or tag 'gone'/);
  });

  test.each([
    [{ ext_pillar: [{ git: [{ 'master @ROOT@/repo/': [{ root: 'pillar' }] }] }] }, /is among the state files/],
    [{ ext_pillar: [{ git: [`master ${REPO}`] }] }, /is among the state files/],
    [{ pillar_roots: { base: ['@ROOT@/repo/pillar'] } }, /is among the state files/],
    [
      { gitfs_root: 'salt', git_pillar_root: 'pillar', ext_pillar: [{ git: [`master ${REPO}`] }] },
      /by the link salt\/x/,
    ],
    [{ ext_pillar: [{ git: [`gone ${REPO}`] }] }, /no branch or tag 'gone'/],
    [{ gitfs_base: 'gone' }, /no branch 'gone'/],
  ])('stops a publication that would leak or lack it: %j', (config, message) => {
    const master = masterSources({}, { gitfs_remotes: [REPO], ...config });
    master.commit('master', { 'pillar/site.sls': 'psk: 1', 'salt/a': '' }, { 'salt/x': '../pillar/site.sls' });
    expect(master.publish).toThrow(message);
  });
});

describe('a remote over HTTP', () => {
  // In a thread, because a publication blocks this one. It serves git's dumb protocol behind a login.
  const SERVER = `
    const { workerData: folder, parentPort } = require('node:worker_threads');
    const server = require('node:http').createServer(({ url, headers }, response) => {
      if (url.startsWith('/silent')) return;
      if (headers.authorization !== 'Basic ' + btoa('pi:hunter@2')) {
        return response.writeHead(401, { 'WWW-Authenticate': 'Basic realm="git"' }).end();
      }
      require('node:fs').readFile(folder + url.split('?')[0], (error, body) => response.writeHead(error ? 404 : 200).end(body));
    }).listen(0, '127.0.0.1', () => parentPort.postMessage(server.address().port));`;

  async function serve() {
    const origin = masterSources();
    origin.commit('master', { a: 'served' });
    origin.git('update-server-info');
    const worker = new Worker(SERVER, { eval: true, workerData: `${origin.root}/repo` });
    onTestFinished(() => worker.terminate());
    const [port] = await once(worker, 'message');
    return `127.0.0.1:${port}`;
  }

  test('takes a login from its address, and keeps it out of messages and files', async () => {
    const host = await serve();
    const master = masterSources({}, { gitfs_remotes: [`http://pi:hunter%402@${host}/.git`] });
    expect(master.publish().text('a')).toBe('served');
    expect(() => execFileSync('grep', ['-r', 'hunter', master.root])).toThrow();
    const refused = masterSources({}, { gitfs_remotes: [`http://pi:hunter3@${host}/.git`] });
    expect(refused.publish).toThrow(/^cannot fetch the git remote http:\/\/127(?!.*hunter).*Authentication failed/);
  });

  test('never prompts, and has a time limit', async () => {
    const host = await serve();
    expect(masterSources({}, { gitfs_remotes: [`http://${host}/.git`] }).publish).toThrow(/prompts disabled/);
    expect(masterSources({}, { gitfs_remotes: [`http://${host}/silent`], git_timeout: 0.5 }).publish).toThrow(
      /git_timeout/,
    );
  });
});

test('a remote that has gone fails the publication, although its mirror is there', () => {
  const master = masterSources({}, { gitfs_remotes: [REPO] });
  master.commit('master', { a: '' });
  master.publish();
  rmSync(`${master.root}/repo`, { recursive: true });
  expect(master.publish).toThrow(/cannot fetch the git remote file:/);
});
