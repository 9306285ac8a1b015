import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { offerPackages } from './support/apt-repository.ts';
import { useContainer } from './support/container.ts';
import { buildDeb, enrolled, ID } from './support/enrolled.ts';
import { until } from './support/host.ts';
import { changed } from './support/states.ts';

describe('the minion from the .deb', () => {
  const box = useContainer();
  const minionPid = () => box.sh('systemctl show --value --property=MainPID pinch-minion');

  test('finishes and reports its jobs through restarts and its own upgrade', async () => {
    const fleet = await enrolled(box, {
      'states/restart.sls': `/etc/pinch/minion.d/site.conf: {file.managed: [contents: "grains: {site: barn}"]}
pinch-minion: {service.running: [watch: [file: /etc/pinch/*]]}
echo after the restart: cmd.run`,
      'states/slow.sls': 'slow: pkg.installed',
      'states/upgrade.sls':
        'x: {pkg.installed: [sources: [pinch-minion: salt://pinch-minion_2.0_all.deb]]}\n"true": cmd.run',
    });
    const first = await minionPid();
    const restarted = await fleet.apply('restart');
    expect(restarted.map(({ result }) => result)).toEqual([true, true, true]);
    expect(restarted[2]?.changes.stdout).toBe('after the restart');
    expect(await minionPid()).not.toBe(first);
    expect(await fleet.pinchJson(ID, 'grains.get', 'site')).toEqual({ [ID]: 'barn' });

    expect(await fleet.pinchJson(ID, 'service.restart', 'pinch-minion')).toEqual({ [ID]: true });

    const postinst = '#!/bin/sh\ntouch /run/busy; while [ -e /run/busy ]; do sleep 0.1; done\n';
    await offerPackages(box, [{ name: 'slow', files: { 'DEBIAN/postinst': postinst } }]);
    const installing = fleet.apply('slow');
    await until('dpkg to be at work', async () => (await box.attempt('test -e /run/busy')).status === 0);
    await box.sh('systemctl restart pinch-minion; rm /run/busy');
    expect(await installing).toMatchObject([{ result: true, changes: { slow: { new: '1.0' } } }]);

    await buildDeb(join(fleet.root, 'states'), '2.0');
    const beforeUpgrade = await minionPid();
    expect(await fleet.apply('upgrade')).toMatchObject([
      { result: true, changes: { 'pinch-minion': { old: '1.0', new: '2.0' } } },
      { result: true },
    ]);
    expect(await minionPid()).not.toBe(beforeUpgrade);
    expect(await box.sh('dpkg --audit')).toBe('');

    await box.sh('systemctl kill --kill-whom=main --signal=KILL pinch-minion');
    await until('systemd to start it again', async () => (await box.attempt('pinch-call test.ping')).status === 0);
  });

  test('leaves neither a process nor its key when purged', async () => {
    await box.sh('apt-get purge -y pinch-minion');
    expect(await minionPid()).toBe('0');
    expect(await box.sh("find /var/lib /var/cache /usr/lib /etc/systemd -path '*pinch*' ! -type d")).toBe('');
  });
});

