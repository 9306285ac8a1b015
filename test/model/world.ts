// A real master and real minions in one process, which can be killed between any two writes.
// A kill cuts a party's wires and copies its files as they are. The next one starts from the copy, so whatever was
// uncommitted or only in memory is lost, as with kill -9.
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { dirname, join } from 'node:path';
import { pino } from 'pino';
import { handleRequest } from '../../master/api/api.ts';
import { loadMasterConfig } from '../../master/config.ts';
import { Master } from '../../master/master.ts';
import { Sources } from '../../master/sources/sources.ts';
import { Tasks } from '../../master/sources/tasks.ts';
import { loadMinionConfig } from '../../minion/config.ts';
import { Journal } from '../../minion/jobs/journal.ts';
import { Minion } from '../../minion/minion.ts';
import type { Task } from '../../minion/worker/messages.ts';
import { pack } from '../../states/values/pack.ts';

// Starting a thread would cost more than all the rest, so the master's worker answers in this one, a turn later.
Sources.prototype.startWorker = function () {
  const { opts, paths, settings } = this.config;
  const tasks = new Tasks({ opts: pack(opts), paths, trustedGrains: settings.trusted_grains });
  const answer = ({ name, args }) => {
    if (this.worker) this.finishFirst(JSON.parse(JSON.stringify({ value: tasks[name](...args) })));
  };
  return { postMessage: (call) => setImmediate(answer, call), removeAllListeners: () => ({ terminate() {} }) };
};

export function write(file: string, text: string): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
}

/** Goes off at the nth event after it is set. */
export class Fuse {
  private left = 0;
  private action = () => {};

  set(events: number, action: () => void): void {
    [this.left, this.action] = [events, action];
  }

  burn(): void {
    if (--this.left === 0) this.action();
  }
}

abstract class Party<Process extends { stop(): unknown }> {
  process: Process | undefined;
  /** What it logged as errors while it lived. */
  readonly errors: string[] = [];
  private life = 0;
  private stopping: unknown[] = [];

  constructor(readonly folder: string) {}

  protected get root(): string {
    return join(this.folder, String(this.life));
  }

  protected logger() {
    const { life } = this;
    return pino({ level: 'error' }, { write: (line) => void (life === this.life && this.errors.push(line)) });
  }

  kill(): void {
    const { process, root } = this;
    if (!process) return;
    this.process = undefined;
    this.life += 1;
    this.cut();
    cpSync(join(root, 'var'), join(this.root, 'var'), { recursive: true, filter: (path) => !path.endsWith('-shm') });
    this.stopping.push(new Promise((done) => setImmediate(() => done(process.stop()))));
  }

  async end(): Promise<void> {
    this.life += 1;
    this.cut();
    await Promise.all([this.process?.stop(), ...this.stopping]);
    this.process = undefined;
  }

  abstract cut(): void;
}

export class MasterParty extends Party<Master> {
  readonly devices: DeviceParty[] = [];
  /** Burns just before each commit, and just after it. */
  readonly commits = new Fuse();

  constructor(
    folder: string,
    private readonly sources: string,
  ) {
    super(folder);
  }

  async start(): Promise<Master> {
    if (this.process) return this.process;
    const roots = `file_roots: {base: [${this.sources}/states]}\npillar_roots: {base: [${this.sources}/pillar]}`;
    write(join(this.root, 'master'), `root_dir: .\ninterface: 127.0.0.1\nport: 0\n${roots}`);
    const config = loadMasterConfig(this.root, () => {});
    const master = await Master.start({ config, log: this.logger(), workerFile: '' });
    const { sqlite } = master.store;
    const exec = sqlite.exec.bind(sqlite);
    sqlite.exec = (sql) => {
      if (sql === 'COMMIT' && this.process === master) this.commits.burn();
      exec(sql);
      if (sql === 'COMMIT' && this.process === master) this.commits.burn();
      return sqlite;
    };
    this.process = master;
    return master;
  }

