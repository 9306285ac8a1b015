// What a device does by itself, on a booted Debian with the minion from the .deb and Node 18.
import { describe, expect, test } from 'vitest';
import { type Container, useContainer } from './support/container.ts';
import { enrolled, ID } from './support/enrolled.ts';
import { until } from './support/host.ts';

const TOP = { 'states/top.sls': "base: {'*': [site]}" };
const EVENTUALLY = { timeout: 120_000, interval: 200 };
const bootOf = (box: Container) => box.read('/proc/sys/kernel/random/boot_id');

describe('the lifeline', () => {
  const box = useContainer();
  const OPEN = 'iptables -F';
  // As with most firewalls, the connection that is already open lives on.
  const CLOSED = 'iptables -A OUTPUT -p tcp --syn -j DROP';
  const rules = (seconds: number) => `/etc/firewall: {file.managed: [contents: ${CLOSED}, lifeline: ${seconds}]}`;
  const WATCHER = 'firewall: {service.running: [watch: [file: /etc/firewall]]}';

  test('undoes a firewall that shuts the master out: at once, after a power cut, and after a reboot', async () => {
    await box.write('/etc/firewall', OPEN);
    await box.write(
      '/etc/systemd/system/firewall.service',
      '[Unit]\nBefore=pinch-minion.service\n[Service]\nType=oneshot\nRemainAfterExit=yes\n' +
        'ExecStart=/bin/sh /etc/firewall\n[Install]\nWantedBy=multi-user.target\n',
    );
    await box.sh('systemctl enable --now firewall');
    const fleet = await enrolled(box, { ...TOP, 'states/site.sls': `${rules(3)}\n${WATCHER}` });
    const start = async () => /\d{20}/.exec((await fleet.pinch(ID, 'state.apply', '--async')).stdout)[0];
    const untilUndone = async (jid: string) => {
      await expect.poll(async () => (await fleet.run('jobs.lookup_jid', jid)).stdout, EVENTUALLY).toContain('undid');
    };

    expect((await fleet.apply()).at(-1)).toMatchObject({
      result: false,
      changes: { restored: ['/etc/firewall'], restarted: ['firewall'] },
    });
    expect(await box.read('/etc/firewall')).toBe(OPEN);

    fleet.write('states/site.sls', `${rules(6)}\n${WATCHER}`);
    const cut = await start();
    await until('the firewall to close', async () => (await box.sh('iptables -S OUTPUT')).includes('DROP'));
    await box.cutPower();
    await untilUndone(cut);
    expect(await box.read('/etc/firewall')).toBe(OPEN);

    const reboot = 'new rules: {system.reboot: [onchanges: [file: /etc/firewall]]}\ntouch /resumed: cmd.run';
    fleet.write('states/site.sls', `${rules(6)}\n${reboot}`);
    await untilUndone(await start());
    await box.nextBoot();
    expect(await box.read('/etc/firewall')).toBe(OPEN);
    expect(await box.sh('test ! -e /resumed; pinch-call state.apply || true')).toContain('not tried again');
    expect((await fleet.run('fleet.status')).stdout).toContain('failed');
  }, 400_000);
});

describe('reboots', () => {
  const box = useContainer();

  test('come after the result is safe, go on with the run without a master, and cannot loop', async () => {
    const site = `echo >> /runs; until [ -e /go ]; do sleep 0.1; done: cmd.run
always: system.reboot
touch /resumed: cmd.run
drift: {schedule.present: [function: state.apply, run_on_start: true, seconds: 1]}`;
    const fleet = await enrolled(box, { ...TOP, 'states/site.sls': site });
    const [jid] = /\d{20}/.exec((await fleet.pinch(ID, 'state.apply', '--async')).stdout);
    const runs = async () => (await box.attempt('cat /runs')).stdout.length;
    await until('the run', runs);
    await fleet.master.stop('SIGKILL');
    await box.sh('touch /go');
    await box.nextBoot();
    const boot = await bootOf(box);
    await fleet.master.start();
    await expect
      .poll(async () => (await fleet.run('jobs.lookup_jid', jid)).stdout, EVENTUALLY)
      .toContain('will reboot');
    await until('scheduled runs', async () => (await runs()) > 4);
    await box.sh('test -e /resumed');
    expect((await fleet.run('jobs.list_jobs')).stdout).toContain('device:reboot');
    expect((await box.attempt('pinch-call --local state.single system.reboot x queue=True')).stdout).toContain(
      'leaves to you',
    );
    expect(await bootOf(box)).toBe(boot);

    await box.attempt('rm /etc/pinch/schedule; pinch-call --local system.reboot');
    await box.nextBoot();
  });
});

