import { expect, test } from 'vitest';
import { startFleet } from '../support/fleet.ts';
import { command, scratchFolder } from '../support/scratch-device.ts';

function expectOneMessage({ status, stdout, stderr }, ...words: string[]) {
  expect(status).toBe(1);
  for (const word of words) expect(stdout + stderr).toContain(word);
  expect(stdout + stderr).not.toMatch(/^\s+at .*:\d+:\d+/m);
}

test('faults in a tree or a call are explained, and the daemons stay up', async () => {
  const fleet = await startFleet({
    files: {
      'states/yaml.sls': 'a:\n  test.nop\n b: [',
      'states/jinja.sls': 'a: test.nop\n{% if %}',
      'states/unknown.sls': 'a:\n  file.manged: []',
    },
  });
  await fleet.enrol('pi-1');
  expectOneMessage(await fleet.pinch('*', 'state.apply', 'yaml'), 'yaml.sls:3');
  expectOneMessage(await fleet.pinch('*', 'state.apply', 'jinja'), 'jinja.sls:2');
  expectOneMessage(await fleet.pinch('*', 'state.apply', 'unknown'), 'file.manged', 'file.managed');
  expectOneMessage(await fleet.pinch('*', 'state.apply', 'absent'), 'absent');
  expectOneMessage(await fleet.pinch('*', 'test.pnig'), 'test.ping');
  expectOneMessage(await fleet.pinch('*', 'state.apply'), 'top');
  expectOneMessage(await fleet.run('manage.stauts'), 'manage.status');
  expect(await fleet.pinchJson('*', 'test.ping')).toEqual({ 'pi-1': true });

  const { root } = scratchFolder({ master: `root_dir: @ROOT@\ninterface: 127.0.0.1\nport: ${fleet.port}` });
  expectOneMessage(await command('pinch-master', ['-c', root]), `127.0.0.1:${fleet.port}`, 'already in use');
  expectOneMessage(await command('pinch-master', ['-c', fleet.master.configDir]), 'already listening');
  expect(await fleet.pinchJson('*', 'test.ping')).toEqual({ 'pi-1': true });
});

test('faults in a config are explained', async () => {
  const { root, write } = scratchFolder({ master: 'root_dir: @ROOT@\nport: eighty' });
  expectOneMessage(await command('pinch-master', ['-c', root]), 'master:2', "'port'");
  write('master', 'root_dir: @ROOT@');
  expectOneMessage(await command('pinch', ['-c', root, '*', 'test.ping']), 'pinch-master');
  write('minion', 'root_dir: @ROOT@\nmaster: 127.0.0.1');
  expectOneMessage(await command('pinch-minion', ['-c', root]), 'master_finger');
});
