// Packs the built minion as a .deb for any architecture, and prints its path.
import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  copyFileSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { parseArgs } from 'node:util';

const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
const { version, out } = parseArgs({
  options: {
    // A tilde sorts before the release, as npm's dash does.
    version: { type: 'string', default: manifest.version.replace('-', '~') },
    out: { type: 'string', default: '.' },
  },
}).values;

const COMMANDS = ['pinch-minion', 'pinch-call'];
const FILES = [
  ...[...COMMANDS, 'pinch-minion-worker'].map((name) => [`dist/${name}.js`, `usr/lib/pinch/${name}.js`, 0o755]),
  ...['postinst', 'prerm', 'postrm'].map((name) => [`packaging/debian/${name}`, `DEBIAN/${name}`, 0o755]),
  ['packaging/pinch-minion.service', 'lib/systemd/system/pinch-minion.service', 0o644],
  // It may come to hold an enrolment token.
  ['packaging/debian/minion', 'etc/pinch/minion', 0o600],
];
const FOLDERS = ['usr/bin', 'etc/pinch/minion.d', 'var/lib/pinch', 'var/cache/pinch'];

const control = `Package: pinch-minion
Version: ${version}
Architecture: all
Maintainer: The Pinch project
Section: admin
Priority: optional
Depends: nodejs (>= 18)
Recommends: ca-certificates
Installed-Size: ${Math.ceil(FILES.reduce((sum, [from]) => sum + statSync(from).size, 0) / 1024)}
Description: the device side of Pinch configuration management
 Connects to a Pinch master over MQTT and applies Salt state trees.
`;

process.umask(0o022);
const root = mkdtempSync(join(tmpdir(), 'pinch-deb-'));
try {
  chmodSync(root, 0o755);
  for (const folder of [...FOLDERS, ...FILES.map(([, to]) => dirname(to))])
    mkdirSync(join(root, folder), { recursive: true });
  for (const [from, to, mode] of FILES) {
    copyFileSync(from, join(root, to));
    chmodSync(join(root, to), mode);
  }
  for (const name of COMMANDS) symlinkSync(`../lib/pinch/${name}.js`, join(root, 'usr/bin', name));
  writeFileSync(join(root, 'DEBIAN/control'), control);
  writeFileSync(join(root, 'DEBIAN/conffiles'), '/etc/pinch/minion\n');
  const deb = join(out, `pinch-minion_${version}_all.deb`);
  execFileSync('dpkg-deb', ['--root-owner-group', '-Zxz', '--build', root, deb]);
  console.log(deb);
} finally {
  rmSync(root, { recursive: true, force: true });
}
