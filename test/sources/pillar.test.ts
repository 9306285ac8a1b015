import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { approvedGrains } from '../../master/devices/grains.ts';
import { toPlain, unpackDict } from '../../states/values/pack.ts';
import { masterSources } from '../support/master-sources.ts';

function site(text: string, others = {}, config = {}) {
  return masterSources({ 'pillar/top.sls': "base: {'*': [site]}", 'pillar/site.sls': text, ...others }, config);
}

describe('grains', () => {
  test.each([
    "{{ grains['role'] }}",
    "{{ grains.get('role') }}",
    "{{ 'role' in grains }}",
    "{{ salt['grains.get']('role:x') }}",
    "{{ salt['config.get']('role') }}",
    "{{ salt['grains.filter_by']({'web': 1}, grain='role') }}",
    "{{ salt['match.grain']('role:web') }}",
    '{{ grains | json }}',
    '{% for key in grains %}x{% endfor %}',
  ])('that %s reads hold the device until they are approved', (read) => {
    const { compile } = site(`value: ${read}`).publish();
    const approved = { role: 'web' };
    expect(compile('pi-1', { approved }).status).toBe('ready');
    expect(compile('pi-2', { approved, reported: {} }).status).toBe('ready');
    for (const facts of [{ approved, reported: { role: 'db' } }, { reported: approved }]) {
      expect(compile('pi-3', facts).reason).toMatch(/'role'.*grains\.approve pi-3 role.*trusted_grains/);
    }
  });

  test('that are missing hold the device for that grain alone', () => {
    const { compile } = site("value: {{ grains['mast'] }}").publish();
    expect(compile('pi-1', { reported: { mast: 1, ipv4: [] } }).reason).toMatch(/reads the grain 'mast', and/);
    expect(compile('pi-2', { reported: { ipv4: [] } }).reason).toMatch(/site.sls:1: the dict has no key/);
  });

  test('count in targets, and only when they are read', () => {
    const top = "base:\n  'pi-* and G@role:db': [site]";
    const { compile } = site('{% if grains %}psk: 1{% endif %}', { 'pillar/top.sls': top }).publish();
    const approved = { role: 'db' };
    expect(compile('pi-1', { reported: approved }).status).toBe('held');
    expect(compile('pi-1', { approved, reported: { ...approved, id: 'old', uptime: 5 } }).pillar).toEqual({ psk: 1 });
  });
});

test('a top file that asks which states exist is explained on the master', () => {
  const top = "base: {'*': [{% for r in ['cam', 'gone'] if salt['state.sls_exists'](r) %}{{ r }}, {% endfor %}]}";
  const { compiler } = site('', { 'states/top.sls': top, 'states/cam.sls': '' }).publish();
  const assigned = compiler.explainTop({ id: 'pi-1', approved: new Map(), reported: new Map() });
  expect(assigned.map(({ sls }) => sls)).toEqual(['cam']);
});

describe('results are reused', () => {
  test('only for the same answers', () => {
    const text = "v: {{ grains.rack if grains.role == 'db' else opts.id if grains.role == 'id' else 'none' }}";
    const { compile } = site(text).publish();
    const devices = [
      ['db', 1],
      ['web', 1],
      ['db', 2],
      ['id', 1],
      ['id', 1],
      ['db', 1],
      ['web', 2],
    ];
    const values = devices.map(([role, rack], n) => compile(`pi-${n}`, { approved: { role, rack } }).pillar.v);
    expect(values).toEqual([1, 'none', 2, 'pi-3', 'pi-4', 1, 'none']);
  });

  test.each(['{{ range(100000) | random }}', "{{ salt['ran' ~ 'dom.get_str'](30) | json }}", "{% include 'dice' %}"])(
    'never for %s',
    (value) => {
      const { compile } = site(`v: ${value}`, { 'pillar/dice': '{{ range(100000) | random }}' }).publish();
      expect(new Set(['a', 'b', 'c'].map((id) => compile(id).pillar.v)).size).toBeGreaterThan(1);
    },
  );

  test("without one device's changes reaching the next", () => {
    const { compile } = site('{% do opts.tags.append(grains.id) %}v: {{ opts.tags }}', {}, { tags: [] }).publish();
    expect(['a', 'b'].map((id) => compile(id).pillar.v)).toEqual([['a'], ['b']]);
  });
});

describe('an error', () => {
  test('holds only the devices that use the file', () => {
    const top = "base:\n  'pi-2': [site]\n  'pi-3': [absent]";
    const { compile } = site('a: 1\nb: {{ nothing }}', { 'pillar/top.sls': top }).publish();
    expect(compile('pi-1')).toMatchObject({ status: 'ready', pillar: {} });
    expect(compile('pi-2').reason).toMatch(/site\.sls:2: 'nothing' is undefined/);
    expect(compile('pi-3').reason).toMatch(/top\.sls:3: .*'absent'/);
    expect(compile('pi-1', { pillarenv: 'dev' }).reason).toMatch(/no pillar environment 'dev'/);
  });

  test.each([
    'psk: hunter2: x',
    'psk: *hunter2',
    'psk: !hunter2 x',
    "psk: {{ 'hunter2' hunter2 }}",
    "psk: {{ {'a': 1}['hunter2'] }}",
    "psk: {{ {'hunter2': 1}.hunter3 }}",
    "psk: {{ 'hunter2' + 1 }}",
    "psk: {{ '{hunter2}'.format() }}",
    "psk: {{ 'a: hunter2: b' | load_yaml }}",
    "psk: {{ salt['grains.filter_by']('hunter2') }}",
    "psk: {{ 'x' | regex_replace('(hunter2', '') }}",
  ])('in %s names the place and no value', (line) => {
    const { reason } = site(`ssid: hunter2\n${line}\n`).publish().compile();
    expect(reason).toMatch(/site\.sls:2/);
    expect(reason).not.toMatch(/hunter/);
  });
});

