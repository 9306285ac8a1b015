// The ways of enrolling that docs/imaging.md describes, with the states taken from that page.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { bootFile, nameService, PLACEHOLDER, untilKeys } from '../support/cards.ts';
import { PATIENTLY, startFleet } from '../support/fleet.ts';
import { type Container, useContainer } from './support/container.ts';
import { buildDeb } from './support/enrolled.ts';
import { host } from './support/host.ts';
import { apply, changed, STATE_TREE } from './support/states.ts';

const EXAMPLES = [...readFileSync('docs/imaging.md', 'utf8').matchAll(/^```yaml\n(.*?)^```/gms)].map(
  ([, text]) => text,
);
const example = (holding: string) => EXAMPLES.find((text) => text.includes(holding));

const masterFor = (box: Container, files = {}) => startFleet({ files, config: `interface: ${box.hostAddress}` });

describe('a generic image', () => {
  const box = useContainer();
  const putInBoard = (serial: string) => box.write('/etc/cpuinfo', `Serial\t: ${serial}\n`);
  const untilFile = (path: string, content: string) =>
    expect.poll(async () => (await box.attempt(`cat ${path}`)).stdout, PATIENTLY).toBe(content);

  /** The minion sees a Pi's serial, and a clock that stands in 1970. */
  async function makeImage(deb: string) {
    await box.copy(deb, '/tmp/minion.deb');
    await box.write(
      '/etc/systemd/system/pinch-minion.service.d/board.conf',
      `[Service]
       BindReadOnlyPaths=/etc/cpuinfo:/proc/cpuinfo
       InaccessiblePaths=-/sys/class/dmi
       Environment=LD_PRELOAD=${await box.sh('ls /usr/lib/*/faketime/libfaketimeMT.so.1')}
       Environment=FAKETIME=-${Math.floor(Date.now() / 1000) - 86_400} FAKETIME_DONT_FAKE_MONOTONIC=1`,
    );
    await box.write(
      '/etc/systemd/system/avahi-daemon.service',
      '[Service]\nExecStart=sh -c "hostname > /run/announced; exec sleep infinity"\n[Install]\nWantedBy=multi-user.target',
    );
    await box.write('/etc/cloud/cloud.cfg', 'cloud_init_modules:\n - update_hostname\n - update_etc_hosts\n');
    await box.sh(`echo raspberrypi > /etc/hostname; sed -i s/${box.name}/raspberrypi/ /etc/hosts
      rm -r /opt/pinch; apt-get install -y /tmp/minion.deb; systemctl enable avahi-daemon`);
  }

  test('names itself with a wrong clock, keeps the name through a reboot, and notices another board', async () => {
    const names = await nameService({ '10000000a1b2c3d4': 'kiosk-1' }, box.hostAddress);
    const fleet = await masterFor(box, {
      'states/top.sls': example('# top.sls'),
      'states/name.sls': example('minion.named').replace('https://assets.example.org/names', names),
      'states/kiosk.sls': 'echo "$(hostname) {{ pillar.secret }} {{ None | strftime("%Y") }}" >> /root/runs: cmd.run',
      'pillar/top.sls': "base: {'kiosk-*': [secret]}",
      'pillar/secret.sls': 'secret: of-{{ grains.id }}',
    });
    await fleet.pinch('*', 'state.apply');
    await putInBoard('10000000a1b2c3d4');
    await makeImage(await buildDeb(fleet.root, '1.0'));
    await box.write('/boot/firmware/pinch.conf', await bootFile(fleet, 'names=kiosk-*'));
    await box.reboot();

    await untilFile('/root/runs', 'kiosk-1 of-kiosk-1 1970\n');
    await untilFile('/run/announced', 'kiosk-1\n');
    const [naming] = Object.keys(await fleet.runJson('jobs.list_jobs'));
    expect(Object.values((await fleet.runJson('jobs.lookup_jid', naming))['kiosk-1'])).toMatchObject([
      { result: true, changes: { old: PLACEHOLDER, new: 'kiosk-1' } },
    ]);
    expect(await box.read('/boot/firmware/pinch.conf')).toMatch(/enrol_token:$/);
    expect(await box.read('/etc/cloud/cloud.cfg.d/99-pinch-hostname.cfg')).toContain('preserve_hostname: true');

    await box.reboot();
    expect(await box.sh('hostname; getent hosts 127.0.1.1')).toMatch(/^kiosk-1\n127\.0\.1\.1\s+kiosk-1$/);
    await expect.poll(() => fleet.pinchJson('*', 'cmd.run', 'date +%Y'), PATIENTLY).toEqual({ 'kiosk-1': '1970' });
    expect(await box.read('/root/runs')).toBe('kiosk-1 of-kiosk-1 1970');

    await fleet.key('--rename', '10000000a1b2c3d4', 'kiosk-2', '-y');
    expect(await fleet.pinchJson('kiosk-2', 'cmd.run', 'hostname')).toEqual({ 'kiosk-2': 'kiosk-2' });
    await untilFile('/root/runs', 'kiosk-1 of-kiosk-1 1970\nkiosk-2 of-kiosk-2 1970\n');

    await putInBoard('10000000ffffffff');
    await box.reboot();
    const successor = { id: PLACEHOLDER, status: 'pending', hint: 'was kiosk-2 on the board 10000000a1b2c3d4' };
    await untilKeys(fleet, [{ id: 'kiosk-2' }, successor]);
    await box.sh('rm /root/runs');
    await fleet.key('--replace', 'kiosk-2', '10000000ffffffff', '-y');
    await untilFile('/root/runs', 'kiosk-2 of-kiosk-2 1970\n');
  });
});

