import { expect, test } from 'vitest';
import { useContainer } from './support/container.ts';
import { apply, call, changed, converge } from './support/states.ts';

const box = useContainer();

function unit(service = 'ExecStart=/bin/sleep infinity'): string {
  return `[Service]\n${service}\n[Install]\nWantedBy=multi-user.target\n`;
}

function managedUnit(name: string, content: string): string {
  return `/etc/systemd/system/${name}.service: {file.managed: [contents: ${JSON.stringify(content)}]}\n`;
}

const stateOf = async (name: string) =>
  (await box.attempt(`systemctl is-active ${name}; systemctl is-enabled ${name}`)).stdout;
const mainPid = (name: string) => box.sh(`systemctl show --value --property=MainPID ${name}`);

test('a unit that the same run writes is started, enabled, stopped and disabled', async () => {
  const [, started] = await converge(box, `${managedUnit('lamp', unit())}lamp: {service.running: [enable: true]}`);
  expect(started?.changes).toEqual({ lamp: true });
  expect(await stateOf('lamp')).toBe('active\nenabled\n');
  await converge(box, 'lamp: service.disabled');
  expect(await stateOf('lamp')).toBe('active\ndisabled\n');
  await converge(box, 'lamp: service.enabled');
  await converge(box, 'lamp: {service.dead: [enable: "False"]}');
  expect(await stateOf('lamp')).toBe('inactive\ndisabled\n');
});

test('a watch restarts with the changed unit, and reloads if asked', async () => {
  const sls = (seconds: number, reload: boolean) =>
    `${managedUnit('fan', unit(`ExecStart=/bin/sleep ${seconds}\nExecReload=/bin/touch /run/reloaded-${seconds}`))}` +
    `fan: {service.running: [reload: ${reload}, watch: [file: /etc/systemd/system/fan.service]]}`;
  await converge(box, sls(1001, false));
  await converge(box, sls(1002, false));
  const pid = await mainPid('fan');
  expect(await box.sh(`ps -o args= ${pid}`)).toBe('/bin/sleep 1002');
  await converge(box, sls(1003, true));
  expect(await mainPid('fan')).toBe(pid);
  expect(await box.sh('ls /run/reloaded-*')).toBe('/run/reloaded-1003');
});

test('a watch restarts a running service even when its state also enables it', async () => {
  await box.write('/etc/systemd/system/valve.service', unit());
  await box.sh('systemctl start valve');
  const pid = await mainPid('valve');
  await converge(
    box,
    '/etc/valve: {file.managed: [contents: open]}\nvalve: {service.running: [enable: true, watch: [/etc/valve]]}',
  );
  expect(await mainPid('valve')).not.toBe(pid);
  expect(await stateOf('valve')).toBe('active\nenabled\n');
});

test("a new unit file that overrides a package's is noticed", async () => {
  await box.write('/lib/systemd/system/pump.service', unit());
  await box.sh('systemctl enable --now pump');
  await converge(
    box,
    `${managedUnit('pump', unit('ExecStart=/bin/sleep 2001'))}pump: {service.running: [watch: [file: /etc/systemd/*]]}`,
  );
  expect(await box.sh(`ps -o args= ${await mainPid('pump')}`)).toBe('/bin/sleep 2001');
});

test('masks are set and lifted', async () => {
  await box.write('/lib/systemd/system/radio.service', unit());
  const [masked] = await converge(box, 'radio: service.masked');
  expect(masked?.changes).toEqual({ masked: { old: false, new: true } });
  expect(await apply(box, 'radio: service.running')).toMatchObject([
    { result: false, comment: expect.stringContaining('masked') },
  ]);
  await converge(box, 'radio: service.unmasked');
  await converge(box, 'radio: {service.masked: [runtime: true]}');
  await converge(box, 'radio: {service.running: [unmask_runtime: true, enable: true]}');
  expect(await stateOf('radio')).toBe('active\nenabled\n');
});