  /** Returns the replies, or nothing if the master died before it had sent them all. */
  async ask(request) {
    const master = await this.start();
    const replies = [];
    const caller = { name: 'test', role: 'local' } as const;
    const { signal } = new AbortController();
    const answered = handleRequest(request, { master, caller, signal, send: (reply) => replies.push(reply) });
    let watch: NodeJS.Timeout;
    const died = new Promise<void>((done) => {
      watch = setInterval(() => this.process !== master && done(), 5);
    });
    try {
      await Promise.race([answered, died]);
    } catch (error) {
      if (this.process === master) throw error;
    } finally {
      clearInterval(watch);
    }
    return this.process === master ? replies : undefined;
  }

  async retained(): Promise<Record<string, object>> {
    const { persistence } = (this.process.broker as unknown as { aedes }).aedes;
    const packets = await persistence.createRetainedStreamCombi(['pinch/minion/#']).toArray();
    return Object.fromEntries(packets.map(({ topic, payload }) => [topic, JSON.parse(payload)]));
  }

  cut(): void {
    for (const device of this.devices) device.cut();
  }
}

export class DeviceParty extends Party<Minion> {
  /** Burns at each piece of traffic. */
  readonly traffic = new Fuse();
  readonly started: (Task & { jid: string })[] = [];
  readonly finished: Task[] = [];
  /** The inputs of every offer that it could read. */
  readonly received = [];
  /** A job lasts until this settles. */
  work = (): Promise<unknown> => Promise.resolve();
  private readonly sockets = new Set<Socket>();

  constructor(
    folder: string,
    private readonly master: MasterParty,
    private readonly settings: string,
  ) {
    super(folder);
    master.devices.push(this);
  }

  async start(): Promise<void> {
    if (this.process) return;
    const wire = createServer((socket) => this.relay(socket, minion)).listen(0, '127.0.0.1');
    await once(wire, 'listening');
    const { port } = wire.address() as { port: number };
    write(join(this.root, 'minion'), `root_dir: .\nmaster: 127.0.0.1:${port}\n${this.settings}`);
    const config = loadMinionConfig(this.root, () => {});
    const run = async ({ task, entry, journaled }) => {
      if (this.process === minion) this.started.push({ ...task, jid: entry.jid });
      await this.work();
      if (this.process !== minion) return new Promise(() => {});
      this.finished.push(task);
      const { jid, fun, origin } = entry;
      const states = task.inputs && { succeeded: 1, changed: 0, failed: 0, total: 1 };
      const result = { jid, fun, origin, outcome: 'succeeded', retcode: 0, return: true, states };
      const finished = { ...entry, result: { ...result, publication: task.publication } };
      if (journaled) new Journal(config.paths.data).write(finished);
      return finished;
    };
    const workers = { lend: (use) => use({ pid: undefined, run }), close: () => wire.close() };
    const minion = new Minion({ config, log: this.logger(), workers });
    minion.link.on('offer', ({ inputs }) => inputs && this.received.push(inputs));
    this.process = minion;
    await minion.start();
  }

  cut(): void {
    for (const socket of this.sockets) socket.destroy();
    this.sockets.clear();
  }

  private relay(near: Socket, minion: Minion): void {
    const port = this.master.process?.listeners.port;
    if (!port || this.process !== minion) return void near.destroy();
    const far = connect(port, '127.0.0.1');
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      this.sockets.add(from.setNoDelay());
      from.on('error', () => {}).on('close', () => to.destroy());
      from.on('data', (chunk) => {
        this.traffic.burn();
        if (!to.destroyed) to.write(chunk);
      });
    }
  }
}

/** Making certificates is slow, so all masters share those of the first. */
export function shareKeys(template: string, master: MasterParty): void {
  const keys = join(master.folder, '0/var/lib/pinch/master/keys.json');
  if (existsSync(keys)) cpSync(keys, template);
  else if (existsSync(template)) cpSync(template, keys);
}
