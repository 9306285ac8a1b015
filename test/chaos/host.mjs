// One machine: a network namespace behind the router, a small disk, a clock, and a daemon that is kept running.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdirSync, openSync, readdirSync, readlinkSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { run } from '../../bench/support/processes.mjs';

/** The namespace that the run itself is in. No route leads out of it. */
export const ROUTER = '192.0.2.254';
const RESTART_MS = 1000;

export const shell = async (script) => (await run(['sh', '-ec', script])).stdout;

export async function startRouter() {
  const devices = await shell('ip -oneline link');
  if (devices.trim().includes('\n')) throw new Error('this changes the network: start it through isolated.sh');
  await shell(`ip link set lo up; ip address add ${ROUTER} dev lo; echo 1 > /proc/sys/net/ipv4/ip_forward`);
}

export class Host {
  /** Seconds by which its clock is off. */
  skew = 0;
  isFull = false;
  #isWanted = false;

  static async create(scratch, name, number, onCrash) {
    const host = Object.assign(new Host(), { name, onCrash, address: `192.0.2.${number}` });
    Object.assign(host, { disk: join(scratch, name), log: join(scratch, `${name}.log`) });
    host.clockFile = join(scratch, `${name}.clock`);
    host.setClock(0);
    mkdirSync(host.disk);
    host.holder = spawn('unshare', ['--net', 'sh', '-c', 'echo; exec sleep infinity']);
    await once(host.holder.stdout, 'data');
    await shell(`
      mount -t tmpfs -o size=64m tmpfs ${host.disk}
      ip link add name ${name} type veth peer name eth0 netns ${host.holder.pid}
      ip link set dev ${name} up
      ip address add ${ROUTER} peer ${host.address} dev ${name}
      ${host.enter.join(' ')} sh -ec '
        ip link set lo up; ip link set eth0 up
        ip address add ${host.address} peer ${ROUTER} dev eth0; ip route add 192.0.2.0/24 via ${ROUTER}'`);
    return host;
  }

  get enter() {
    return ['nsenter', `--net=/proc/${this.holder.pid}/ns/net`];
  }

  get pid() {
    return this.daemon.pid;
  }

  setClock(skew) {
    this.skew = skew;
    writeFileSync(`${this.clockFile}.new`, `${skew < 0 ? '' : '+'}${skew}\n`);
    renameSync(`${this.clockFile}.new`, this.clockFile);
  }

  /** Like systemd, it starts the daemon again if that ends by itself. */
  start(command = this.command) {
    this.command = command;
    this.#isWanted = true;
    const log = openSync(this.log, 'a');
    const [file, ...args] = [...this.enter, ...command];
    const daemon = spawn(file, args, { stdio: ['ignore', log, log], env: this.#environment() });
    closeSync(log);
    this.daemon = daemon;
    this.exited = once(daemon, 'exit');
    const startedFull = this.isFull;
    const isMissed = () => this.#isWanted && this.daemon === daemon;
    void this.exited.then(async ([code, signal]) => {
      if (isMissed() && !startedFull && !this.isFull) this.onCrash?.(`${this.name} ended with ${signal ?? code}`);
      await sleep(RESTART_MS);
      if (isMissed()) this.start();
    });
  }

  /** The daemon alone. What it started goes on. */
  async kill() {
    this.#isWanted = false;
    this.daemon.kill('SIGKILL');
    await this.exited;
  }

  async killEverything() {
    this.#isWanted = false;
    // All stop before any ends, so that none can report the end of another.
    for (let left = this.#signalAll('SIGSTOP'); left > 0; left = this.#signalAll('SIGKILL')) await sleep(5);
    await this.exited;
  }

  #signalAll(signal) {
    const network = readlinkSync(`/proc/${this.holder.pid}/ns/net`);
    const signalIfOwn = (pid) => {
      try {
        return readlinkSync(`/proc/${pid}/ns/net`) === network && process.kill(pid, signal);
      } catch {
        return false;
      }
    };
    const others = readdirSync('/proc').filter((name) => /^\d+$/.test(name) && Number(name) !== this.holder.pid);
    // A daemon that has only just been started is not in the namespace yet.
    this.daemon.kill(signal);
    return others.map(Number).filter(signalIfOwn).length;
  }

  #environment() {
    return {
      PATH: process.env.PATH,
      HOST: this.name,
      LD_PRELOAD: '/usr/$LIB/faketime/libfaketimeMT.so.1',
      FAKETIME_TIMESTAMP_FILE: this.clockFile,
      FAKETIME_CACHE_DURATION: '1',
      FAKETIME_DONT_FAKE_MONOTONIC: '1',
      FAKETIME_FORCE_MONOTONIC_FIX: '0',
      NO_FAKE_STAT: '1',
    };
  }
}
