// The master's handle on its worker, which it replaces when a task overruns or crashes it.
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import type { Snapshot } from '../../sources/publish.ts';
import { messageOf, PinchError } from '../../states/errors.ts';
import { pack } from '../../states/values/pack.ts';
import type { PillarValues } from '../access/pillar-values.ts';
import type { MasterConfig } from '../config.ts';
import type { Device } from '../store/devices.ts';
import type { Store } from '../store/store.ts';
import type { Compiled, DeviceFacts, Tasks, WorkerSetup } from './tasks.ts';
import type { TaskCall, TaskReply } from './worker.ts';

const COMPILE_LIMIT_S = 30;
/** For the tasks that may fetch from git or read whole trees. */
const TASK_LIMIT_S = 900;
const HOLD_MS = 3_600_000;
const PRUNE_POLL_MS = 50;
/** V8 would give new objects several times as much, and keep it. */
const HEAP_LIMITS = { maxOldGenerationSizeMb: 2048, maxYoungGenerationSizeMb: 24 };

interface Waiting extends TaskCall {
  settle(reply: TaskReply): void;
}

/** From the worker, so it may quote the sources. */
export class SourceError extends PinchError {}

export function heldFor(reason: string): Compiled {
  return { held: reason, basis: reason, digest: reason };
}

export class Sources {
  private worker: Worker | undefined;
  /** The first is the one that the worker is at. */
  private readonly waiting: Waiting[] = [];
  private readonly held = new Map<string, { snapshot: Snapshot; until: number }>();
  private watchdog: NodeJS.Timeout | undefined;

  constructor(
    private readonly config: MasterConfig,
    private readonly store: Store,
    private readonly pillarValues: PillarValues,
    private readonly workerFile: string,
  ) {
    this.worker = this.startWorker();
  }

  async snapshot(): Promise<Snapshot> {
    const snapshot = await this.call('snapshot');
    this.hold(snapshot);
    return snapshot;
  }

  /** Keeps a snapshot from being pruned until the store has had time to refer to it. */
  hold(snapshot: Snapshot): void {
    this.held.set(snapshot.states + snapshot.pillar, { snapshot, until: performance.now() + HOLD_MS });
  }

  /** Removes the objects of all other snapshots. The worker takes tasks in turn, so a later snapshot writes its own anew. */
  async prune(inUse: () => Snapshot[]): Promise<number> {
    do await sleep(PRUNE_POLL_MS);
    while (this.waiting.some(({ name }) => name === 'snapshot'));
    for (const [name, { until }] of this.held) if (until < performance.now()) this.held.delete(name);
    return this.call('prune', [...inUse(), ...Array.from(this.held.values(), ({ snapshot }) => snapshot)]);
  }

  /** Whatever goes wrong holds this device, and no other. */
  async compile(snapshot: Snapshot, device: Device, reported?: string): Promise<Compiled> {
    const facts = { ...this.factsOf(device), ...(reported && { reported }) };
    const compiled = await this.call('compile', snapshot, facts).catch((error) =>
      heldFor(`pillar: ${messageOf(error)}`),
    );
    if ('inputs' in compiled) this.pillarValues.learn(compiled.inputs.pillar, device.id);
    return compiled;
  }

  factsOf({ key, id, saltenv, pillarenv, pin }: Device): DeviceFacts {
    return { id, saltenv, pillarenv, pin, ...this.store.devices.grains(key) };
  }

  call<Name extends keyof Tasks>(name: Name, ...args: Parameters<Tasks[Name]>): Promise<ReturnType<Tasks[Name]>> {
    return new Promise((resolve, reject) => {
      const settle = (reply: TaskReply): void =>
        'error' in reply ? reject(new SourceError(reply.error)) : resolve(reply.value as ReturnType<Tasks[Name]>);
      this.worker ??= this.startWorker();
      this.worker.postMessage({ name, args } satisfies TaskCall);
      if (this.waiting.push({ name, args, settle }) === 1) this.watchFirst();
    });
  }

  close(): void {
    clearTimeout(this.watchdog);
    void this.worker?.removeAllListeners('message').terminate();
    this.worker = undefined;
  }

  private startWorker(): Worker {
    const { opts, paths, settings } = this.config;
    const workerData: WorkerSetup = { opts: pack(opts), paths, trustedGrains: settings.trusted_grains };
    const worker = new Worker(this.workerFile, {
      workerData,
      resourceLimits: HEAP_LIMITS,
    });
    worker.on('message', (reply: string) => this.finishFirst(JSON.parse(reply)));
    worker.on('error', (error) => this.worker === worker && this.replaceWorker(messageOf(error)));
    return worker;
  }

  private finishFirst(reply: TaskReply): void {
    this.waiting.shift()?.settle(reply);
    this.watchFirst();
  }

  private watchFirst(): void {
    clearTimeout(this.watchdog);
    const [first] = this.waiting;
    if (!first) return;
    const limit = first.name === 'compile' ? COMPILE_LIMIT_S : TASK_LIMIT_S;
    this.watchdog = setTimeout(() => this.replaceWorker(`it took more than ${limit} seconds`), limit * 1000);
  }

  private replaceWorker(error: string): void {
    this.close();
    this.finishFirst({ error });
    for (const { name, args } of this.waiting) {
      this.worker ??= this.startWorker();
      this.worker.postMessage({ name, args } satisfies TaskCall);
    }
  }
}
