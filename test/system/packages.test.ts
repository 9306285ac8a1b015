import { beforeAll, describe, expect, test } from 'vitest';
import { offerPackages, REPOSITORY } from './support/apt-repository.ts';
import { useContainer } from './support/container.ts';
import { until } from './support/host.ts';
import { apply, call, changed, converge, STATE_TREE } from './support/states.ts';

const box = useContainer();

/** Hangs while /run/hang exists, so that it can be interrupted. */
const HANGS = '#!/bin/sh\nwhile [ -e /run/hang ]; do touch /run/hanging; sleep 0.1; done\n';

beforeAll(() =>
  offerPackages(box, [
    ...['lib', 'aside', 'locked', 'late', 'extra', 'fn', 'next', 'later', 'g++.x', 'mail'].map((name) => ({ name })),
    { name: 'app', control: 'Depends: lib\nRecommends: extra', files: { 'etc/app.conf': 'one\n' } },
    { name: 'conf', files: { 'etc/conf': 'one\n' } },
    { name: 'conf', version: '2.0', files: { 'etc/conf': 'two\n' } },
    ...['1:1.0-1', '1:1.5-1', '1:2.0-1'].map((version) => ({ name: 'pinned', version })),
    ...['held', 'old', 'stale'].flatMap((name) => [{ name }, { name, version: '2.0' }]),
    { name: 'provider', control: 'Provides: ability' },
    {
      name: 'broken',
      control: 'Depends: aside',
      files: { 'DEBIAN/postinst': '#!/bin/sh\necho no sensor >&2\nexit 1\n' },
    },
    { name: 'cut-configuring', files: { 'DEBIAN/postinst': HANGS } },
    { name: 'cut-unpacking', files: { 'DEBIAN/preinst': HANGS } },
    { name: 'loose', version: '3.1' },
  ]),
);

describe('pkg', () => {
  test('installs, removes and purges, and reports what came along', async () => {
    const [installed] = await converge(box, 'x: {pkg.installed: [pkgs: [app, g++.x], install_recommends: false]}');
    const fresh = { old: '', new: '1.0' };
    expect(installed?.changes).toEqual({ app: fresh, lib: fresh, 'g++.x': fresh });
    const [removed] = await converge(box, 'app: pkg.removed');
    expect(removed?.changes).toEqual({ app: { old: '1.0', new: '' } });
    expect(await box.read('/etc/app.conf')).toBe('one');
    const [purged] = await converge(box, 'app: pkg.purged');
    expect(purged?.changes).toEqual({ installed: {}, removed: { app: { old: '1.0', new: '' } } });
  });

  test('follows versions, patterns and conditions, up and down', async () => {
    const versionAfter = async (version: string) => {
      const [state] = await converge(box, `pinned: {pkg.installed: [version: "${version}"]}`);
      return state.changes.pinned.new;
    };
    expect(await versionAfter('1.5-1')).toBe('1:1.5-1');
    expect(await versionAfter('1.0*')).toBe('1:1.0-1');
    expect(await versionAfter('>1:1.0-1, <1:2')).toBe('1:1.5-1');
    expect(await versionAfter('latest')).toBe('1:2.0-1');
    const [allowed, impossible] = await apply(
      box,
      `a: {pkg.installed: [name: pinned, version: 1.5-1, allow_updates: true]}
b: {pkg.installed: [name: pinned, version: 9]}`,
    );
    expect(allowed).toMatchObject({ result: true, changes: {} });
    expect(impossible).toMatchObject({
      result: false,
      comment: expect.stringContaining('apt offers 1:2.0-1, 1:1.5-1'),
    });
  });

  test('upgrades without asking about a changed config file', async () => {
    await box.sh('apt-get install -y conf=1.0 && echo mine > /etc/conf');
    const [state] = await converge(box, 'conf: pkg.latest');
    expect(state?.changes).toEqual({ conf: { old: '1.0', new: '2.0' } });
    expect(await box.read('/etc/conf')).toBe('mine');
  });

  test('holds keep a package through an upgrade of the system', async () => {
    await box.sh('apt-get install -y old=1.0 stale=1.0');
    await converge(box, 'held: {pkg.installed: [version: "1.0", hold: true]}\nold: pkg.held');
    const [upgrade] = await converge(box, 'all: pkg.uptodate');
    expect(upgrade?.changes).toEqual({ stale: { old: '1.0', new: '2.0' } });
    expect(await apply(box, 'held: pkg.latest')).toMatchObject([{ result: false, changes: {} }]);
    await converge(box, 'held: {pkg.latest: [update_holds: true]}\nold: pkg.unheld');
    expect(await box.sh('apt-mark showhold')).toBe('held');
  });

  test('installs a .deb from the tree', async () => {
    await box.sh(`mv ${REPOSITORY}/loose_3.1.deb ${STATE_TREE}/loose.bin`);
    const [state] = await converge(box, 'x: {pkg.installed: [sources: [loose: salt://loose.bin]]}');
    expect(state?.changes).toEqual({ loose: { old: '', new: '3.1' } });
  });

  test('sees what an earlier command of the same run did', async () => {
    const states = await apply(
      box,
      'a: {pkg.removed: [name: late]}\napt-get install -y late: cmd.run\nb: {pkg.installed: [name: late]}',
    );
    expect(states.map(changed)).toEqual([false, true, false]);
  });

  test('names what is wrong, and takes no name for an option, a removal or a pattern', async () => {
    const states = await apply(
      box,
      ['nowhere', 'lib-', '"--reinstall"', 'ex.ra', 'ability'].map((name) => `${name}: pkg.installed`).join('\n'),
    );
    expect(states.map(({ result, comment }) => `${result} ${comment}`)).toEqual([
      expect.stringMatching(/^false .*Unable to locate package nowhere/s),
      expect.stringMatching(/^false 'lib-' is not a package name/),
      expect.stringMatching(/^false '--reinstall' is not a package name/),
      expect.stringMatching(/^false .*Unable to locate package ex.ra/s),
      expect.stringMatching(/^false ability is only provided by provider/),
    ]);
  });

  test('reports what a failed install changed, and can still remove the culprit', async () => {
    const [failed] = await apply(box, 'broken: pkg.installed');
    expect(failed).toMatchObject({ result: false, changes: { aside: { old: '', new: '1.0' } } });
    expect(failed?.comment).toContain('no sensor');
    const [removed] = await apply(box, 'broken: pkg.purged');
    expect(removed).toMatchObject({ result: true, comment: expect.stringContaining('could not be repaired') });
    expect(await box.sh('dpkg --audit')).toBe('');
  });

  test('waits for another apt to finish, and does not take it for an interrupted one', async () => {
    await box.sh('touch /run/hang; systemd-run --unit=other apt-get install -y cut-configuring');
    await until('the other apt', async () => (await box.attempt('test -e /run/hanging')).status === 0);
    await box.sh("systemd-run sh -c 'sleep 3; rm /run/hang'");
    const [state] = await apply(box, 'locked: pkg.installed');
    expect(state).toMatchObject({ result: true, changes: { locked: { new: '1.0' } } });
    expect(state?.comment).not.toContain('interrupted');
  });

  test.each([
    ['cut-configuring', 'next'],
    ['cut-unpacking', 'later'],
  ])('repairs dpkg after the power went with %s, and says so', async (victim, wanted) => {
    await box.sh(
      `dpkg --purge ${victim}; rm -f /run/hanging; touch /run/hang; systemd-run apt-get install -y ${victim}`,
    );
    await until('dpkg to be at work', async () => (await box.attempt('test -e /run/hanging')).status === 0);
    await box.cutPower();
    const [state] = await converge(box, `${wanted}: pkg.installed`);
    expect(state?.comment).toContain('An interrupted dpkg run was repaired');
    expect(await box.sh('dpkg --audit')).toBe('');
    expect(await call(box, 'pkg.version', victim)).toBe('1.0');
  });

  test('has functions for the command line', async () => {
    expect(await call(box, 'pkg.latest_version', 'fn', 'bash')).toEqual({ fn: '1.0', bash: '' });
    expect(await call(box, 'pkg.install', 'fn')).toEqual({ fn: { old: '', new: '1.0' } });
    expect(await call(box, 'pkg.list_pkgs')).toMatchObject({ fn: '1.0' });
    expect(await call(box, 'pkg.remove', 'fn')).toEqual({ fn: { old: '1.0', new: '' } });
    expect(await call(box, 'pkg.version', 'fn')).toBe('');
    await box.sh('apt-get install -y --allow-downgrades old=1.0');
    expect(await call(box, 'pkg.list_upgrades')).toEqual({ old: '2.0' });
    expect(await call(box, 'pkg.upgrade')).toEqual({ old: { old: '1.0', new: '2.0' } });
    expect(Object.keys((await call(box, 'pkg.refresh_db')) as object)).toContain(`file:${REPOSITORY} ./ Release`);
  });
});

