import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { buildRepository } from './support/apt-repository.ts';
import { useContainer } from './support/container.ts';
import { host, until } from './support/host.ts';
import { apply, converge, STATE_TREE } from './support/states.ts';

const box = useContainer();
const SITE = 'http://127.0.0.1:8000';
let fingerprint = '';

beforeAll(async () => {
  await buildRepository(box, '/srv/www/vendor', [{ name: 'sensor' }]);
  // Signed on the host, so that the container needs no gpg-agent, as a device does not.
  const folder = mkdtempSync(join(tmpdir(), 'pinch-keys-'));
  const sign = `cd ${folder}; export GNUPGHOME=$PWD; trap 'gpgconf --kill all' EXIT; mkdir -p www/vendor www/pks
    gpg -q --batch --passphrase '' --quick-generate-key vendor ed25519
    gpg -q --clearsign > www/vendor/InRelease
    gpg --armor --export | tee www/key.asc > www/pks/lookup; gpg --export > www/key.gpg
    gpg --with-colons --list-keys | grep ^fpr | cut -d: -f10`;
  fingerprint = await host(['sh', '-ec', sign], await box.read('/srv/www/vendor/Release'));
  await box.copy(join(folder, 'www'), '/srv/www');
  await box.copy(join(folder, 'www/key.gpg'), `${STATE_TREE}/key.gpg`);
  rmSync(folder, { recursive: true });
  await box.sh('systemd-run -q python3 -m http.server --bind 127.0.0.1 --directory /srv/www 8000');
  await until('the web server', async () => (await box.sh('ss -ltn')).includes(':8000'));
});

test.each([
  ['a URL', '', () => `key_url: ${SITE}/key.asc`],
  ['the tree', '[signed-by=/etc/apt/keyrings/vendor.gpg] ', () => 'key_url: salt://key.gpg'],
  [
    'a key server',
    '[signed-by=/etc/apt/keyrings/vendor.asc] ',
    () => `keyid: "${fingerprint}", keyserver: "hkp://127.0.0.1:8000"`,
  ],
])('a signed repository with its key from %s serves a package in the same run', async (_, options, key) => {
  const line = `deb ${options}${SITE}/vendor ./`;
  const file = '/etc/apt/sources.list.d/vendor.list';
  await converge(
    box,
    `"${line}": {pkgrepo.managed: [file: ${file}, humanname: Vendor, ${key()}]}\nsensor: pkg.installed`,
  );
  expect(await box.read(file)).toBe(line);
  await converge(box, `"${line}": pkgrepo.absent\nsensor: pkg.purged`);
  expect(await box.sh('ls /etc/apt/sources.list.d')).toBe('');
  await box.sh('rm -f /etc/apt/trusted.gpg.d/127* /etc/apt/keyrings/*; apt-get update');
});

test('a repository without its key fails, and so does a key that is a web page', async () => {
  const [page, unsigned] = await apply(
    box,
    `a: {pkgrepo.managed: [name: deb ${SITE}/vendor ./, key_url: ${SITE}/]}\nb: {pkgrepo.managed: [name: deb ${SITE}/vendor ./]}`,
  );
  expect(page).toMatchObject({ result: false, changes: {}, comment: 'the key is not an OpenPGP public key' });
  expect(unsigned).toMatchObject({ result: false, comment: expect.stringContaining('NO_PUBKEY') });
});

test('lines are edited in place, and the rest of the list stays', async () => {
  const list = '/etc/apt/sources.list';
  await box.write(
    list,
    '# mine\ndeb  http://a/ stable main contrib # kept\n#deb-src http://a stable main\ndeb http://b stable main',
  );
  const managed = (line: string, more = '') => `"${line}": {pkgrepo.managed: [refresh: false${more}]}`;
  expect(await apply(box, managed('deb http://a stable main'))).toMatchObject([{ result: true, changes: {} }]);
  await converge(
    box,
    [
      managed('deb-src http://a stable main'),
      managed('deb http://b stable main', ', disabled: true'),
      managed('deb http://c stable main', ', architectures: "armhf,arm64", dist: testing'),
    ].join('\n'),
  );
  expect((await box.read(list)).split('\n')).toEqual([
    '# mine',
    'deb  http://a/ stable main contrib # kept',
    'deb-src http://a stable main',
    '# deb http://b stable main',
    'deb [arch=armhf,arm64] http://c testing main',
  ]);
  await converge(box, 'deb http://a stable contrib: pkgrepo.absent');
  expect(await box.read(list)).toContain('deb http://a/ stable main\n');
  await converge(box, managed('deb http://c testing main', `, file: ${list}, clean_file: true`));
  expect(await box.read(list)).toBe('deb http://c testing main');
});
