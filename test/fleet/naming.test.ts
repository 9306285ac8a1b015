import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { bootFile, card, nameService, PLACEHOLDER, untilKeys } from '../support/cards.ts';
import { PATIENTLY, startFleet } from '../support/fleet.ts';

const NOTE = '{{ opts.root_dir }}/note: {file.append: [text: "{{ grains.id }} {{ pillar.get("secret") }}"]}';
const TREE = {
  'states/top.sls': "base: {'*': [note], 'kiosk-*': [kiosk]}",
  'states/note.sls': NOTE,
  'states/kiosk.sls': 'x: test.nop',
  'pillar/top.sls': "base: {'kiosk-*': [secret]}",
  'pillar/secret.sls': 'secret: of-{{ grains.id }}',
};

test('minion.named names a device that has no inventory node, and the states of that name follow', async () => {
  const url = await nameService({ 'a-serial': 'kiosk-1' });
  const fleet = await startFleet({
    config: 'inventory: @ROOT@/inventory',
    files: {
      'inventory/nodes/kiosk-1.yml': 'applications: [note]\nparameters: {secret: one}',
      'inventory/classes/.keep': '',
      'states/top.sls': "base: {'new-*': [name]}",
      'states/name.sls': `{{ salt['http.query']('${url}/' ~ grains.serialnumber).body | trim }}: minion.named`,
      'states/note.sls': NOTE,
    },
  });
  card(fleet, 'a', { boot: await bootFile(fleet, 'names=kiosk-*') }).launch();
  await untilKeys(fleet, [{ id: PLACEHOLDER, status: 'accepted', online: true }]);
  const naming = await fleet.pinch('*', 'state.apply');
  expect(naming).toMatchObject({ status: 0, stdout: expect.stringContaining('now named kiosk-1') });
  await fleet.untilFile('a/note', 'kiosk-1 one\n');
  expect(fleet.read('a/etc/hosts')).toMatch(/^127\.0\.1\.1\s+kiosk-1$/m);
});

test('a name beyond its rights stays a wish, and asking cannot loop or undo an operator', async () => {
  const fleet = await startFleet({ config: '', files: { 'states/top.sls': "base: {'*': [name]}" } });
  const boot = await bootFile(fleet, 'names=kiosk-*');
  card(fleet, 'a', { boot, config: 'id: kiosk-a' }).launch();
  card(fleet, 'b', { boot, config: 'id: kiosk-b' }).launch();
  await fleet.untilUp('kiosk-a', 'kiosk-b');
  await fleet.key('--rename', 'kiosk-b', 'till', '-y');
  const ask = async (id: string, name: string, ...more: string[]) =>
    (await fleet.pinch(id, 'state.single', 'minion.named', name, ...more)).stdout;

  expect(await ask('kiosk-a', 'kiosk-new', 'test=True')).toContain('would ask');
  expect(await ask('kiosk-a', 'kiosk-b')).toContain('another device once had it');
  expect(await ask('till', 'kiosk-a')).toContain('another device has it');
  expect(await ask('till', 'kiosk-b')).toContain('an operator took that name');
  expect(await ask('kiosk-a', '<html>')).toContain('is not a name');
  expect(await ask('kiosk-a', 'vault')).toContain('do not cover it');
  expect((await fleet.key('-L')).stdout).toMatch(/kiosk-a +\(asks to be vault\)/);

  fleet.write('states/name.sls', '{{ grains.id }}x: minion.named');
  await fleet.pinch('kiosk-a', 'state.apply');
  await untilKeys(fleet, [{ id: 'kiosk-axxx', wish: 'kiosk-axxxx' }, { id: 'till' }]);
});

test('name_url is asked until it answers, before the first run and within the same limits', async () => {
  const names: Record<string, string> = { 'b-serial': 'vault' };
  const fleet = await startFleet({ config: `name_url: ${await nameService(names)}/{serial}`, files: TREE });
  await fleet.pinch('*', 'state.apply');
  const boot = await bootFile(fleet, 'names=kiosk-*');
  for (const name of ['a', 'b']) card(fleet, name, { boot }).launch();
  await expect.poll(() => fleet.read('b/note'), PATIENTLY).toMatch(/^new-\w+ None\n$/);
  await expect.poll(() => fleet.master.log, PATIENTLY).toContain('status 404');

  await fleet.master.stop('SIGKILL');
  await fleet.master.start();
  names['a-serial'] = 'kiosk-1';
  await fleet.untilFile('a/note', 'kiosk-1 of-kiosk-1\n');
  await untilKeys(fleet, [{ id: 'kiosk-1' }, { id: PLACEHOLDER, wish: 'vault' }]);
});

test('a CSV renames by ID and serial, all or nothing, after a preview', async () => {
  const fleet = await startFleet({ files: TREE });
  await fleet.enrol('pi-1');
  card(fleet, 'b', { boot: await bootFile(fleet, 'uses=0'), serial: '00000000ABCDEF01', config: 'id: pi-2' }).launch();
  await fleet.untilUp('pi-2');
  await fleet.pinch('*', 'state.apply');
  const rename = (rows: string, ...flags: string[]) => {
    fleet.write('names.csv', `old,new\r\n${rows}`);
    return fleet.key('--rename-from', `${fleet.root}/names.csv`, ...flags);
  };

  const refused = await rename('pi-1,kiosk-1\r\npi-2,not valid\r\n', '-y');
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining('names.csv:3') });
  fleet.write('states/kiosk.sls', 'y: test.nop');
  const rows = 'pi-1,kiosk-1\r\nabcdef01,pi-1\r\n';
  const preview = await rename(rows);
  expect(preview.stdout).toMatch(/pi-1 -> kiosk-1\n +states added: kiosk\n +pillar changed: secret\npi-2 -> pi-1/);
  expect(preview.stderr).toContain('the sources have changed');
  expect(await fleet.runJson('manage.up')).toEqual(['pi-1', 'pi-2']);

  await rename(rows, '-y');
  expect(await fleet.pinchJson('*', 'grains.get', 'id')).toEqual({ 'kiosk-1': 'kiosk-1', 'pi-1': 'pi-1' });
  await fleet.untilFile('pi-1/note', 'pi-1 None\nkiosk-1 of-kiosk-1\n');
  await fleet.untilFile('b/note', 'pi-2 None\npi-1 None\n');
});

test('a git remote that does not answer holds up neither a rename nor the run that follows', async () => {
  const fleet = await startFleet({ files: TREE });
  await fleet.enrol('pi-1');
  await fleet.pinch('*', 'state.apply');
  const mute = createServer((socket) => socket.on('error', () => {}).resume());
  await new Promise<void>((resolve) => mute.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void mute.close());
  const remote = `git://127.0.0.1:${(mute.address() as { port: number }).port}/states.git`;
  fleet.write('master/master.d/git.conf', `fileserver_backend: [roots, gitfs]\ngitfs_remotes: ['${remote}']`);
  await fleet.master.stop();
  await fleet.master.start();

  expect(await fleet.key('--rename', 'pi-1', 'kiosk-1', '-y')).toMatchObject({ status: 0 });
  await fleet.untilFile('pi-1/note', 'pi-1 None\nkiosk-1 of-kiosk-1\n');
});