describe('enrol.ssh', () => {
  const box = useContainer();

  test('installs and accepts a device through sshd and sudo, and leaves nothing if the login fails', async () => {
    const fleet = await masterFor(box);
    const key = join(fleet.root, 'key');
    await host(['ssh-keygen', '-q', '-t', 'ed25519', '-N', '', '-f', key]);
    fleet.write('known', `${box.address} ${await box.read('/etc/ssh/ssh_host_ed25519_key.pub')}`);
    await box.sh("useradd --create-home pi; echo 'pi ALL=NOPASSWD: ALL' > /etc/sudoers.d/pi; rm -r /opt/pinch");
    const ssh = `ssh=-F none -i ${key} -o IdentityAgent=none -o BatchMode=yes -o UserKnownHostsFile=${fleet.root}/known`;
    const enrol = () => fleet.run('enrol.ssh', `pi@${box.address}`, 'name=till', ssh);

    expect(await enrol()).toMatchObject({ status: 1, stderr: expect.stringContaining('Permission denied') });
    await untilKeys(fleet, []);

    await box.write('/home/pi/.ssh/authorized_keys', fleet.read('key.pub'));
    const enrolled = await enrol();
    expect(enrolled, enrolled.stderr).toMatchObject({ status: 0, stdout: 'till is enrolled and accepted.\n' });
    expect(await fleet.pinchJson('till', 'cmd.run', 'hostname')).toEqual({ till: 'till' });
    expect(await box.sh('find /tmp -user pi')).toBe('');
    expect(await enrol()).toMatchObject({ status: 1, stderr: expect.stringContaining('is in use') });
  });
});

describe('the state for a Salt fleet', () => {
  const box = useContainer();

  test('keeps the ID, the grains and the hostname', async () => {
    const fleet = await masterFor(box, {
      'pillar/top.sls': 'base: {"G@roles:web and G@site:hall:b": [secret]}',
      'pillar/secret.sls': 'secret: kept',
    });
    await box.copy(await buildDeb(fleet.root, '1.0'), `${STATE_TREE}/pinch/pinch-minion.deb`);
    await box.write('/etc/salt/minion', 'master: salt\nmaster_port: 4506\nid: web_1.example.org\nroot_dir: /tmp/salt');
    await box.write('/etc/salt/minion.d/site.conf', 'grains: {site: {hall: b}}');
    await box.write('/etc/salt/minion.d/empty.conf', '# nothing');
    await box.write('/etc/salt/grains', 'roles: [web]');
    const sls = example('/etc/salt/grains')
      .replace('pinch.example.org', box.hostAddress)
      .replace('8883', String(fleet.port))
      .replace('5f0c…e1a9', fleet.finger);
    // pinch-call stands in for Salt here, on Salt's config.
    const run = () => apply(box, sls, '--config-dir=/etc/salt');
    expect((await run()).filter(({ result }) => !result)).toEqual([]);

    await untilKeys(fleet, [{ id: 'web_1.example.org', status: 'pending' }]);
    await fleet.key('-A', '-y');
    await fleet.untilUp('web_1.example.org');
    expect(await fleet.pinchJson('*', 'pillar.get', 'secret')).toEqual({ 'web_1.example.org': 'kept' });
    expect(await box.sh('hostname')).toBe(box.name);
    expect((await run()).filter((state) => !state.result || changed(state))).toEqual([]);
  });
});