describe('a device whose clock is unset', () => {
  const box = useContainer();

  test("keeps its windows by the master's time, and is upgraded under systemd", async () => {
    const hour = (step: number) => `${(new Date().getUTCHours() + step) % 24}:00`;
    await box.write('/etc/pinch/minion.d/window.conf', `maintenance_windows: ${hour(0)}-${hour(2)}`);
    await box.write(
      '/etc/systemd/system/pinch-minion.service.d/clock.conf',
      `[Service]\nEnvironment=LD_PRELOAD=${await box.sh('ls /usr/lib/*/faketime/libfaketimeMT.so.1')}\n` +
        `Environment=FAKETIME_DONT_FAKE_MONOTONIC=1 "FAKETIME=@1970-01-02 ${hour(12)}:00"\n`,
    );
    const fleet = await enrolled(box, { ...TOP, 'states/site.sls': 'date +%Y: cmd.run' });
    expect(await fleet.apply()).toMatchObject([{ changes: { stdout: '1970' } }]);

    await box.setLink('down');
    await box.sh('echo "// old" >> /usr/lib/pinch/pinch-minion.js; systemctl restart pinch-minion');
    const status = async () => (await box.attempt('pinch-call minion.status')).stdout;
    await expect.poll(status, EVENTUALLY).toContain('does not know the time');
    await box.setLink('up');
    await expect.poll(status, EVENTUALLY).toMatch(/postponing:\s+None/);

    const { upgraded, build } = (await fleet.pinchJson(ID, 'minion.upgrade'))[ID];
    expect(upgraded).toBe(true);
    const minions = "pgrep -af 'pinch-minion(.js)? --wai[t]'";
    await expect.poll(() => box.sh(minions), EVENTUALLY).toMatch(new RegExp(`^[^\n]*/${build}/[^\n]*$`));
    const pid = await box.sh('systemctl show --value --property=MainPID pinch-minion');
    expect(await box.sh(minions)).toMatch(new RegExp(`^${pid} `));
    expect(await fleet.pinchJson(ID, 'service.restart', 'pinch-minion')).toEqual({ [ID]: true });
    expect(await status()).toContain(build);
  });
});

describe('a failing disk', () => {
  const box = useContainer();

  test('leaves the minion reachable and whole, and is named', async () => {
    await box.sh(`mkdir -p /card /var/lib/pinch /var/cache/pinch; mount -t tmpfs -o size=1m card /card
      mkdir /card/lib /card/cache; mount --bind /card/lib /var/lib/pinch; mount --bind /card/cache /var/cache/pinch
      echo old > /card/note`);
    await box.write('/etc/pinch/minion.d/card.conf', 'allow_volatile_key: true');
    const fleet = await enrolled(box, { ...TOP, 'states/site.sls': '/card/note: {file.managed: [contents: new]}' });
    await fleet.apply('test=True');
    const expectNamed = async (fault: string, words: string) => {
      await box.sh('systemctl stop pinch-minion');
      await fleet.untilDown(ID);
      await box.sh('systemctl start pinch-minion');
      await fleet.untilUp(ID);
      expect(await fleet.apply('site')).toMatchObject([{ result: false, comment: expect.stringContaining(words) }]);
      expect(await fleet.pinch(ID, 'state.apply')).toMatchObject({ status: 1, stdout: expect.stringContaining(words) });
      expect(await fleet.pinchJson('-G', `disk_fault:${fault}`, 'cmd.run', 'cat /card/note')).toEqual({ [ID]: 'old' });
      expect(await box.sh("find /card -name '.*'")).toBe('');
    };
    await box.attempt('cat /dev/zero > /card/filler');
    await expectNamed('full', 'no space');
    await box.sh('rm /card/filler; mount -o remount,ro /card');
    await expectNamed('read-only', 'read-only');
    await box.sh('mount -o remount,rw /card');
    expect(await fleet.pinch(ID, 'state.apply')).toMatchObject({ status: 0 });

    await box.sh(`systemctl stop pinch-minion; mkdir /run/upper /run/work
      mount -t overlay -o lowerdir=/card/lib,upperdir=/run/upper,workdir=/run/work overlay /var/lib/pinch
      rm /etc/pinch/minion.d/card.conf; systemctl start pinch-minion`);
    await expect
      .poll(async () => (await fleet.pinch(ID, 'state.single', 'system.reboot', 'x')).stdout, EVENTUALLY)
      .toContain('forgets all changes at a reboot, so a reboot could loop');
    const { stderr } = await box.attempt(
      'systemctl stop pinch-minion; rm -r /var/lib/pinch/*; timeout 60 pinch-minion',
    );
    expect(stderr).toContain('each boot would enrol a new device');
  });
});
