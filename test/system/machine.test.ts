import { describe, expect, test } from 'vitest';
import { useContainer } from './support/container.ts';
import { apply, call, converge } from './support/states.ts';

describe('on a booted machine', () => {
  const box = useContainer();

  test("systemd's own tools show the hostname, time zone and locale, also after a reboot", async () => {
    await converge(
      box,
      `
system: {network.system: [enabled: True, hostname: gate-7.lab.example, apply_hostname: True]}
Pacific/Auckland: timezone.system
en_NZ ISO-8859-1: locale.present
C.UTF-8: locale.system
gb: keyboard.system
`,
    );
    const shown =
      'hostname; hostname -f; timedatectl show --value -p Timezone; locale -a | grep -x en_NZ; localectl status';
    const expected = /^gate-7\ngate-7.lab.example\nPacific\/Auckland\nen_NZ\n.*LANG=C.UTF-8.*X11 Layout: gb/s;
    expect(await box.sh(shown)).toMatch(expected);
    await box.reboot();
    expect(await box.sh(shown)).toMatch(expected);
    expect(await call(box, 'dnsutil.A', 'gate-7')).toEqual(['127.0.1.1']);
  });

  test('a parameter that the kernel refuses, as it does all in a container, is not stored', async () => {
    const [refused] = await apply(box, 'net.ipv4.ip_default_ttl: {sysctl.present: [value: 63]}');
    expect(refused).toMatchObject({ result: false, comment: expect.stringContaining('read-only') });
    expect(await box.sh('ls /etc/sysctl.d')).not.toContain('salt');
  });

  test('file systems are mounted, remounted and unmounted, and one that fails stays out of fstab', async () => {
    await box.write('/etc/fstab', '# by hand\n');
    const scratch = (opts: string) =>
      `/mnt/my logs: {mount.mounted: [device: tmpfs, fstype: tmpfs, mkmnt: True, opts: '${opts}']}`;
    await converge(
      box,
      `
${scratch('size=2m,mode=0755,nofail')}
/mnt/view: {mount.mounted: [device: /usr/share, fstype: none, opts: bind, mkmnt: True]}
LABEL=data: {mount.fstab_present: [fs_file: /data, fs_vfstype: ext4, fs_mntops: noauto]}
`,
    );
    await converge(box, scratch('size=4m,noexec'));
    expect(await box.sh("findmnt -no OPTIONS '/mnt/my logs'")).toMatch(/noexec.*size=4096k/);
    expect(await box.sh('findmnt --fstab -no TARGET')).toBe('/mnt/my logs\n/mnt/view\n/data');
    const [failed] = await apply(box, '/mnt/usb: {mount.mounted: [device: /dev/absent, fstype: ext4, mkmnt: True]}');
    expect(failed.result).toBe(false);
    await converge(
      box,
      `
/mnt/my logs: {mount.unmounted: [persist: True]}
/mnt/view/: {mount.unmounted: [persist: True]}
LABEL=data: {mount.fstab_absent: [fs_file: /data]}
`,
    );
    expect(await box.read('/etc/fstab')).toBe('# by hand');
  });

  test('firewall rules are added in order, saved and removed', async () => {
    const ssh =
      "chain: INPUT, jump: LOGGED, proto: tcp, dports: [22, 2222], source: '!10.0.0.0/8', comment: not from home";
    await converge(
      box,
      `
LOGGED: iptables.chain_present
ssh: {iptables.append: [${ssh}]}
known: {iptables.insert: [position: 1, chain: INPUT, jump: ACCEPT, match: state, connstate: ESTABLISHED]}
forward: {iptables.set_policy: [chain: FORWARD, policy: DROP, save: True]}
`,
    );
    expect((await box.sh("grep -e '^-A' -e ^:FORWARD /etc/iptables/rules.v4")).split('\n')).toEqual([
      ':FORWARD DROP [0:0]',
      '-A INPUT -m state --state ESTABLISHED -j ACCEPT',
      '-A INPUT ! -s 10.0.0.0/8 -p tcp -m multiport --dports 22,2222 -m comment --comment "not from home" -j LOGGED',
    ]);
    await converge(box, `ssh: {iptables.delete: [${ssh}]}\nLOGGED: iptables.chain_absent\nall: iptables.flush`);
  });

  test('functions describe the machine', async () => {
    expect(await call(box, 'network.ip_addrs')).toEqual([box.address]);
    expect(await call(box, 'network.interfaces')).toMatchObject({
      eth0: { up: true, inet: [{ netmask: '255.255.255.0' }] },
    });
    expect(await call(box, 'disk.usage')).toMatchObject({
      '/run': { filesystem: 'tmpfs', capacity: expect.stringMatching(/%$/) },
    });
    expect(await call(box, 'status.meminfo')).toMatchObject({ MemTotal: { unit: 'kB' } });
    expect(await call(box, 'status.uptime')).toMatchObject({ seconds: expect.any(Number), users: 0 });
  });

  test('a Wi-Fi key reaches its profile and nothing else', async () => {
    await box.sh('mkdir /etc/NetworkManager');
    await box.write('/usr/local/bin/nmcli', '#!/bin/sh\necho "$@" >> /tmp/nmcli; echo running\n', '755');
    const profile = '/etc/NetworkManager/system-connections/shop.nmconnection';
    const first = await converge(box, "shop: {wifi.present: [ssid: 'Café;1', psk: 'sesame\\one', priority: 5]}");
    await box.sh(`printf '\\n[proxy]\\nmethod=0\\n' >> ${profile}`);
    const second = await converge(
      box,
      "shop: {wifi.present: [ssid: 'Café;1', psk_pillar: 'wifi:key']}",
      'pillar={"wifi": {"key": "sesame two"}}',
    );
    const refused = await apply(box, 'a: {wifi.present: [psk: sesame]}\nb: {wifi.present: [psk: 01234567]}');
    expect(refused.map(({ result }) => result)).toEqual([false, false]);
    expect(JSON.stringify([first, second, refused]) + (await box.read('/tmp/nmcli'))).not.toMatch(/sesame|1234567/);
    expect(await box.sh(`stat -c '%U %a' ${profile}; grep -e ^ssid -e ^psk -e priority -e proxy ${profile}`)).toBe(
      'root 600\nssid=67;97;102;195;169;59;49;\npsk=sesame two\n[proxy]',
    );
    await converge(box, 'shop: wifi.absent');
  });

  test('the boot files are found in /boot/firmware, not in the notes that point there', async () => {
    for (const name of ['config.txt', 'cmdline.txt']) await box.write(`/boot/${name}`, 'This file has moved.\n');
    await box.write('/boot/firmware/config.txt', 'dtparam=audio=on\n');
    await box.write('/boot/firmware/cmdline.txt', 'root=/dev/sda2 splash\n');
    await converge(
      box,
      `
buses: {raspi.config: [dtparams: {spi: on}]}
w1-gpio: raspi.overlay
boot: {raspi.cmdline: [present: quiet, absent: splash]}
`,
    );
    expect(await box.sh('cd /boot; cat firmware/config.txt firmware/cmdline.txt config.txt')).toBe(
      'dtparam=audio=on\ndtparam=spi=on\ndtoverlay=w1-gpio\nroot=/dev/sda2 quiet\nThis file has moved.',
    );
  });
});