test('debconf answers are set, and a password stays out of the result', async () => {
  const [state] = await converge(
    box,
    `mail:
  debconf.set:
    - data:
        mail/relay: {type: string, value: smtp example}
        mail/tls: {type: boolean, value: true}
        mail/secret: {type: password, value: hunter2}`,
  );
  expect(state?.changes).toEqual({
    'mail/relay': 'smtp example',
    'mail/tls': 'true',
    'mail/secret': '(password hidden)',
  });
  await box.write(
    `${STATE_TREE}/answers`,
    '# mail\r\nmail mail/relay string {{ 1 + 1 }}\r\nmail mail/empty string\r\n',
  );
  await converge(box, 'x: {debconf.set_file: [source: salt://answers, template: jinja]}');
  expect(await box.sh('debconf-show mail')).toContain('mail/relay: 2');
  await box.write(`${STATE_TREE}/answers`, 'mail mail/relay string hub');
  await converge(box, 'mail: {pkg.installed: [debconf: salt://answers]}');
  expect(await box.sh('debconf-show mail')).toContain('mail/relay: hub');
});

test('alternatives are installed, chosen, left to priority and removed', async () => {
  const install = (path: string, priority: number) =>
    `${path}: {alternatives.install: [name: viewer, link: /usr/bin/viewer, path: ${path}, priority: ${priority}]}`;
  await converge(box, `${install('/bin/cat', 10)}\n${install('/bin/more', 20)}`);
  await converge(box, 'viewer: {alternatives.set: [path: /bin/cat]}');
  expect(await call(box, 'alternatives.show_current', 'viewer')).toBe('/bin/cat');
  await converge(box, 'viewer: alternatives.auto');
  expect(await box.sh('readlink /etc/alternatives/viewer')).toBe('/bin/more');
  await converge(box, 'viewer: {alternatives.remove: [path: /bin/more]}');
  expect(await box.sh('readlink /etc/alternatives/viewer')).toBe('/bin/cat');
});
