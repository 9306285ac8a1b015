// Names that would lead out of their folder if they were taken as paths.
import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { startFleet } from '../support/fleet.ts';
import { masterSources } from '../support/master-sources.ts';
import { rawDevice, ready } from '../support/raw-device.ts';
import { stateTree } from '../support/state-tree.ts';

const SECRET = 'hunter2: test.nop';
const WAYS_OUT = [
  '../out',
  'a/../../out',
  '@ROOT@/out',
  '/@ROOT@/out',
  './/../out',
  '%2e%2e/out',
  '..\\out',
  '../out\0',
];

test.each(WAYS_OUT)('no function or template reads through %j', (way) => {
  const { root, call } = stateTree({ '../out/secret.sls': SECRET, 'a/b.sls': 'b: test.nop' });
  const out = way.replace('@ROOT@', root);
  const file = `${out}/secret.sls`;
  const template = (text: string) => ['slsutil.renderer', `string=${JSON.stringify(text)}`];
  const calls = [
    ...[`salt://${file}`, `salt://secret.sls?saltenv=${out}`].flatMap((url) => [
      ['cp.get_file_str', url],
      ['cp.cache_file', url],
      ['slsutil.renderer', url],
      ['state.single', 'file.managed', `${root}/copy`, `source=${url}`],
    ]),
    ['cp.cache_dir', `salt://${out}`],
    ['cp.list_master', `saltenv=${out}`],
    ['state.single', 'file.recurse', `${root}/copy`, `source=salt://${out}`],
    ['state.show_sls', `${out}/secret`],
    ['state.show_sls', 'secret', `saltenv=${out}`],
    template(`{% include '${file}' %}`),
    template(`{% import_text '${file}' as text %}{{ text }}`),
  ];
  for (const [fun, ...args] of calls)
    expect(JSON.stringify(call(fun, ...args).value), fun).not.toMatch(/hunter2|^\["secret/);
  const copies = readdirSync(root, { recursive: true }).filter((path) => /secret\.sls$|^copy$/.test(String(path)));
  expect(copies).toEqual(['out/secret.sls']);
  expect(call('cp.get_file_str', 'salt://a/b.sls').value).toBe('b: test.nop');
});

test.each(WAYS_OUT)("a device's environment %j brings no pillar from outside the roots", (way) => {
  const top = "{{ saltenv|json }}: {'*': [secret]}";
  const { root, publish } = masterSources(
    {
      'states/.keep': '',
      'out/top.sls': top,
      'out/secret.sls': SECRET,
      'envs/a/top.sls': top,
      'envs/a/secret.sls': 'own: 1',
    },
    { pillar_roots: { __env__: ['@ROOT@/envs/__env__'] } },
  );
  const { compile } = publish();
  const name = way.replace('@ROOT@', root);
  expect(JSON.stringify([compile('pi-1', { pillarenv: name }), compile('pi-1', { saltenv: name })])).not.toContain(
    'hunter2',
  );
  expect(compile('pi-1', { pillarenv: 'a' }).pillar).toEqual({ own: 1 });
});

test('an ID is never a path or a topic filter, whoever chooses it, and an object is named by its hash only', async () => {
  const fleet = await startFleet({ outside: null });
  const ids = ['../out', 'a/b', '..', '.hidden', '+', '#', 'a\nb', 'a'.repeat(254)];
  const devices = await Promise.all(ids.map(() => rawDevice(fleet)));
  const answers = await Promise.all(ids.map((wish, index) => devices[index].request('ready', { ...ready(), wish })));
  for (const { answer } of answers) expect(answer.id).toMatch(/^new-[0-9a-f]{8}$/);

  const [[device], [{ answer }]] = [devices, answers];
  expect((await device.request('name', { id: answer.id, name: '../out' })).answer.refusal).toContain('not a valid');
  expect((await fleet.key('--rename', answer.id, '../out', '-y')).status).toBe(1);
  const wanted = [{ hash: '../../keys.json', offset: 0 }];
  expect((await device.request('objects', { wanted, limit: 100 })).reason).toContain('malformed');
});