describe('examples/kiosk', () => {
  const box = useContainer();

  test('makes a kiosk, reboots once, and then changes nothing', async () => {
    const cage = '#!/bin/sh\necho "$(id -un) $*" > /tmp/shown\nexec sleep infinity\n';
    await offerPackages(box, [{ name: 'cage', files: { 'usr/bin/cage': cage } }, { name: 'chromium' }]);
    await box.write('/boot/firmware/config.txt', '# stock\ndtparam=audio=on\n');
    await box.write('/boot/firmware/cmdline.txt', 'root=/dev/mmcblk0p2 rootwait\n');
    // The container has neither a console nor NetworkManager.
    await box.write(
      '/etc/systemd/system/kiosk.service.d/test.conf',
      '[Service]\nTTYPath=\nStandardInput=null\nPAMName=\n',
    );
    await box.sh('mkdir /etc/NetworkManager');
    const fleet = await enrolled(box);
    cpSync('examples/kiosk', fleet.root, { recursive: true });

    const predicted = await fleet.apply('test=True');
    expect(predicted.filter(({ result }) => result === false)).toEqual([]);
    const made = await fleet.apply();
    expect(made.filter(({ result }) => !result)).toEqual([]);
    expect(made.map(changed)).toEqual(predicted.map(({ result }) => result === null));

    await box.nextBoot();
    const shown = await until('the browser', async () => (await box.attempt('cat /tmp/shown')).stdout);
    expect(shown).toMatch(/^kiosk -- chromium --kiosk .* https:\/\/example.org\/board\?screen=kiosk-1$/m);
    expect(await box.read('/boot/firmware/config.txt')).toMatch(/^# stock\n.*dtoverlay=vc4-kms-v3d/s);
    expect(await box.sh('crontab -l')).toContain('0 22 * * * systemctl stop kiosk');
    await fleet.untilUp(ID);
    expect((await fleet.apply()).filter((state) => !state.result || changed(state))).toEqual([]);
  });
});

describe("the master's unit", () => {
  const box = useContainer();

  test('serves a device as a user without privileges', async () => {
    // The master needs a newer Node than Debian's, and its one native module.
    await box.copy(process.execPath, '/opt/node/node');
    await box.copy('node_modules/better-sqlite3', '/opt/pinch/node_modules/better-sqlite3');
    for (const name of ['pinch', 'pinch-key', 'pinch-run', 'pinch-master']) {
      await box.write(`/usr/local/bin/${name}`, `#!/bin/sh\nexec /opt/node/node /opt/pinch/${name}.js "$@"\n`, '755');
    }
    await box.copy('packaging/pinch-master.service', '/etc/systemd/system/pinch-master.service');
    await box.copy('packaging/pinch-master.sysusers', '/etc/sysusers.d/pinch-master.conf');
    await box.write(
      '/etc/pinch/master',
      'auto_accept: true\nfile_roots: {base: [/srv/salt]}\npillar_roots: {base: [/srv/pillar]}\n',
    );
    await box.write('/srv/salt/hello.sls', '/tmp/hello: {file.managed: [contents_pillar: greeting]}');
    await box.write('/srv/pillar/top.sls', "base: {'*': [greeting]}");
    await box.write('/srv/pillar/greeting.sls', 'greeting: good morning');
    await box.sh('systemd-sysusers; systemctl enable --now pinch-master');

    const journal = () => box.sh('journalctl --unit=pinch-master --output=cat');
    const [finger] = await until('the master', async () => /master_finger: \w+/.exec(await journal()));
    await box.write('/etc/pinch/minion', `id: ${ID}\nmaster: 127.0.0.1\n${finger}\n`);
    await box.sh('systemd-run node /opt/pinch/pinch-minion.js');
    await until('the device', async () => (await box.attempt(`pinch ${ID} test.ping`)).status === 0);
    await box.sh(`pinch ${ID} state.apply hello`);
    expect(await box.read('/tmp/hello')).toBe('good morning');

    const pid = await box.sh('systemctl show --value --property=MainPID pinch-master');
    expect(await box.sh(`stat -c %U /proc/${pid} /var/lib/pinch/master /run/pinch/master.sock`)).toBe(
      'pinch\npinch\npinch',
    );
    expect(await box.read(`/proc/${pid}/status`)).toMatch(/CapBnd:\s+0+\n.*NoNewPrivs:\s+1\nSeccomp:\s+2/s);
  });

  test('starts on a backup that root has restored where no master has run', async () => {
    await box.sh(`pinch-run master.backup /root/backup; systemctl stop pinch-master
      rm -r /var/lib/pinch/master /var/cache/pinch/master
      # As a restore makes them, or a minion that was there first.
      chmod 700 /var/lib/pinch /var/cache/pinch
      pinch-run master.restore /root/backup; systemctl start pinch-master`);
    await until('the device', async () => (await box.attempt(`pinch ${ID} state.apply hello`)).status === 0);
  });
});
