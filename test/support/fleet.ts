// A master and minions as real processes on loopback, below one scratch folder.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { command, scratchFolder, startCommand } from './scratch-device.ts';

export const PATIENTLY = { timeout: 30_000, interval: 50 };

/** A daemon that can be stopped and started again. Whatever runs when the test ends is killed. */
function daemon(name: string, configDir: string) {
  let current: ReturnType<typeof startCommand> | undefined;
  const self = {
    configDir,
    /** The folder of the bundles that it is started from. */
    build: 'dist',
    get pid() {
      return current?.child.pid;
    },
    get stdout() {
      return current?.seen.stdout ?? '';
    },
    get log() {
      return current?.seen.stderr ?? '';
    },
    get running() {
      return current?.child.exitCode === null && current.child.signalCode === null;
    },
    launch() {
      current = startCommand(name, ['-c', configDir], '', self.build);
      return current;
    },
    async stop(signal = 'SIGTERM') {
      if (!self.running) return;
      const exited = new Promise((resolve) => current.child.once('exit', resolve));
      current.child.kill(signal);
      await exited;
    },
  };
  onTestFinished(() => self.stop('SIGKILL'));
  return self;
}

/** The config lines by which the master and the devices reach an outside broker. */
export interface Outside {
  master: string;
  minion: string;
}

/**
 * `files` go below the root: `states/…`, `pillar/…`. `config` is added to the master's.
 * With PINCH_TEST_BROKER=mosquitto, devices go through Mosquitto unless `outside` is given, or null.
 */
export async function startFleet({ files = {}, config = 'auto_accept: true', outside = undefined as Outside } = {}) {
  if (outside === undefined && process.env.PINCH_TEST_BROKER === 'mosquitto')
    outside = await (await import('./fleet-broker.ts')).startFleetBroker();
  const { root, write } = scratchFolder({ 'states/.keep': '', 'pillar/.keep': '', ...files });
  if (outside) write('master/master.d/outside.conf', outside.master);
  const writeMasterConfig = (port: number) =>
    write(
      'master/master',
      `root_dir: @ROOT@/master\ninterface: 127.0.0.1\nport: ${port}\n` +
        'file_roots: {base: [@ROOT@/states]}\npillar_roots: {base: [@ROOT@/pillar]}\n',
    );
  writeMasterConfig(0);
  write('master/master.d/test.conf', config);

  const master = Object.assign(daemon('pinch-master', join(root, 'master')), {
    data: join(root, 'master/var/lib/pinch/master'),
    async start() {
      master.launch();
      await expect.poll(() => master.stdout + (master.running ? '' : master.log), PATIENTLY).toContain('master_finger');
    },
  });
  await master.start();
  const port = Number(/master_port: (\d+)/.exec(master.stdout)[1]);
  const finger = /master_finger: (\w+)/.exec(master.stdout)[1];
  writeMasterConfig(port);

  const on =
    (name: string, configDir: string) =>
    (...args: string[]) =>
      command(name, ['-c', configDir, ...args]);
  const json =
    (run, ...flags: string[]) =>
    async (...args: string[]) => {
      const { stdout, stderr } = await run('--out=json', ...flags, ...args);
      if (!stdout) throw new Error(`${args.join(' ')}: ${stderr}`);
      return JSON.parse(stdout);
    };
  const [pinch, key, run] = ['pinch', 'pinch-key', 'pinch-run'].map((name) => on(name, master.configDir));
  const runJson = json(run);

  const untilUp = (...ids: string[]) =>
    expect.poll(() => runJson('manage.up'), PATIENTLY).toEqual(expect.arrayContaining(ids));
  const untilDown = (...ids: string[]) =>
    expect.poll(() => runJson('manage.down'), PATIENTLY).toEqual(expect.arrayContaining(ids));

  /** `name` is its folder, and the ID that it asks for unless `config` says otherwise. It is not started. */
  function minion(name: string, config = '') {
    const lines = `${outside?.minion ?? `master: 127.0.0.1\nmaster_port: ${port}`}\nmaster_finger: '${finger}'`;
    write(`${name}/minion`, `id: ${name}\nroot_dir: @ROOT@/${name}\n${lines}\n`);
    write(`${name}/minion.d/test.conf`, config);
    const call = on('pinch-call', join(root, name));
    const data = join(root, name, 'var/lib/pinch/minion');
    return Object.assign(daemon('pinch-minion', join(root, name)), { call, callJson: json(call), data });
  }

  /** Starts minions, and waits until they are accepted and connected. */
  async function enrol(...names: string[]) {
    const minions = names.map((name) => minion(name));
    for (const each of minions) each.launch();
    await untilUp(...names);
    return minions;
  }

  const read = (path: string) => {
    try {
      return readFileSync(join(root, path), 'utf8');
    } catch {
      return undefined;
    }
  };

  return {
    ...{ root, write, read, master, outside, port, finger, minion, enrol, untilUp, untilDown },
    ...{ pinch, key, run, pinchJson: json(pinch, '--static'), keyJson: json(key), runJson },
    /** Waits until a file below the root has this content. */
    untilFile: (path: string, content: string) => expect.poll(() => read(path), PATIENTLY).toBe(content),
  };
}