test.each(["salt['cmd.run']('cat @ROOT@/private')", "salt['file.read']('@ROOT@/private')"])(
  'pillar may ask the master itself with %s, afresh for each device',
  (call) => {
    const master = site(`v: {{ ${call} }}`, { private: 'one' });
    const publication = master.publish();
    expect(publication.compile().pillar).toEqual({ v: 'one' });
    writeFileSync(`${master.root}/private`, 'two');
    expect(publication.compile().pillar).toEqual({ v: 'two' });
  },
);

test.each(["salt['file.write']('@ROOT@/ran', 'x')", "salt['slsutil.renderer'](string='a: 1')"])(
  'the master refuses %s',
  (call) => {
    const master = site(`v: {{ ${call} }}`, { private: 'a: 1' });
    expect(master.publish().compile().reason).toMatch(/not available on the master/);
    expect(existsSync(`${master.root}/ran`)).toBe(false);
  },
);

test('a pillar folder that has gone stops the publication', () => {
  const master = site('psk: 1');
  master.publish();
  rmSync(`${master.root}/pillar`, { recursive: true });
  expect(master.publish).toThrow(/has gone/);
  expect(masterSources().publish().compile().pillar).toEqual({});
});

test('a device cannot write YAML into pillar through its pillarenv or a trusted grain', () => {
  const attack = 'x\ninclude: [other]';
  const files = { 'pillar/other.sls': 'psk: 1' };
  const { compile } = site('os: {{ grains.os }}', files, { pillar_roots: { __env__: ['@ROOT@/pillar'] } }).publish();
  expect(compile('pi-1', { pillarenv: attack }).reason).toMatch(/not a name/);
  const reported = { os: attack, model: '4B' };
  const approved = toPlain(
    approvedGrains('pi-1', { approved: '{}', granted: '{}', fetched: null }, unpackDict(reported), ['*']),
  );
  expect(approved).toEqual({ id: 'pi-1', model: '4B' });
  expect(compile('pi-1', { approved, reported }).reason).toMatch(/grain 'os'/);
});

test('pillar roots can follow the environment', () => {
  const files = { 'dev/top.sls': "dev: {'*': [site]}", 'dev/site.sls': 'from: dev' };
  const config = { pillar_roots: { __env__: ['@ROOT@/__env__'] }, file_roots: { dev: [], qa: [] } };
  const { compile } = masterSources(files, config).publish();
  expect(compile('pi-1', { saltenv: 'dev' }).pillar).toEqual({ from: 'dev' });
  expect(compile('pi-1', { saltenv: 'qa' }).status).toBe('held');
});

test('gpg secrets are decrypted in pillar files and below decrypt_pillar', () => {
  const config = { gpg_keydir: '@ROOT@/keys', inventory: '@ROOT@/inv', decrypt_pillar: ['vault'] };
  const master = site('', {}, config);
  const home = ['--homedir', `${master.root}/keys`];
  mkdirSync(home[1], { mode: 0o700 });
  onTestFinished(() => void execFileSync('gpgconf', [...home, '--kill', 'all']));
  const gpg = (args, input = '') => execFileSync('gpg', [...home, '--batch', ...args], { input, stdio: 'pipe' });
  gpg(['--passphrase', '', '--quick-generate-key', 'fleet', 'future-default']);
  const secret = JSON.stringify(String(gpg(['--armor', '--encrypt', '-r', 'fleet'], 'hunter2')));
  master.write('pillar/site.sls', `#!yaml|gpg\npsk: ${secret}`);
  master.write('inv/nodes/pi-1.yml', `parameters: {vault: {key: ${secret}}}`);
  expect(master.publish().compile().pillar).toMatchObject({ psk: 'hunter2', vault: { key: 'hunter2' } });
}, 20_000);

test('explain names the winner and what it overrode', () => {
  const master = site(
    'include: [{defaults: {key: mqtt}}]\nmqtt: {port: 2}',
    {
      'pillar/defaults.sls': 'port: 1\nhost: hub',
      'inv/classes/tls.yml': 'parameters:\n  mqtt: {port: 3}',
      'inv/nodes/pi-1.yml': "classes: [tls]\nparameters:\n  n: 4\n  mqtt: {port: '${n}'}",
    },
    { inventory: '@ROOT@/inv' },
  );
  const { explain } = master.publish();
  expect(explain('mqtt:port')).toEqual({
    key: 'mqtt:port',
    value: 4,
    source: `${master.root}/inv/nodes/pi-1.yml:4`,
    overrides: [
      { source: `${master.root}/inv/classes/tls.yml:2`, value: 3 },
      { source: 'pillar base: site.sls', value: 2 },
      { source: 'pillar base: defaults.sls', value: 1 },
    ],
  });
  expect(explain('mqtt:host')).toMatchObject({ source: 'pillar base: defaults.sls', overrides: [] });
  expect(explain('mqtt:user')).toEqual({ key: 'mqtt:user', defined: false });
});