// A container shares the host's kernel, so here /proc and /sys are plain files, and the programs are stand-ins.
describe('against fixture files', () => {
  const box = useContainer();

  test('kernel modules, parameters, swap and sensors', async () => {
    await box.sh('mount -t tmpfs fixture /proc; mount -t tmpfs fixture /sys');
    const files = {
      '/proc/modules': 'snd_bcm2835 24576 0 - Live\n',
      '/proc/swaps': 'Filename Type Size Used Priority\n',
      '/proc/sys/vm/swappiness': '6\n',
      '/etc/modules': 'snd-bcm2835\n',
      [`/lib/modules/${await box.sh('uname -r')}/modules.builtin`]: 'kernel/drivers/block/loop.ko\n',
      '/sys/class/thermal/thermal_zone0/temp': '48312\n',
      '/sys/devices/platform/soc/soc:firmware/get_throttled': '50001\n',
    };
    for (const [path, content] of Object.entries(files)) await box.write(path, content);
    const modprobe =
      'if [ $1 = --remove ]; then sed -i /^$2/d /proc/modules; else echo $1 | tr - _ >> /proc/modules; fi';
    await box.write('/usr/local/sbin/modprobe', `#!/bin/sh\n${modprobe}\n`, '755');
    await box.write('/usr/local/sbin/swapon', '#!/bin/sh\necho $1 file 1024 0 -2 >> /proc/swaps\n', '755');
    await converge(
      box,
      `
buses: {kmod.present: [mods: [i2c-dev, loop], persist: True]}
snd_bcm2835: {kmod.absent: [persist: True]}
vm.swappiness: {sysctl.present: [value: 1]}
/var/swap: mount.swap
`,
    );
    expect(
      await box.sh('cat /proc/modules /etc/modules /etc/modules-load.d/salt_managed.conf; tail -1 /etc/fstab'),
    ).toBe('i2c_dev\n#snd-bcm2835\ni2c-dev\nloop\n/var/swap\tnone\tswap\tdefaults\t0\t0');
    expect(await box.sh('cat /proc/sys/vm/swappiness /etc/sysctl.d/99-salt.conf')).toBe('1\nvm.swappiness = 1');
    expect(await call(box, 'raspi.temperature')).toBe(48.312);
    expect(await call(box, 'raspi.throttled')).toMatchObject({
      now: { under_voltage: true, throttled: false },
      since_boot: { under_voltage: true, throttled: true, frequency_capped: false },
    });
  });
});
