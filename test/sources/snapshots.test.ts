import { chmodSync, existsSync, mkdirSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { InputUnavailable } from '../../states/errors.ts';
import { folderFiles } from '../../states/files/folders.ts';
import { sha256 } from '../../states/files/hash.ts';
import { ObjectFolder } from '../../states/files/objects.ts';
import { objectsOf, snapshotFiles } from '../../states/files/snapshot.ts';
import { masterSources } from '../support/master-sources.ts';
import { scratchFolder } from '../support/scratch-device.ts';

const TREE = { 'states/top.sls': 'top', 'states/web/init.sls': 'web', 'states/web/files/a': 'a', 'states/db/b': 'b' };

describe('objects', () => {
  test('are private, and a damaged one is absent and can be written again', () => {
    const objects = new ObjectFolder(`${scratchFolder().root}/objects`);
    const hash = objects.write('content');
    objects.sync();
    expect([statSync(objects.dir).mode & 0o777, statSync(objects.path(hash)).mode & 0o777]).toEqual([0o700, 0o600]);
    expect([objects.has(hash), objects.size(hash), objects.hashes()]).toEqual([true, 7, [hash]]);
    writeFileSync(objects.path(hash), '');
    expect([objects.has(hash), objects.hashes()]).toEqual([false, []]);
    expect(String(objects.read(objects.write('content')))).toBe('content');
  });

  test('are named by hashes only, and a file is adopted only under its own', () => {
    const { root, write } = scratchFolder({ secret: 'x', part: 'wrong' });
    const objects = new ObjectFolder(`${root}/objects`);
    objects.remove('../secret');
    expect([objects.has('../secret'), objects.read('../secret'), existsSync(`${root}/secret`)]).toEqual([
      false,
      undefined,
      true,
    ]);
    expect(objects.adopt(`${root}/part`, sha256('right'))).toBe(false);
    write('part', 'right');
    expect(objects.adopt(`${root}/part`, sha256('right'))).toBe(true);
    expect(objects.hashes()).toEqual([sha256('right')]);
  });
});

describe('a snapshot', () => {
  test('answers as its folders do', () => {
    const master = masterSources(
      { ...TREE, 'more/top.sls': 'hidden', 'more/web/extra': 'extra', 'states/.git/config': 'login' },
      { file_roots: { base: ['@ROOT@/states', '@ROOT@/more'] } },
    );
    mkdirSync(`${master.root}/states/empty`);
    chmodSync(`${master.root}/states/db/b`, 0o750);
    master.link('states/alias', 'db/b');
    master.link('states/site', 'web');
    master.link('states/dangling', 'none');
    master.link('states/web/up', '..');
    const live = folderFiles(new Map([['base', [`${master.root}/states`, `${master.root}/more`]]]));
    const { files, text } = master.publish();
    expect(files.list('base')).toEqual(live.list('base'));
    expect(files.list('base', 'db/')).toMatchObject({ files: ['db/b'], folders: [] });
    for (const path of [
      ...live.list('base').files,
      'web',
      'dangling',
      '../pillar/x',
      '/top.sls',
      'web/../top.sls',
      'top.sls/x',
    ]) {
      for (const ask of ['stat', 'hash', 'read']) expect(files[ask]('base', path)).toEqual(live[ask]('base', path));
    }
    expect([text('top.sls'), text('web/extra'), text('.git/config')]).toEqual(['top', 'extra', undefined]);
  });

  test('costs a changed file and the folders above it', () => {
    const master = masterSources(TREE);
    const before = master.publish().states;
    expect(master.publish().states).toBe(before);
    master.write('states/web/files/a', 'A');
    const after = master.publish().states;
    const added = objectsOf(master.stores.states, after, before).map(({ hash }) => hash);
    expect([added.length, added[0], added.at(-1)]).toEqual([5, sha256('A'), after]);
    expect(objectsOf(master.stores.states, after, sha256('unknown'))).toEqual(objectsOf(master.stores.states, after));
  });

  test('is fetched lazily, and a folder in one batch', () => {
    const master = masterSources(TREE);
    const { states } = master.publish();
    const cache = new ObjectFolder(`${master.root}/device`);
    const batches = [];
    const files = snapshotFiles(cache, states, (wanted) => {
      batches.push(wanted.map(({ hash }) => cache.write(master.stores.states.read(hash))));
    });
    files.prefetch(['web', 'absent'].map((path) => ({ saltenv: 'base', path })));
    expect(batches.at(-1)).toEqual([sha256('web'), sha256('a')]);
    const offline = snapshotFiles(cache, states, () => {});
    expect(String(offline.read('base', 'web/files/a'))).toBe('a');
    expect(() => offline.read('base', 'top.sls')).toThrow(InputUnavailable);
  });

  test('of a newer format is refused', () => {
    const { states } = masterSources().stores;
    expect(() => snapshotFiles(states, states.write('{"version":2}')).environments()).toThrow(/format 2/);
  });

  test('sees edits that keep size and time, and survives pruning', async () => {
    const master = masterSources(TREE);
    const big = Buffer.alloc(5 * 2 ** 20, 'image');
    writeFileSync(`${master.root}/states/big`, big);
    utimesSync(`${master.root}/states/top.sls`, 1000, 1000);
    await setTimeout(2600);
    master.publish();
    master.write('states/top.sls', 'TOP');
    utimesSync(`${master.root}/states/top.sls`, 1000, 1000);
    expect(master.publish().text('top.sls')).toBe('TOP');
    for (const hash of master.stores.states.hashes()) master.stores.states.remove(hash);
    const { text, files } = master.publish();
    expect(text('db/b')).toBe('b');
    expect(readFileSync(files.localPath('base', 'big')).equals(big)).toBe(true);
  }, 15_000);

  test('expands globs in file roots and leaves out what is ignored', () => {
    const { files } = masterSources(
      { 'formulas/a/a.sls': '', 'formulas/b/b.sls': '', 'formulas/b/b.swp': '', 'formulas/b/tmp/c': '' },
      { file_roots: { base: ['@ROOT@/formulas/*'] }, file_ignore_glob: ['*.swp'], file_ignore_regex: ['/b/tmp($|/)'] },
    ).publish();
    expect(files.list('base').files).toEqual(['a.sls', 'b.sls']);
  });
});

describe('secrets', () => {
  const files = { ...TREE, 'pillar/wifi.sls': 'psk: hunter2', 'private/shadow': 'hunter2', 'inv/nodes/a.yml': '' };

  test('go only to the pillar store', () => {
    const master = masterSources(files);
    master.publish();
    expect([master.stores.pillar, master.stores.states].map((each) => each.has(sha256('psk: hunter2')))).toEqual([
      true,
      false,
    ]);
  });

  test.each([
    [{ pillar_roots: { base: ['@ROOT@/states/db'] } }, [], /pillar folder .* beneath the file root/],
    [{ inventory: '@ROOT@/inv', file_roots: { base: ['@ROOT@/inv'] } }, [], /inventory folder .* beneath/],
    [{ pillar_roots: { base: ['@ROOT@/via'] } }, ['via', 'states/db'], /beneath the file root/],
    [{}, ['pillar/b.sls', '../states/db/b'], /behind the link .* beneath the file root/],
    [{}, ['states/wifi.sls', '../pillar/wifi.sls'], /reached by the link/],
    [{ fileserver_link_targets: ['@ROOT@'] }, ['states/all', '../pillar'], /reached by the link/],
    [{}, ['states/store', '../store'], /master's folder .* reached by the link/],
    [{}, ['states/etc', '../private'], /outside the file roots.*fileserver_link_targets/],
  ])('stop a publication: %j %j', (config, [link, target], message) => {
    const master = masterSources(files, config);
    if (link) master.link(link, target);
    expect(master.publish).toThrow(message);
  });

  test('behind a link are not stored, unless it leads to a formula or a listed folder', () => {
    const master = masterSources(
      { ...files, 'formula/ntp/init.sls': 'ntp', 'media/logo': 'logo', 'states/.git/config': 'hunter2' },
      { fileserver_link_targets: ['@ROOT@/media'] },
    );
    const links = { shadow: '../private/shadow', config: '.git/config', ntp: '../formula/ntp', logo: '../media/logo' };
    for (const [name, target] of Object.entries(links)) master.link(`states/${name}`, target);
    const { text, files: served } = master.publish();
    expect([text('ntp/init.sls'), text('logo'), master.stores.states.has(sha256('hunter2'))]).toEqual([
      'ntp',
      'logo',
      false,
    ]);
    expect(served.stat('base', 'shadow').link).toBe('../private/shadow');
    expect(() => text('shadow')).toThrow(/outside the published files/);
  });
});
