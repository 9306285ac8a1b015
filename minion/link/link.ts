// The device's link to its master: connects for ever, opens a session on each connection, and follows its name.
import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { readDesired } from '../../protocol/desired.ts';
import { BadMessage, VersionMismatch } from '../../protocol/errors.ts';
import { Handshake } from '../../protocol/handshake.ts';
import { type PublicKey, randomToken } from '../../protocol/keys.ts';
import type { Ask, Binding, Notice, Offer, RequestType } from '../../protocol/messages.ts';
import { isFrame, RESET } from '../../protocol/session.ts';
import { STATUS, topics } from '../../protocol/topics.ts';
import { backoff, STEADY_AFTER_MS } from '../../protocol/transport/backoff.ts';
import type { Connection } from '../../protocol/transport/client.ts';
import { hostAndPort } from '../../protocol/transport/endpoint.ts';
import { WrongMaster } from '../../protocol/trust.ts';
import { messageOf } from '../../states/errors.ts';
import type { Identity } from '../identity.ts';
import { type Answered, Conversation, LinkDown } from './conversation.ts';
import { describeRefusal, dial, greet, KEY_DELETED } from './dial.ts';
import type { Route } from './routes.ts';

const LONGEST_SPREAD_MS = 30_000;
/** How long an answer may take is the keepalive, within these bounds. */
const PATIENCE_S = { least: 3, most: 30 };
const MASTER_RETURNED = 'the master has restarted';

export interface LinkSetup {
  readonly identity: Identity;
  readonly routes: readonly Route[];
  /** In seconds. */
  readonly keepalive: number;
  readonly log: Logger;
  /** What to say at the start of a session. */
  ready(): Ask<'ready'>;
}

export interface LinkStatus {
  readonly session?: { readonly address: string; readonly status: Binding['status'] };
  /** Why each address last failed, since there last was a session. */
  readonly problems: Readonly<Record<string, string>>;
}

/** One connection and the session on it. They end together. */
interface Attempt {
  readonly route: Route;
  readonly connection: Connection;
  readonly handshake: Handshake;
  readonly welcomeTimer: NodeJS.Timeout;
  conversation?: Conversation;
  master?: PublicKey;
  binding?: Binding;
  /** Only the first bad message is logged, so that a broker cannot wear out the card. */
  warned?: boolean;
}

export class Link extends EventEmitter<{ bound: [Binding]; offer: [Offer]; kill: [jid: string]; down: [] }> {
  private readonly stopping = new AbortController();
  /** Cuts the wait before the next attempt short. */
  private hurry = new AbortController();
  private attempt: Attempt | undefined;
  private seenRevision: string | undefined;
  private spreadMs = 0;
  private readonly problems = new Map<string, string>();

  constructor(private readonly setup: LinkSetup) {
    super();
    this.setMaxListeners(0);
  }

  /** Whether there is a session in which the master has confirmed that the key is accepted. */
  get isUp(): boolean {
    return this.attempt?.binding?.status === 'accepted';
  }

  get status(): LinkStatus {
    const { route, binding } = this.attempt ?? {};
    const session = route && binding && { address: hostAndPort(route.endpoint), status: binding.status };
    return { session, problems: Object.fromEntries(this.problems) };
  }

  async whenUp(): Promise<void> {
    while (!this.isUp) await new Promise((resolve) => this.once('bound', resolve));
  }

  isUpWithin(seconds: number): Promise<boolean> {
    const late = sleep(Math.min(seconds * 1000, 2 ** 31 - 1), false, { ref: false });
    return Promise.race([this.whenUp().then(() => true), late]);
  }

  request<T extends RequestType>(type: T, ask: Ask<T>): Promise<Answered<T>> {
    const conversation = this.isUp ? this.attempt?.conversation : undefined;
    return conversation ? conversation.request(type, ask) : Promise.reject(new LinkDown());
  }

  /** Asks again in each new session until there is an answer. For requests that are harmless twice. */
  async insist<T extends RequestType>(type: T, ask: Ask<T>): Promise<Answered<T>> {
    for (;;) {
      await this.whenUp();
      try {
        return await this.request(type, ask);
      } catch (error) {
        if (!(error instanceof LinkDown)) throw error;
      }
    }
  }

  /** Returns when `stop` is called. */
  async run(): Promise<void> {
    const { routes } = this.setup;
    const { signal } = this.stopping;
    for (let failures = 0, turn = 0; !signal.aborted; failures += 1, turn += 1) {
      const route = routes[turn % routes.length] as Route;
      const { problem, bound, steady } = await this.connectOnce(route);
      if (bound) turn -= 1;
      if (steady || problem === MASTER_RETURNED) failures = 0;
      if (!signal.aborted) this.complain(hostAndPort(route.endpoint), problem);
      // A whole fleet loses its master in the same instant, and must not come back in one.
      const delay = backoff(failures / routes.length) + (failures === 0 ? Math.random() * this.spreadMs : 0);
      await sleep(delay, undefined, { signal: this.hurry.signal }).catch(() => {
        this.hurry = new AbortController();
        failures = 0;
      });
    }
  }

  /** Drops the connection, so that the next one shows whether the master can still be reached. */
  reconnect(reason: string): void {
    this.attempt?.connection.cut(reason);
    this.attempt = undefined;
    this.retryNow();
  }

  retryNow(): void {
    this.hurry.abort();
  }

  stop(): void {
    this.stopping.abort();
    this.hurry.abort();
  }

  private get patienceMs(): number {
    return 1000 * Math.min(PATIENCE_S.most, Math.max(PATIENCE_S.least, this.setup.keepalive));
  }

