// The faults. Each takes a host, lasts a while, and is then mended.
import { execSync } from 'node:child_process';
import { rmSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Sqlite from 'better-sqlite3';
import { pinchCommand } from '../../bench/support/fleet.mjs';
import { run } from '../../bench/support/processes.mjs';
import { shell } from './host.mjs';
import { forgetConnections, losePackets, partition } from './network.mjs';
import { now } from './world.mjs';

const DAY = 86_400;

const aDevice = ({ devices }) => devices;
const theMaster = ({ master }) => [master];
const withDisk = ({ devices, master }) => [...devices, master, master];
const anyHost = ({ devices, master, broker }) => [...devices, master, broker];

const killDaemon = {
  needs: ['daemon'],
  async begin({ host }) {
    await host.kill();
    return () => host.start();
  },
};

const freezeDaemon = {
  needs: ['daemon'],
  begin({ host: { daemon } }) {
    daemon.kill('SIGSTOP');
    return () => daemon.kill('SIGCONT');
  },
};

/** `on` lists the hosts that it can befall. Two faults that need the same part of a host take turns. */
export const FAULTS = {
  'master killed': { on: theMaster, ...killDaemon },
  'broker killed': { on: ({ broker }) => [broker], ...killDaemon },
  'minion killed': { on: aDevice, ...killDaemon },
  'frozen subscriber': { on: ({ subscriber }) => [subscriber], ...freezeDaemon },
  'frozen daemon': { on: anyHost, ...freezeDaemon },
  partition: { on: anyHost, begin: ({ host }) => partition(host) },
  'packet loss': { on: anyHost, begin: ({ host, chance }) => losePackets(host, chance.pick([10, 30, 60])) },
  'half-open connections': {
    on: ({ devices, master }) => [...devices, master],
    async begin({ world, host }) {
      const mend = await forgetConnections(host);
      // The master would take 45 s to notice on its link to Mosquitto.
      if (host === world.master) return mend;
      world.afterChecks.push(mend);
    },
  },
  delay: {
    on: ({ devices }) => devices.filter(({ relay }) => relay),
    needs: ['relay'],
    begin({ host: { relay }, chance }) {
      relay.delayMs = chance.pick([300, 1500, 8000]);
      return () => Object.assign(relay, { delayMs: 0 });
    },
  },
  'clock jump': {
    on: withDisk,
    needs: ['clock'],
    begin({ world, host, chance }) {
      const [{ skew }, loss] = [host, { host, kind: 'clock', from: now(), to: Infinity }];
      world.losses.push(loss);
      host.setClock(skew + chance.pick([DAY - Math.floor(Date.now() / 1000), -400 * DAY, -3600, 3600, 7 * DAY]));
      return () => {
        host.setClock(skew);
        // libfaketime looks at its file once a second.
        loss.to = now() + 2;
      };
    },
  },
  'power cut': {
    on: aDevice,
    needs: ['daemon', 'disk'],
    async begin({ world, host }) {
      await cutPower(world, host);
      await takeImage(world, host);
      return () => host.start();
    },
  },
  'full disk': {
    on: withDisk,
    needs: ['disk'],
    async begin({ world, host, chance }) {
      const [ballast, loss] = [join(host.disk, 'ballast'), { host, kind: 'full', from: now(), to: Infinity }];
      world.losses.push(loss);
      host.isFull = true;
      // SQLite would go on for long in the room that its log already has.
      if (host === world.master) emptyLog(host);
      const { bfree, bsize } = statfsSync(host.disk);
      const size = (bfree - chance.pick([0, 0, 2, 30])) * bsize;
      await shell(`fallocate -l ${size} ${ballast} || cat /dev/zero > ${ballast} || true`);
      return () => {
        rmSync(ballast);
        host.isFull = false;
        loss.to = now();
      };
    },
  },
  'master restored': {
    on: theMaster,
    needs: ['daemon', 'disk'],
    async begin({ world, host }) {
      await host.kill();
      rmSync(join(host.disk, 'var'), { recursive: true });
      await run([...pinchCommand('-run'), '-c', host.config, 'master.restore', host.copy.file]);
      world.losses.push({ host, kind: 'restored', from: host.copy.taken, to: now() });
      host.start();
    },
  },
  'device restored': {
    on: aDevice,
    needs: ['daemon', 'disk'],
    async begin({ world, host }) {
      await cutPower(world, host);
      // In one turn, so that no check sees the card half written.
      execSync(`find ${host.disk} -mindepth 1 -delete && tar -xf ${host.copy.file} -C ${host.disk}`);
      world.losses.push({ host, kind: 'restored', from: host.copy.taken, to: now() });
      host.start();
    },
  },
};

/** No peer is told. */
async function cutPower(world, host) {
  world.afterChecks.push(await forgetConnections(host));
  const from = now();
  await host.killEverything();
  world.losses.push({ host, kind: 'power', from, to: now() });
}

function emptyLog({ data }) {
  const store = new Sqlite(join(data, 'store.sqlite'), { timeout: 200 });
  try {
    store.pragma('wal_checkpoint(TRUNCATE)');
  } catch (error) {
    if (!/BUSY|PROTOCOL/.test(error.code)) throw error;
  } finally {
    store.close();
  }
}

export async function takeImage(world, device) {
  device.copy = { file: world.path(`${device.name}.tar`), taken: now() };
  await shell(`tar -cf ${device.copy.file} -C ${device.disk} --exclude=./run .`);
}

export async function takeBackup(world) {
  const { master } = world;
  const copy = { file: world.path(`backup-${now()}.tar.gz`), taken: now() };
  await run([...pinchCommand('-run'), '-c', master.config, 'master.backup', copy.file]);
  if (master.copy) rmSync(master.copy.file);
  master.copy = copy;
  world.note('backup taken');
}

/** Runs `work` once no other has these parts of the host. */
export function holding(host, parts, work) {
  host.turns ??= {};
  const done = Promise.all(parts.map((part) => host.turns[part])).then(work);
  for (const part of parts) host.turns[part] = done;
  return done;
}

export function inflict(world, name, chance) {
  const { on, needs = [], begin } = FAULTS[name];
  const [host, seconds] = [chance.pick(on(world)), chance.pick([0.1, 0.5, 1.5, 3, 5])];
  return holding(host, needs, async () => {
    world.note(`fault: ${name} on ${host.name} for ${seconds} s`);
    const mend = await begin({ world, host, chance });
    if (mend) await sleep(seconds * 1000).then(mend);
    world.note(`  over: ${name} on ${host.name}`);
  });
}
