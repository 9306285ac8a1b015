// Many devices in one process: the real minion, with a worker that applies nothing and returns a recorded result.
import { readFileSync } from 'node:fs';
import { setPriority } from 'node:os';
import { join } from 'node:path';
import tls from 'node:tls';
import { pino } from 'pino';
import { configFrom, loadMinionConfig } from '../../minion/config.ts';
import type { Worker, WorkerPool } from '../../minion/jobs/workers.ts';
import { Minion } from '../../minion/minion.ts';

// As on a Pi, whose Node has no post-quantum key exchange and pools little.
tls.DEFAULT_ECDH_CURVE = 'X25519';
Buffer.poolSize = 8192;
// Real devices take nothing from the master's cores.
setPriority(10);

const [configDir = '', folder = '', resultFile = '', first, count] = process.argv.slice(2);
const returned = JSON.parse(readFileSync(resultFile, 'utf8'));
const states = { succeeded: 200, changed: 0, failed: 0, total: 200 };

/** Jobs that wait here have reached their device, and passed its checks. */
const held: (() => void)[] = [];
let holding = false;
let finished = 0;

const worker: Worker = {
  pid: undefined,
  async run({ entry, task: { publication } }) {
    const { jid, fun, origin } = entry;
    finished += 1;
    return {
      ...entry,
      result: { jid, fun, origin, outcome: 'succeeded', retcode: 0, return: returned, states, publication },
    };
  },
};

const workers: WorkerPool = {
  async lend(use) {
    if (holding) await new Promise<void>((resolve) => held.push(resolve));
    return use(worker);
  },
  close() {},
};

const ENROLLING_AT_ONCE = 50;
const minions: Minion[] = [];

const COMMANDS: Record<string, () => unknown> = {
  async start() {
    const { opts } = loadMinionConfig(configDir, console.error);
    const log = pino({ level: 'error' }, process.stderr);
    for (let n = Number(first); minions.length < Number(count); n += 1) {
      const config = configFrom(
        configDir,
        new Map(opts).set('id', `sim-${n}`).set('root_dir', join(folder, String(n))),
      );
      // Each still fetches the tree, but they keep one copy of it.
      const minion = new Minion({
        config: { ...config, paths: { ...config.paths, cache: join(folder, 'cache') } },
        log,
        workers,
      });
      // Reading the system's files again would be a third of its work, and is no part of the link.
      const grains = minion.grains.report();
      minion.grains.report = () => grains;
      minions.push(minion);
      await minion.start();
      await minions.at(-ENROLLING_AT_ONCE)?.link.whenUp();
    }
  },
  hold() {
    holding = true;
  },
  /** In turn, since one process cannot stand for thousands that work at once. */
  async release() {
    holding = false;
    for (const resume of held.splice(0)) {
      resume();
      await new Promise(setImmediate);
    }
  },
  up: () => minions.filter(({ link }) => link.isUp).length,
  renamed: () => minions.filter(({ identity }) => !identity.id.startsWith('sim-')).length,
  held: () => held.length,
  confirmed: () => finished - minions.filter(({ outbox }) => outbox.jids.length > 0).length,
};

process.on('message', async (command: string) => process.send?.((await COMMANDS[command]?.()) ?? 0));