  private async connectOnce(route: Route): Promise<{ problem: string; bound?: boolean; steady?: boolean }> {
    const { identity, keepalive } = this.setup;
    const [device, trusted, name] = [identity.keys, identity.master, randomToken()];
    let connection: Connection;
    try {
      connection = await dial({
        ...route,
        device,
        trusted,
        connection: name,
        keepalive,
        timeoutMs: this.patienceMs,
        signal: this.stopping.signal,
      });
    } catch (error) {
      return { problem: messageOf(error) };
    }
    const start = performance.now();
    const welcomeTimer = setTimeout(() => connection.cut('the master does not answer'), this.patienceMs);
    const attempt: Attempt = { route, connection, handshake: new Handshake(device, trusted, name), welcomeTimer };
    this.attempt = attempt;
    connection.client.on('message', (topic, payload, { retain }) => this.receive(attempt, topic, payload, retain));
    greet(connection, device, attempt.handshake);
    const problem = await connection.closed;
    this.attempt = undefined;
    clearTimeout(welcomeTimer);
    attempt.conversation?.end();
    if (attempt.binding) this.emit('down');
    return { problem, bound: attempt.binding !== undefined, steady: performance.now() - start > STEADY_AFTER_MS };
  }

  private receive(attempt: Attempt, topic: string, payload: Buffer, retained: boolean): void {
    const { connection, conversation, master } = attempt;
    const { identity } = this.setup;
    try {
      if (topic === topics.masterStatus) {
        // Behind an outside broker, this is how a device learns that its session is gone.
        if (!retained) connection.cut(String(payload) === STATUS.online ? MASTER_RETURNED : 'the master has stopped');
      } else if (topic !== topics.key(identity.keys.fingerprint, 'down')) {
        if (master && payload.length > 0) this.receiveOffer(readDesired(identity.keys, master, payload.toString()));
      } else if (!conversation) {
        if (!retained && !isFrame(payload) && !payload.equals(RESET)) this.open(attempt, payload.toString());
      } else if (payload.equals(RESET)) connection.cut('the master ended the session');
      else conversation.receive(payload);
    } catch (error) {
      const isFinal = !conversation && (error instanceof WrongMaster || error instanceof VersionMismatch);
      if (isFinal) connection.cut(describeRefusal(error).message);
      else if (error instanceof BadMessage) this.noteDropped(attempt, error);
      else connection.cut(messageOf(error));
    }
  }

  private noteDropped(attempt: Attempt, { message }: BadMessage): void {
    this.setup.log[attempt.warned ? 'debug' : 'warn'](`dropped a message: ${message}`);
    attempt.warned = true;
  }

  private open(attempt: Attempt, welcome: string): void {
    const { identity, ready } = this.setup;
    const { connection } = attempt;
    const { session, master, spread } = attempt.handshake.finish(welcome);
    this.spreadMs = Math.min(spread, LONGEST_SPREAD_MS);
    clearTimeout(attempt.welcomeTimer);
    identity.remember({ master: master.fingerprint });
    attempt.master = master;
    attempt.conversation = new Conversation(session, {
      patienceMs: this.patienceMs,
      send: (frame, sent) =>
        connection.client.publish(topics.key(identity.keys.fingerprint, 'up'), frame, () => setImmediate(sent)),
      onNotice: (notice) => this.receiveNotice(attempt, notice),
      onQuiet: () => this.sayAlive(attempt),
      onSilence: () => connection.cut('the master does not answer'),
    });
    attempt.conversation.request('ready', ready()).then(
      // A binding that came as a notice is at least as new as the answer.
      ({ body: _, ...binding }) => attempt.binding ?? this.bind(attempt, binding),
      (error) => connection.cut(messageOf(error)),
    );
  }

  private receiveNotice(attempt: Attempt, notice: Notice): void {
    if (notice.type === 'binding') this.bind(attempt, notice.binding);
    else if (notice.type === 'offer') this.receiveOffer(notice.offer);
    else if (notice.type === 'kill') this.emit('kill', notice.jid);
    else this.sayAlive(attempt);
  }

  /** Its answer, or the lack of one, shows both sides whether a frame was lost. */
  private sayAlive({ conversation }: Attempt): void {
    conversation?.request('alive', { revision: this.seenRevision }).catch(() => {});
  }

  private receiveOffer(offer: Offer): void {
    this.seenRevision = offer.desired?.revision ?? this.seenRevision;
    this.emit('offer', offer);
  }

  private bind(attempt: Attempt, binding: Binding): void {
    const { identity, log } = this.setup;
    const { client } = attempt.connection;
    const [before, { status, id }] = [attempt.binding, binding];
    attempt.binding = binding;
    if (before?.status !== status || before.id !== id) {
      if (before?.status === 'accepted') client.unsubscribe(topics.minion(before.id, 'desired'));
      if (status === 'accepted') client.subscribe(topics.minion(id, 'desired'), () => {});
      identity.remember({ binding: { status, id } });
      this.problems.clear();
      log.info({ id }, BINDING_NEWS[status]);
    }
    this.emit('bound', binding);
  }

  /** Says each problem once, so that a long outage writes nothing to the card. */
  private complain(address: string, problem: string): void {
    if (problem !== this.problems.get(address)) this.setup.log.warn(`no link to ${address}: ${problem}`);
    this.problems.set(address, problem);
  }
}

export const BINDING_NEWS: Readonly<Record<Binding['status'], string>> = {
  accepted: 'connected and accepted',
  pending: "waiting to be accepted: run 'pinch-key -a ID' on the master",
  rejected: 'the master has rejected this key',
  deleted: KEY_DELETED,
};
