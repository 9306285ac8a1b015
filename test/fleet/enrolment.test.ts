import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { bootFile, card, PLACEHOLDER, untilKeys } from '../support/cards.ts';
import { PATIENTLY, startFleet } from '../support/fleet.ts';
import { command, startCommand } from '../support/scratch-device.ts';

const tokenIn = (boot: string) => /enrol_token: (\S+)/.exec(boot)[1];
const PILLAR = {
  'states/top.sls': "base: {'*': [note]}",
  'states/note.sls':
    '{{ opts.root_dir }}/note: {file.managed: [contents: "{{ grains.id }} {{ pillar.get("wifi", {}).get("key") }}"]}',
  'pillar/top.sls': "base: {'role:kiosk': [match: grain, kiosk]}",
  'pillar/kiosk.sls': 'wifi: {key: opensesame}',
};

test('a token enrols from the boot file, with its own grains only, and is erased and used once', async () => {
  const fleet = await startFleet({ config: '', files: PILLAR });
  await fleet.pinch('*', 'state.apply');
  const boot = await bootFile(fleet, 'names=kiosk-*', 'grains={site: barn}', 'uses=1');
  const asNotepadSaves = `\ufeff${boot.replaceAll('\n', '\r\n')}`;
  const one = card(fleet, 'one', { boot: asNotepadSaves, config: 'id: kiosk-1\ngrains: {role: kiosk}' });
  one.launch();
  await fleet.untilUp('kiosk-1');
  expect(await fleet.pinchJson('kiosk-1', 'grains.get', 'site')).toEqual({ 'kiosk-1': 'barn' });
  expect((await fleet.pinch('kiosk-1', 'pillar.items')).stdout).toContain("the grain 'role'");
  expect(fleet.read('one/etc/hostname')).toBe('kiosk-1\n');
  const secret = tokenIn(boot).split('.')[1];
  for (const file of ['one/boot/firmware/pinch.conf', 'one/minion.d/00-boot.conf']) {
    expect(fleet.read(file)).toContain(fleet.finger);
    expect(fleet.read(file)).not.toContain(secret);
  }
  for (const file of readdirSync(fleet.master.data).filter((name) => name.startsWith('store'))) {
    expect(readFileSync(join(fleet.master.data, file), 'latin1')).not.toContain(secret);
  }

  // As if the power had gone between the acceptance and the erasure.
  await one.stop('SIGKILL');
  fleet.write('one/boot/firmware/pinch.conf', boot);
  one.launch();
  await expect.poll(() => fleet.read('one/boot/firmware/pinch.conf'), PATIENTLY).not.toContain(secret);
  expect(await fleet.runJson('enrol.tokens')).toMatchObject([{ state: 'used up', used: 1, names: 'kiosk-*' }]);

  await one.stop();
  fleet.write('one/boot/firmware/pinch.conf', 'spoilt: [');
  one.launch();
  await expect.poll(() => one.log, PATIENTLY).toMatch(/pinch\.conf.*connected and accepted/s);
});

test('a token that is no good leaves the device waiting, and says why', async () => {
  const fleet = await startFleet({ config: '' });
  const [expired, revoked, narrow] = await Promise.all([
    bootFile(fleet, 'expires=0.001'),
    bootFile(fleet),
    bootFile(fleet, 'names=cam-*'),
  ]);
  await fleet.run('enrol.revoke', tokenIn(revoked));
  const forged = narrow.replace(tokenIn(narrow), `${tokenIn(narrow)}0`);
  for (const [name, boot] of Object.entries({ expired, forged, narrow, revoked })) {
    card(fleet, name, { boot, config: `id: ${name}` }).launch();
  }
  await untilKeys(fleet, [
    { id: 'expired', status: 'pending', hint: expect.stringContaining('is expired') },
    { id: 'forged', status: 'pending', hint: 'its token is unknown' },
    { id: PLACEHOLDER, status: 'accepted', wish: 'narrow' },
    { id: 'revoked', status: 'pending', hint: expect.stringContaining('is revoked') },
  ]);
  expect((await fleet.key('-L')).stdout).toMatch(/new-\w+ +\(asks to be narrow\).*serial expired-serial/s);
});

