import { realpathSync } from 'node:fs';
import { dirname } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { useContainer } from './support/container.ts';
import { host, until } from './support/host.ts';
import { apply, call, converge, STATE_TREE } from './support/states.ts';

const box = useContainer();

describe('pip and virtualenv', () => {
  const LOCAL = 'find_links: /srv/wheels, no_index: true';

  beforeAll(() =>
    box.sh(`useradd --create-home pi; mkdir /srv/wheels
      for wheel in blink-1.0 blink-2.0 Gpio_Tools-1.0 dial-1.0; do
        cd "$(mktemp -d)"; info=$wheel.dist-info; mkdir $info; touch $info/RECORD
        printf 'Metadata-Version: 2.1\\nName: %s\\nVersion: %s\\n' \${wheel%-*} \${wheel#*-} > $info/METADATA
        printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n' > $info/WHEEL
        python3 -m zipfile -c /srv/wheels/$wheel-py3-none-any.whl $info
      done`),
  );

  test("a user's environment is made with its requirements, and filled in the same run", async () => {
    await box.write(`${STATE_TREE}/requirements.txt`, 'gpio-tools\n');
    const [environment, blink] = await converge(
      box,
      `/home/pi/env: {virtualenv.managed: [user: pi, requirements: salt://requirements.txt, ${LOCAL}]}
blink<2: {pip.installed: [bin_env: /home/pi/env, user: pi, ${LOCAL}]}`,
    );
    expect(environment?.changes).toMatchObject({ packages: { new: ['Gpio_Tools==1.0'] } });
    expect(blink?.changes).toEqual({ 'blink==1.0': 'Installed' });
    expect(await box.sh('find /home/pi/env ! -user pi')).toBe('');
  });

  test('packages are upgraded and removed', async () => {
    await converge(
      box,
      `blink: {pip.installed: [bin_env: /home/pi/env, upgrade: true, ${LOCAL}]}
gpio.tools: {pip.removed: [bin_env: /home/pi/env]}`,
    );
    expect(await call(box, 'pip.list', 'bl', 'bin_env=/home/pi/env')).toEqual({ blink: '2.0' });
  });

  test("Debian's guard on its own Python holds until it is overruled", async () => {
    const [refused] = await apply(box, `dial: {pip.installed: [${LOCAL}]}`);
    expect(refused).toMatchObject({
      result: false,
      comment: expect.stringContaining('externally-managed-environment'),
    });
    await converge(box, `dial: {pip.installed: [extra_args: [--break-system-packages], ${LOCAL}]}`);
  });
});

describe('npm', () => {
  const REGISTRY = 'http://127.0.0.1:8000';

  beforeAll(async () => {
    // Debian's npm would bring hundreds of packages, so the host's is borrowed.
    await box.copy(dirname(dirname(realpathSync(await host(['which', 'npm'])))), '/opt/npm');
    const versions = ['1.0.0', '1.2.0', '2.0.0'].map((version) => [
      version,
      { name: 'dial', version, dist: { tarball: `${REGISTRY}/dial-${version}.tgz` } },
    ]);
    const index = { name: 'dial', 'dist-tags': { latest: '2.0.0' }, versions: Object.fromEntries(versions) };
    await box.write('/srv/npm/dial', JSON.stringify(index));
    await box.sh(`ln -s /opt/npm/bin/npm-cli.js /usr/local/bin/npm; cd /srv/npm; mkdir package /srv/app
      for version in 1.0.0 1.2.0 2.0.0; do
        echo '{"name": "dial", "version": "'$version'"}' > package/package.json; tar czf dial-$version.tgz package
      done
      systemd-run -q python3 -m http.server --bind 127.0.0.1 --directory /srv/npm 8000`);
    await until('the registry', async () => (await box.sh('ss -ltn')).includes(':8000'));
  });

  test('global packages follow a range, and are removed', async () => {
    const [ranged] = await converge(box, `dial@^1: {npm.installed: [registry: ${REGISTRY}]}`);
    expect(ranged?.changes).toEqual({ old: [], new: ['dial@1.2.0'] });
    const [exact] = await converge(box, `dial@2.0.0: {npm.installed: [registry: ${REGISTRY}]}`);
    expect(exact?.changes).toEqual({ old: ['dial@1.2.0'], new: ['dial@2.0.0'] });
    await converge(box, 'dial: npm.removed');
  });

  test("a project's dependencies are installed", async () => {
    await box.write('/srv/app/package.json', '{"dependencies": {"dial": "1.0.0"}}');
    await converge(box, `/srv/app: {npm.bootstrap: [registry: ${REGISTRY}]}`);
    expect(await call(box, 'npm.list', 'dir=/srv/app')).toEqual({ dial: { version: '1.0.0' } });
  });
});
