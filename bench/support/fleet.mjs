// A master and minion processes on loopback, of Pinch or of Salt. Both take the same commands.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { run, until } from './processes.mjs';
import { freePort } from './proxy.mjs';
import { PROJECT } from './scratch.mjs';

/** Its core grains would otherwise ask DNS and clouds' metadata servers. */
export const SALT_OFFLINE = { enable_fqdns_grains: false, metadata_server_grains: false };

/** `suffix` is what follows `pinch` in the command's name. */
export function pinchCommand(suffix) {
  return [process.execPath, join(PROJECT, 'dist', `pinch${suffix}.js`)];
}

class Fleet {
  minions = [];

  constructor(scratch, name) {
    this.scratch = scratch;
    this.name = name;
  }

  /** JSON is YAML. */
  configure(folder, role, settings) {
    const dir = this.scratch.path(this.name, folder);
    this.scratch.write(join(this.name, folder, role), JSON.stringify({ root_dir: dir, ...settings }));
    return dir;
  }

  configureMaster(settings) {
    this.configDir = this.configure('master', 'master', {
      interface: '127.0.0.1',
      auto_accept: true,
      file_roots: { base: [this.scratch.path('states')] },
      pillar_roots: { base: [this.scratch.path('pillar')] },
      ...settings,
    });
  }

  launchMaster() {
    this.master = this.scratch.launch(`${this.name}-master`, [...this.command('-master'), '-c', this.configDir]);
  }

  /** Starts pi-1, pi-2 and so on, and waits until they answer. */
  async addMinions(count, settings = {}) {
    for (let n = 0; n < count; n += 1) {
      const id = `pi-${this.minions.length + 1}`;
      const dir = this.configure(id, 'minion', { id, ...this.minionSettings, ...settings });
      const child = this.scratch.launch(`${this.name}-${id}`, [...this.command('-minion'), '-c', dir]);
      this.minions.push({ id, dir, child, pid: child.pid });
    }
    await until(`${this.name}'s minions answer`, () => this.ping('*', this.minions.length).catch(() => false), 300);
    return this.minions.at(-1);
  }

  run(suffix, ...words) {
    return run([...this.command(suffix), '-c', this.configDir, ...words]);
  }

  async job(...words) {
    const { seconds, stdout } = await this.run('', '--out=json', ...words);
    // Each device's result is a document of its own, since Salt's --static adds a wait.
    const documents = stdout.split(/(?<=^\})\n(?=\{)/m).map((text) => JSON.parse(text));
    return { seconds, results: documents.flatMap(Object.values) };
  }

  async ping(target, devices = 1) {
    const done = await this.job(target, 'test.ping');
    assert.deepEqual(done.results, Array(devices).fill(true));
    return done;
  }

  /** A highstate, which must end as `expected`. */
  async apply(target, expected, devices = 1) {
    const done = await this.job(target, 'state.apply', '--timeout=600');
    assert.deepEqual(done.results.map(countStates), Array(devices).fill(expected));
    return done;
  }

  /** Also takes away what the states made, so that the next fleet starts afresh. */
  async stop() {
    await Promise.all([this.master, ...this.minions.map(({ child }) => child)].map((each) => this.scratch.stop(each)));
    await run(['rm', '-rf', this.scratch.path('out')]);
  }
}

export function countStates(result) {
  const states = Object.values(result);
  return {
    succeeded: states.filter((state) => state.result === true).length,
    changed: states.some(({ changes = {} }) => Object.keys(changes).length > 0),
  };
}

export const changing = (succeeded = 200) => ({ succeeded, changed: true });
export const unchanged = (succeeded = 200) => ({ succeeded, changed: false });

export async function startPinch(scratch, settings = {}) {
  const fleet = new Fleet(scratch, 'pinch');
  fleet.command = pinchCommand;
  fleet.port = await freePort();
  fleet.configureMaster({ port: fleet.port, ...settings });
  await untilStarted(fleet);
  const { stdout } = await fleet.run('-run', 'key.master_finger');
  const [finger] = /[\da-f]{64}/.exec(stdout);
  fleet.minionSettings = { master: '127.0.0.1', master_port: fleet.port, master_finger: finger };
  return fleet;
}

/** Pinch's master prints once it listens. */
export async function untilStarted(fleet) {
  fleet.launchMaster();
  const { master } = fleet;
  const [printed] = await Promise.race([once(master.stdout, 'data'), once(master, 'exit')]);
  assert(printed instanceof Buffer, 'the master did not start');
}

async function startSalt(scratch, folder) {
  const fleet = new Fleet(scratch, 'salt');
  const user = userInfo().username;
  fleet.command = (suffix) => [join(folder, `salt${suffix}`)];
  fleet.port = await freePort();
  fleet.configureMaster({ user, ret_port: fleet.port, publish_port: await freePort() });
  fleet.launchMaster();
  fleet.minionSettings = { user, master: '127.0.0.1', master_port: fleet.port, ...SALT_OFFLINE };
  return fleet;
}

/** Does the work on Pinch, and then on Salt if there is one. Resolves with what it found of each. */
export async function onBoth(scratch, { salt }, work) {
  const on = async (fleet) => {
    const figures = await work(fleet);
    await fleet.stop();
    return figures;
  };
  return [await on(await startPinch(scratch)), salt ? await on(await startSalt(scratch, salt)) : {}];
}
