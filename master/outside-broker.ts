// The master as a client of someone else's broker, which may lose, keep, repeat and invent anything.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { readFingerprint } from '../protocol/keys.ts';
import { LIMITS } from '../protocol/limits.ts';
import { isFrame } from '../protocol/session.ts';
import { parseTopic, STATUS, topics } from '../protocol/topics.ts';
import { backoff, STEADY_AFTER_MS } from '../protocol/transport/backoff.ts';
import type { Connection } from '../protocol/transport/client.ts';
import { type Endpoint, hostAndPort } from '../protocol/transport/endpoint.ts';
import { type BrokerAccess, connectOutside } from '../protocol/transport/outside.ts';
import { messageOf } from '../states/errors.ts';

const KEEPALIVE_S = 30;
const CONNECT_TIMEOUT_MS = 15_000;
/** How long a broker gets to replay its retained topics. */
const SWEEP_MS = 60_000;
const MAX_UNSENT_BYTES = 4 * LIMITS.message;
const MAX_WAITING_HELLOS = 20_000;
const HELLOS_PER_TURN = 20;
const VIEW = topics.minion('+', '+');

export interface OutsideSetup {
  readonly endpoints: readonly Endpoint[];
  readonly access: BrokerAccess;
  readonly clientId: string;
  readonly log: Logger;
  receive(key: string, leaf: 'up' | 'will', payload: Buffer): void;
  /** The connection has ended, and with it every session that ran through it. */
  onLost(): void;
}

export class OutsideBroker {
  /** What the broker should retain. */
  private readonly retained = new Map<string, Buffer | string>();
  /** The latest of each key. A hello costs a signature, so a crowd of them waits behind the devices at work. */
  private readonly hellos = new Map<string, Buffer>();
  private readonly stopping = new AbortController();
  private connection: Connection | undefined;

  constructor(private readonly setup: OutsideSetup) {}

  publish(topic: string, payload: Buffer | string, retain = false): void {
    if (retain && payload.length > 0) this.retained.set(topic, payload);
    else if (retain) this.retained.delete(topic);
    if (!this.connection) return;
    const { client, cut } = this.connection;
    if (client.stream.writableLength > MAX_UNSENT_BYTES) cut('the broker does not keep up');
    else client.publish(topic, payload, { retain });
  }

  /** Connects for ever. Returns when `stop` is called. */
  async run(): Promise<void> {
    const { endpoints, log } = this.setup;
    const { signal } = this.stopping;
    const problems = new Map<Endpoint, string>();
    for (let failures = 0, turn = 0; !signal.aborted; failures += 1, turn += 1) {
      const endpoint = endpoints[turn % endpoints.length] as Endpoint;
      const start = performance.now();
      let problem: string;
      try {
        problem = await this.serve(endpoint);
        problems.clear();
        if (performance.now() - start > STEADY_AFTER_MS) failures = 0;
      } catch (error) {
        problem = messageOf(error);
      }
      if (!signal.aborted && problems.get(endpoint) !== problem) {
        log.warn(`no link to the broker at ${hostAndPort(endpoint)}: ${problem}`);
      }
      problems.set(endpoint, problem);
      await sleep(backoff(failures / endpoints.length), undefined, { signal }).catch(() => {});
    }
  }

  stop(): void {
    this.stopping.abort();
  }

  /** Returns why the connection ended. */
  private async serve(endpoint: Endpoint): Promise<string> {
    const { access, clientId, log, onLost } = this.setup;
    const connection = await connectOutside({
      ...{ endpoint, access, clientId, keepalive: KEEPALIVE_S, timeoutMs: CONNECT_TIMEOUT_MS },
      will: { topic: topics.masterStatus, payload: STATUS.offline, retain: true },
      signal: this.stopping.signal,
    });
    const { client, cut } = connection;
    const subscribe = (...filters: string[]): void =>
      void client.subscribe(filters, (error) => error && cut('the broker refuses a subscription: see its ACL'));
    log.info(`connected to the broker at ${hostAndPort(endpoint)}`);
    this.connection = connection;
    client.on('message', (topic, payload, { retain }) => this.receive(topic, payload, retain));
    subscribe(topics.key('+', 'up'), topics.key('+', 'will'), topics.masterStatus);
    for (const [topic, payload] of this.retained) client.publish(topic, payload, { retain: true });
    // The broker now replays what it holds, which shows what it should no longer hold.
    subscribe(VIEW);
    const sweep = setTimeout(() => client.unsubscribe(VIEW), SWEEP_MS);
    const problem = await connection.closed;
    clearTimeout(sweep);
    this.connection = undefined;
    this.hellos.clear();
    if (!this.stopping.signal.aborted) onLost();
    return problem;
  }

  private receive(topic: string, payload: Buffer, replayed: boolean): void {
    const parsed = parseTopic(topic);
    const wanted = this.retained.get(topic);
    if (replayed) {
      if (wanted === undefined) this.publish(topic, '', true);
    } else if (parsed?.kind === 'master-status') {
      // The will of an earlier connection may come after this one is up.
      if (wanted !== undefined && String(payload) !== String(wanted)) this.publish(topic, wanted, true);
    } else if (parsed?.kind === 'key' && parsed.leaf !== 'down') {
      this.receiveFromDevice(parsed.fingerprint, parsed.leaf, payload);
    }
  }

  private receiveFromDevice(key: string, leaf: 'up' | 'will', payload: Buffer): void {
    if (readFingerprint(key) !== key || payload.length > LIMITS.packet) return;
    if (leaf === 'will' || isFrame(payload)) this.setup.receive(key, leaf, payload);
    else if (payload.length <= LIMITS.hello && this.hellos.size < MAX_WAITING_HELLOS) {
      if (this.hellos.size === 0) setImmediate(() => this.passHellos());
      // A copy, so that it does not keep the socket's whole chunk in memory.
      this.hellos.set(key, Buffer.from(payload));
    }
  }

  private passHellos(): void {
    let left = HELLOS_PER_TURN;
    for (const [key, hello] of this.hellos) {
      if (left-- === 0) return void setImmediate(() => this.passHellos());
      this.hellos.delete(key);
      this.setup.receive(key, 'up', hello);
    }
  }
}