test('instances, timers and init scripts work too', async () => {
  await box.write('/etc/systemd/system/port@.service', unit());
  await box.write('/etc/systemd/system/tick.service', '[Service]\nExecStart=/bin/true\n');
  await box.write('/etc/systemd/system/tick.timer', '[Timer]\nOnCalendar=yearly\n[Install]\nWantedBy=timers.target\n');
  const header = [
    'BEGIN INIT INFO',
    'Provides: legacy',
    'Default-Start: 2 3 4 5',
    'Default-Stop: 0 1 6',
    'END INIT INFO',
  ];
  await box.write(
    '/etc/init.d/legacy',
    `#!/bin/sh\n${header.map((line) => `${line.includes(':') ? '#' : '###'} ${line}\n`).join('')}`,
    '755',
  );
  const names = ['port@ttyS0', 'tick.timer', 'legacy'];
  await converge(box, names.map((name) => `${name}: {service.running: [enable: true]}`).join('\n'));
  await converge(box, names.map((name) => `${name}: {service.dead: [enable: false]}`).join('\n'));
  expect(await apply(box, 'tick: service.enabled')).toMatchObject([{ result: true, changes: {} }]);
});

test('a unit that dies fails its state with its log, and one that keeps restarting can be stopped', async () => {
  await box.write(
    '/etc/systemd/system/camera.service',
    unit("ExecStart=/bin/sh -c 'echo no camera; sleep 0.2; exit 1'\nRestart=always\nRestartSec=600"),
  );
  const [state] = await apply(box, 'camera: {service.running: [init_delay: 2]}');
  expect(state).toMatchObject({ result: false, comment: expect.stringContaining('no camera') });
  await converge(box, 'camera: service.dead');
});

test('a missing unit cannot run, but is dead and disabled', async () => {
  const states = await apply(
    box,
    ['running', 'enabled', 'dead', 'disabled'].map((fun) => `${fun}: {service.${fun}: [name: ghost]}`).join('\n'),
  );
  expect(states.map(({ result }) => result)).toEqual([false, false, true, true]);
});

test('one systemctl call serves a run, yet what an earlier command did is seen', async () => {
  await box.write('/etc/systemd/system/many@.service', unit());
  await box.write('/usr/local/bin/systemctl', '#!/bin/sh\necho "$1" >> /run/calls\nexec /bin/systemctl "$@"\n', '755');
  await box.sh('/bin/systemctl start many@1 many@2 many@3');
  const [first, ...others] = [1, 2, 3].map((index) => `many@${index}: service.running\n`);
  expect((await apply(box, first + others.join(''))).map(changed)).toEqual([false, false, false]);
  expect(await box.sh('cat /run/calls; rm /usr/local/bin/systemctl')).toBe('show');
  const states = await apply(box, `${first}systemctl stop many@3: cmd.run\n${others.join('')}`);
  expect(states.map(changed)).toEqual([false, true, false, true]);
});

test('functions control and describe units', async () => {
  const before = await mainPid('cron');
  expect(await call(box, 'service.restart', 'cron')).toBe(true);
  expect(await mainPid('cron')).not.toBe(before);
  expect(await call(box, 'service.status', 'cron')).toBe(true);
  expect(await call(box, 'service.status', 'cro*')).toEqual({ cron: true });
  expect(await call(box, 'service.available', 'ghost')).toBe(false);
  expect(await call(box, 'service.get_enabled')).toContain('cron');
  expect(await call(box, 'service.systemctl_reload')).toBe(true);
});

test('a command runs as another user, with their groups, home and profile', async () => {
  await box.sh(`useradd --create-home --groups video pi; echo 'echo hello; export SITE=barn' >> /home/pi/.profile`);
  await box.write('/srv/salt/who.sh', '#!/bin/sh\nid -un\n');
  const states = await apply(
    box,
    'echo $(id -Gn) $PWD $HOME $SITE: {cmd.run: [runas: pi]}\nsalt://who.sh: {cmd.script: [runas: pi]}',
  );
  expect(states.map(({ changes }) => changes.stdout)).toEqual(['pi video /home/pi /home/pi barn', 'pi']);
});