test('an image with no config waits for its boot file', async () => {
  const fleet = await startFleet({ config: '' });
  const { configDir } = card(fleet, 'blank');
  const { child, seen } = startCommand('pinch-minion', ['-c', configDir, '--wait']);
  onTestFinished(() => void child.kill());
  await expect.poll(() => seen.stderr, PATIENTLY).toContain('waiting for pinch.conf');
  fleet.write('blank/boot/Pinch.conf.txt', await bootFile(fleet));
  await untilKeys(fleet, [{ id: PLACEHOLDER, status: 'accepted' }]);
});

test('a clone enrols as a new device, and a card that returns to its board is who it was', async () => {
  const fleet = await startFleet({ config: '', files: PILLAR });
  const original = card(fleet, 'a', {
    boot: await bootFile(fleet, 'names=*', 'grains={role: kiosk}'),
    config: 'id: pi',
  });
  original.launch();
  await fleet.untilUp('pi');
  await fleet.pinch('pi', 'state.apply');
  const clone = card(fleet, 'b', { boot: fleet.read('a/boot/firmware/pinch.conf'), config: 'id: pi' });
  cpSync(join(fleet.root, 'a/var'), join(fleet.root, 'b/var'), { recursive: true });
  clone.launch();
  await untilKeys(fleet, [
    { id: PLACEHOLDER, status: 'pending', hint: 'was pi on the board a-serial' },
    { id: 'pi', online: true },
  ]);
  expect(original.log).not.toContain('no link');
  expect((await clone.call('pillar.items')).stdout).toContain('no publication has reached');
  expect((await clone.call('grains.get', 'role')).stdout).not.toContain('kiosk');

  await Promise.all([original.stop(), clone.stop()]);
  for (const serial of ['a-serial', '']) {
    clone.putInBoard(serial);
    clone.launch();
    await expect.poll(() => clone.log, PATIENTLY).toContain('connected and accepted');
    expect(await clone.callJson('pillar.get', 'wifi:key')).toEqual({ local: 'opensesame' });
    if (serial) await clone.stop();
  }

  const prepare = () => command('pinch-minion', ['-c', clone.configDir, '--prepare-image']);
  expect(await prepare()).toMatchObject({ status: 1, stderr: expect.stringContaining('is running') });
  await clone.stop();
  expect(await prepare()).toMatchObject({ status: 0 });
  expect(readdirSync(clone.data)).toEqual([]);
  expect(fleet.read('b/etc/hostname')).toBe('raspberrypi\n');
});

test('a replacement takes over name, history, pin and grains, and the old key is barred', async () => {
  const fleet = await startFleet({ config: '', files: PILLAR });
  const old = fleet.minion('pi-1', 'grains: {role: kiosk}');
  old.launch();
  fleet.minion('spare').launch();
  await untilKeys(fleet, [{ id: 'pi-1' }, { id: 'spare' }]);
  await fleet.key('-a', 'pi-1', '-y');
  await fleet.run('env.pin', 'pi-1', 'base');
  await fleet.pinch('pi-1', 'state.apply');
  const [jid] = Object.keys(await fleet.runJson('jobs.list_jobs'));

  expect((await fleet.key('--replace', 'pi-1', 'spare', '-y')).stdout).toMatch(/spare is now pi-1.*wifi:key/s);
  await fleet.untilFile('spare/note', 'pi-1 opensesame\n');
  await expect.poll(() => old.log, PATIENTLY).toContain('--prepare-image');
  expect(await fleet.pinchJson('-G', 'role:kiosk', 'test.ping')).toEqual({ 'pi-1': true });
  await fleet.key('--rename', 'pi-1', 'pi-2', '-y');
  expect(Object.keys(await fleet.runJson('jobs.lookup_jid', jid))).toEqual(['pi-2']);
  expect(await fleet.runJson('env.unpin', 'pi-2')).toEqual({ 'pi-2': 'base' });

  // What it no longer gets may still be on its card.
  fleet.write('pillar/kiosk.sls', 'newer: secret');
  await fleet.pinch('pi-2', 'state.apply');
  const { stdout } = await fleet.key('-d', 'pi-2', '-y');
  expect(stdout).toMatch(/\n {2}newer\n {2}wifi:key\n/);
  expect(stdout).not.toContain('opensesame');
});
