import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { setHostname } from '../../states/system/hostname.ts';
import { scratchFolder } from '../support/scratch-device.ts';

test.each([
  ['127.0.1.1 raspberrypi\n', 'gate', '127.0.1.1\t\tgate\n'],
  ['127.0.1.1 stale.lab stale printer # ours\n', 'gate', '127.0.1.1\t\tgate printer\t\t# ours\n'],
  ['127.0.1.1 gate.lab gate\n', 'gate', '127.0.1.1 gate.lab gate\n'],
  ['127.0.0.1 localhost', 'gate.lab', '127.0.0.1 localhost\n127.0.1.1\t\tgate.lab gate\n'],
])('%j is renamed to %s by address', (before, name, after) => {
  const { root } = scratchFolder({ 'etc/hosts': before, 'etc/hostname': 'raspberrypi\n' });
  expect(setHostname(name, root)).toContain(`${root}/etc/hostname`);
  expect(readFileSync(`${root}/etc/hosts`, 'utf8')).toBe(after);
  expect(readFileSync(`${root}/etc/hostname`, 'utf8')).toBe('gate\n');
  expect(setHostname(name, root)).toEqual([]);
});

test('cloud-init is told to leave the name and the hosts file alone', () => {
  const { root } = scratchFolder({ 'etc/cloud/cloud.cfg': 'cloud_init_modules:\n - update_etc_hosts\n - ssh\n' });
  setHostname('gate', root);
  expect(readFileSync(`${root}/etc/cloud/cloud.cfg`, 'utf8')).toBe(
    'cloud_init_modules:\n# - update_etc_hosts\n - ssh\n',
  );
  expect(readFileSync(`${root}/etc/cloud/cloud.cfg.d/99-pinch-hostname.cfg`, 'utf8')).toContain(
    'preserve_hostname: true',
  );
  expect(setHostname('gate', root)).toEqual([]);
});

test.each(['', '-gate', 'gate-', 'gate_1', 'a..b', 'gate\nother', 'x'.repeat(64)])('%j is refused', (name) => {
  expect(() => setHostname(name, scratchFolder().root)).toThrow('cannot be a hostname');
});
