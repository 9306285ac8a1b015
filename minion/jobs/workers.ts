// The processes in which jobs run. They keep the link alive during a long job, and the idle minion small.
import { type ChildProcess, spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import type { Logger } from 'pino';
import { messageOf } from '../../states/errors.ts';
import { Refused } from '../link/conversation.ts';
import {
  type Assignment,
  CHANNEL_FD,
  type Finished,
  type FromWorker,
  type ServiceReply,
  type Services,
} from '../worker/messages.ts';

const IDLE_LIFE_MS = 10_000;
const MOST_WORKERS = 8;

export type AsyncServices = {
  readonly [S in keyof Services]: (ask: Parameters<Services[S]>[0]) => Promise<ReturnType<Services[S]>>;
};

export interface Worker {
  readonly pid: number | undefined;
  /** Rejects if the worker ends first. */
  run(assignment: Assignment, services: AsyncServices): Promise<Finished>;
}

export interface WorkerPool {
  /** Lends a worker, waiting for one if need be. */
  lend<T>(use: (worker: Worker) => Promise<T>): Promise<T>;
  /** Ends the idle workers. Busy ones finish their jobs, and leave the results in the journal. */
  close(): void;
}

export class ProcessPool implements WorkerPool {
  private spare: WorkerProcess | undefined;
  private spareTimer: NodeJS.Timeout | undefined;
  private lent = 0;
  private readonly waiting: (() => void)[] = [];

  constructor(
    private readonly script: string,
    private readonly log: Logger,
  ) {}

  async lend<T>(use: (worker: Worker) => Promise<T>): Promise<T> {
    while (this.lent >= MOST_WORKERS) await new Promise<void>((resolve) => this.waiting.push(resolve));
    const worker = this.spare?.isAlive ? this.spare : new WorkerProcess(this.script, this.log);
    this.spare = undefined;
    this.lent += 1;
    try {
      return await use(worker);
    } finally {
      this.lent -= 1;
      this.close();
      this.spare = worker;
      this.spareTimer = setTimeout(() => this.close(), IDLE_LIFE_MS).unref();
      this.waiting.shift()?.();
    }
  }

  close(): void {
    clearTimeout(this.spareTimer);
    this.spare?.dismiss();
    this.spare = undefined;
  }
}

interface Current {
  readonly services: AsyncServices;
  resolve(finished: Finished): void;
  reject(error: Error): void;
}

class WorkerProcess implements Worker {
  private readonly child: ChildProcess;
  private readonly channel: Socket | undefined;
  private current: Current | undefined;
  private ending: string | undefined;

  constructor(
    script: string,
    private readonly log: Logger,
  ) {
    // Node reads extra certificates at start, which would triple it; requests over HTTPS get them back.
    const { NODE_EXTRA_CA_CERTS: extraCertificates, ...env } = process.env;
    // Its own process group lets it outlive the minion, and lets a kill reach its commands.
    this.child = spawn(process.execPath, [script, ...(extraCertificates ? [extraCertificates] : [])], {
      detached: true,
      stdio: ['ignore', 'ignore', 'inherit', 'pipe'],
      env,
    });
    this.child.on('error', (error) => this.end(messageOf(error)));
    this.child.on('exit', (code, signal) => this.end(signal ? `was ended by ${signal}` : `exited with code ${code}`));
    this.channel = this.child.stdio?.[CHANNEL_FD] as Socket | undefined;
    if (!this.channel) return;
    createInterface({ input: this.channel })
      .on('line', (line) => this.receive(line))
      .on('error', () => this.dismiss());
  }

  get pid(): number | undefined {
    return this.child.pid;
  }

  get isAlive(): boolean {
    return this.ending === undefined;
  }

  run(assignment: Assignment, services: AsyncServices): Promise<Finished> {
    return new Promise((resolve, reject) => {
      this.current = { services, resolve, reject };
      if (this.ending) this.end(this.ending);
      else this.write(assignment);
    });
  }

  dismiss(): void {
    this.channel?.destroy();
  }

  private receive(line: string): void {
    let message: FromWorker;
    try {
      message = JSON.parse(line);
    } catch {
      // A worker that is killed may leave half a line.
      return;
    }
    if ('level' in message) this.log[message.level](message.message);
    else if ('finished' in message) this.current?.resolve(message.finished);
    else void this.serve(message.service, message.ask).then((reply) => this.write(reply));
  }

  private async serve(service: keyof Services, ask: unknown): Promise<ServiceReply> {
    try {
      return { value: (await this.current?.services[service](ask as never)) ?? null };
    } catch (error) {
      return { error: messageOf(error), refused: service === 'master' && error instanceof Refused };
    }
  }

  private write(message: Assignment | ServiceReply): void {
    if (this.channel?.writable) this.channel.write(`${JSON.stringify(message)}\n`);
  }

  private end(how: string): void {
    this.ending = how;
    this.current?.reject(new Error(`its process ${how}`));
  }
}
