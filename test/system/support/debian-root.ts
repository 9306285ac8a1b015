// The Debian root that every container starts from. It is made once and kept.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { host } from './host.ts';

export const CACHE = process.env.PINCH_TEST_CACHE ?? '/var/cache/pinch-test';

const SUITE = 'bookworm';
const PACKAGES = [
  'systemd systemd-sysv dbus nodejs libatomic1 iproute2 procps ca-certificates gpg python3-venv python3-pip',
  'cron locales tzdata keyboard-configuration kmod iptables git openssh-client sudo netbase',
  'openssh-server libfaketime',
].flatMap((line) => line.split(' '));

const recipe = createHash('sha256')
  .update([SUITE, ...PACKAGES].join())
  .digest('hex')
  .slice(0, 8);
export const DEBIAN_ROOT = join(CACHE, `${SUITE}-${recipe}`);

export async function ensureDebianRoot(): Promise<void> {
  if (existsSync(DEBIAN_ROOT)) return;
  mkdirSync(CACHE, { recursive: true });
  const root = mkdtempSync(join(CACHE, 'building-'));
  await host(['chmod', '755', root]);
  await host(['debootstrap', '--variant=minbase', `--include=${PACKAGES.join()}`, SUITE, root]);
  // Containers reach nothing but the test's own repository.
  writeFileSync(join(root, 'etc/apt/sources.list'), '');
  await host(['find', `${root}/var/lib/apt/lists`, `${root}/var/cache/apt`, '-type', 'f', '-delete']);
  writeFileSync(join(root, 'etc/machine-id'), '');
  if (existsSync(DEBIAN_ROOT)) rmSync(root, { recursive: true });
  else renameSync(root, DEBIAN_ROOT);
}
