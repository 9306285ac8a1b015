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
import { PROTOCOL_VERSION } from '../../protocol/signed.ts';
import { STATUS, topics } from '../../protocol/topics.ts';
import { WrongMaster } from '../../protocol/trust.ts';
import { messageOf } from '../../states/errors.ts';
import type { Identity } from '../identity.ts';
import { type Answered, Conversation, LinkDown } from './conversation.ts';
import { type Address, type Connection, dial } from './dial.ts';

const FIRST_DELAY_MS = 400;
const LONGEST_DELAY_MS = 30_000;
/** A connection that lasted this long starts the backoff afresh. */
const STEADY_AFTER_MS = 3000;
const WELCOME_TIMEOUT_MS = 30_000;

export interface LinkSetup {
  readonly identity: Identity;
  readonly addresses: readonly Address[];
  /** In seconds. */
  readonly keepalive: number;
  readonly log: Logger;
  /** What to say at the start of a session. */
  ready(): Ask<'ready'>;
}

/** One connection and the session on it. They end together. */
interface Attempt {
  readonly connection: Connection;
  readonly handshake: Handshake;
  readonly welcomeTimer: NodeJS.Timeout;
  conversation?: Conversation;
  master?: PublicKey;
  binding?: Binding;
}

export class Link extends EventEmitter<{ bound: [Binding]; offer: [Offer]; kill: [jid: string]; down: [] }> {
  private readonly stopping = new AbortController();
  private attempt: Attempt | undefined;
  private seenRevision: string | undefined;
  private lastProblem: string | undefined;

  constructor(private readonly setup: LinkSetup) {
    super();
    this.setMaxListeners(0);
  }

  /** Whether there is a session in which the master has confirmed that the key is accepted. */
  get isUp(): boolean {
    return this.attempt?.binding?.status === 'accepted';
  }

  async whenUp(): Promise<void> {
    while (!this.isUp) await new Promise((resolve) => this.once('bound', resolve));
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
    const { addresses } = this.setup;
    const { signal } = this.stopping;
    for (let failures = 0, turn = 0; !signal.aborted; failures += 1, turn += 1) {
      const address = addresses[turn % addresses.length] as Address;
      const start = performance.now();
      const { problem, bound } = await this.connectOnce(address);
      if (bound) turn -= 1;
      if (bound && performance.now() - start > STEADY_AFTER_MS) failures = 0;
      if (!signal.aborted) this.complain(`no link to ${address.host}:${address.port}: ${problem}`);
      const delay = Math.min(LONGEST_DELAY_MS, FIRST_DELAY_MS * 1.5 ** (failures / addresses.length));
      await sleep(delay * (0.5 + Math.random() / 2), undefined, { signal }).catch(() => {});
    }
  }

  /** Drops the connection, so that the next one shows whether the master can still be reached. */
  reconnect(reason: string): void {
    this.attempt?.connection.cut(reason);
  }

  stop(): void {
    this.stopping.abort();
  }

  private async connectOnce(address: Address): Promise<{ problem: string; bound: boolean }> {
    const { identity, keepalive } = this.setup;
    const [device, trusted, name] = [identity.keys, identity.master, randomToken()];
    let connection: Connection;
    try {
      connection = await dial({
        ...address,
        device,
        trusted,
        connection: name,
        keepalive,
        signal: this.stopping.signal,
      });
    } catch (error) {
      return { problem: describeProblem(error), bound: false };
    }
    const welcomeTimer = setTimeout(() => connection.cut('the master does not answer'), WELCOME_TIMEOUT_MS);
    const attempt: Attempt = { connection, handshake: new Handshake(device, trusted, name), welcomeTimer };
    this.attempt = attempt;
    const { client } = connection;
    client.on('message', (topic, payload, { retain }) => this.receive(attempt, topic, payload, retain));
    client.subscribe([topics.key(device.fingerprint, 'down'), topics.masterStatus], () => {
      client.publish(topics.key(device.fingerprint, 'up'), attempt.handshake.hello);
    });
    const problem = await connection.closed;
    this.attempt = undefined;
    clearTimeout(welcomeTimer);
    attempt.conversation?.end();
    if (attempt.binding) this.emit('down');
    return { problem, bound: attempt.binding !== undefined };
  }

  private receive(attempt: Attempt, topic: string, payload: Buffer, retained: boolean): void {
    const { connection, conversation, master } = attempt;
    const { identity, log } = this.setup;
    try {
      if (topic === topics.masterStatus) {
        // Behind an outside broker, this is how a device learns that its session is gone.
        if (!retained)
          connection.cut(`the master ${String(payload) === STATUS.online ? 'has restarted' : 'has stopped'}`);
      } else if (topic !== topics.key(identity.keys.fingerprint, 'down')) {
        if (master && payload.length > 0) this.receiveOffer(readDesired(identity.keys, master, payload.toString()));
      } else if (!conversation) {
        if (!isFrame(payload) && !payload.equals(RESET)) this.open(attempt, payload.toString());
      } else if (payload.equals(RESET)) connection.cut('the master ended the session');
      else conversation.receive(payload);
    } catch (error) {
      const isFinal = error instanceof WrongMaster || error instanceof VersionMismatch;
      if (error instanceof BadMessage && !(isFinal && !conversation)) log.warn(`dropped a message: ${error.message}`);
      else connection.cut(describeProblem(error));
    }
  }

  private open(attempt: Attempt, welcome: string): void {
    const { identity, ready } = this.setup;
    const { connection } = attempt;
    const { session, master } = attempt.handshake.finish(welcome);
    clearTimeout(attempt.welcomeTimer);
    identity.remember({ master: master.fingerprint });
    attempt.master = master;
    attempt.conversation = new Conversation(session, {
      send: (frame) => connection.client.publish(topics.key(identity.keys.fingerprint, 'up'), frame),
      onNotice: (notice) => this.receiveNotice(attempt, notice),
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
    else this.request('alive', { revision: this.seenRevision }).catch(() => {});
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
      this.lastProblem = undefined;
      log.info({ id }, BINDING_NEWS[status]);
    }
    this.emit('bound', binding);
  }

  /** Says each problem once, so that a long outage writes nothing to the card. */
  private complain(problem: string): void {
    if (problem !== this.lastProblem) this.setup.log.warn(problem);
    this.lastProblem = problem;
  }
}

const BINDING_NEWS: Readonly<Record<Binding['status'], string>> = {
  accepted: 'connected and accepted',
  pending: "waiting to be accepted: run 'pinch-key -a ID' on the master",
  rejected: 'the master has rejected this key',
  deleted: 'the master has deleted this key',
};

function describeProblem(error: unknown): string {
  if (error instanceof VersionMismatch) return `${error.message}, and this minion speaks ${PROTOCOL_VERSION}`;
  return error instanceof WrongMaster ? `this is the wrong master: ${error.message}` : messageOf(error);
}
