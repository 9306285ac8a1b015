// The sessions with devices, and so their presence.
import type { Logger } from 'pino';
import { BadMessage, VersionMismatch } from '../../protocol/errors.ts';
import { answerHello, type Greeting, type MasterKeys } from '../../protocol/handshake.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { type Downward, type Notice, type RequestType, Upward } from '../../protocol/messages.ts';
import { conform } from '../../protocol/parse.ts';
import { isFrame, PastLimit, RESET, type Received, SessionBroken } from '../../protocol/session.ts';
import { PROTOCOL_VERSION, signDocument } from '../../protocol/signed.ts';
import { topics } from '../../protocol/topics.ts';
import { messageOf, PinchError } from '../../states/errors.ts';
import { RateLimit } from '../access/rate-limit.ts';
import type { Refusals } from '../access/refusals.ts';
import type { Bus } from '../bus.ts';
import type { Events } from '../events.ts';
import { StoreUnwritable } from '../store/database.ts';
import type { Store } from '../store/store.ts';

const MAX_REQUESTS_AT_ONCE = 64;
const MAX_OPEN_HANDSHAKES = 50_000;
/** Twice what a handshake costs the master, so that a returning fleet leaves it time for its work. */
const SPREAD_PER_DEVICE_MS = 2;
/** An outside broker may lose a last will, so a device behind one that ignores probes for this long has left. */
const PROBE_PATIENCE_MS = 100_000;

export interface Peer {
  readonly key: string;
  readonly publicKey: string;
  /** Unknown behind an outside broker. */
  readonly address: string | undefined;
}

export interface Answered {
  readonly answer: object;
  readonly body?: Buffer;
}

export type RequestHandler = (peer: Peer, type: RequestType, ask: unknown) => Answered | Promise<Answered>;

interface Link extends Greeting {
  readonly peer: Peer;
  /** In monotonic milliseconds. */
  lastHeard: number;
  /** When the oldest probe that it has not answered was sent. */
  probed?: number;
  requests: number;
}

interface Parts {
  readonly identity: MasterKeys;
  readonly bus: Bus;
  readonly store: Store;
  readonly events: Events;
  readonly log: Logger;
  readonly refusals: Refusals;
}

export class Links {
  private readonly established = new Map<string, Link>();
  /** Welcomed, but not yet used by the device. */
  private readonly offered = new Map<string, Link>();
  private readonly requests = new RateLimit(10_000, 1000);
  /** Hellos, and all that a key asks until it is accepted. */
  private readonly greetings = new RateLimit(60, 2);

  constructor(
    private readonly parts: Parts,
    private readonly handle: RequestHandler,
  ) {}

  isOnline(key: string): boolean {
    return this.established.has(key);
  }

  lastHeard(key: string): number | undefined {
    return this.established.get(key)?.lastHeard;
  }

  /** A device that is away misses it, and learns the same from the store when it returns. */
  notify(key: string, notice: Notice): void {
    const link = this.established.get(key);
    if (link) this.parts.store.afterCommit(() => this.send(link, notice));
  }

  /** Shows a device that it has missed a frame, and shows us if it is gone. */
  probe(key: string): void {
    const link = this.established.get(key);
    if (!link) return;
    link.probed ??= performance.now();
    if (link.peer.address === undefined && performance.now() - link.probed > PROBE_PATIENCE_MS) this.drop(key);
    else this.notify(key, { type: 'probe' });
  }

  /** Ends a session. A device that is still there will open a new one. */
  drop(key: string): void {
    this.offered.delete(key);
    if (!this.established.delete(key)) return;
    this.parts.bus.publish(topics.key(key, 'down'), RESET);
    this.parts.events.emit('offline', key);
  }

  dropAll(): void {
    this.offered.clear();
    for (const key of [...this.established.keys()]) this.drop(key);
  }

  /** Ends the sessions that ran through an outside broker. */
  dropRelayed(): void {
    for (const [key, { peer }] of [...this.established]) if (peer.address === undefined) this.drop(key);
  }

  receive(key: string, leaf: 'up' | 'will', payload: Buffer, address: string | undefined): void {
    try {
      if (leaf === 'will') this.receiveWill(key, payload.toString());
      else if (isFrame(payload)) this.receiveFrame(key, payload);
      else this.receiveHello(key, payload, address);
    } catch (error) {
      if (error instanceof SessionBroken) this.drop(key);
      if (error instanceof PastLimit) this.parts.refusals.note(error.message, { key, address });
      const expected = error instanceof BadMessage || error instanceof SessionBroken;
      this.parts.log[expected ? 'debug' : 'error']({ key }, `dropped a message: ${messageOf(error)}`);
    }
  }

  private receiveWill(key: string, connection: string): void {
    if (this.offered.get(key)?.connection === connection) this.offered.delete(key);
    // The will of an earlier connection may come after the next one is up.
    if (this.established.get(key)?.connection === connection) this.drop(key);
  }

  private receiveHello(key: string, payload: Buffer, address: string | undefined): void {
    const { identity, bus, store, refusals } = this.parts;
    if (payload.length > LIMITS.hello) throw new BadMessage('it is too long for a hello');
    if (!this.greetings.take(key)) {
      refusals.note('it opens sessions too often', { key, address });
      return;
    }
    try {
      const spread = store.devices.roughCount() * SPREAD_PER_DEVICE_MS;
      const news = { status: store.devices.byKey(key)?.status, spread };
      const greeting = answerHello(identity, key, payload.toString(), news);
      const [oldest] = this.offered.keys();
      if (oldest && this.offered.size >= MAX_OPEN_HANDSHAKES) this.offered.delete(oldest);
      const peer = { key, publicKey: greeting.device.text, address };
      this.offered.set(key, { ...greeting, welcome: '', peer, lastHeard: 0, requests: 0 });
      bus.publish(topics.key(key, 'down'), greeting.welcome);
    } catch (error) {
      if (!(error instanceof VersionMismatch)) throw error;
      refusals.note(`${error.message}, and this master speaks ${PROTOCOL_VERSION}: upgrade the older one`, {
        key,
        address,
      });
      // The device reads our version off any document.
      bus.publish(topics.key(key, 'down'), signDocument(identity.current, key, 'unsupported', {}));
    }
  }

  private receiveFrame(key: string, frame: Buffer): void {
    const link = this.offered.get(key) ?? this.established.get(key);
    if (!link) {
      this.parts.bus.publish(topics.key(key, 'down'), RESET);
      return;
    }
    try {
      this.readFrame(link, frame);
    } catch (error) {
      // A hello that the device never sent must not cut it off.
      const current = this.established.get(key);
      if (!(error instanceof BadMessage) || !current || current === link) throw error;
      this.readFrame(current, frame);
    }
  }

  private readFrame(link: Link, frame: Buffer): void {
    const { key } = link.peer;
    const accepted = this.parts.store.devices.acceptedId(key) !== undefined;
    const received = link.session.read(frame, accepted ? LIMITS.message : LIMITS.messageBeforeAcceptance);
    link.lastHeard = performance.now();
    link.probed = undefined;
    if (!received) return;
    if (!(accepted ? this.requests : this.greetings).take(key)) throw new PastLimit('it sends requests too fast');
    this.answer(link, received);
  }

  private answer(link: Link, { message }: Received): void {
    const { n, type, ask } = conform(Upward, message);
    const { key } = link.peer;
    if (link.requests >= MAX_REQUESTS_AT_ONCE)
      throw new PastLimit(`it has more than ${MAX_REQUESTS_AT_ONCE} requests open`);
    const opens = this.offered.get(key) === link;
    if (opens !== (type === 'ready')) throw new SessionBroken("a session opens with 'ready', once");
    const returns = opens && !this.established.has(key);
    if (opens) this.established.set(key, link);
    if (opens) this.offered.delete(key);
    link.requests += 1;
    void this.reply(link, n, () => this.handle(link.peer, type, ask));
    if (returns) this.parts.store.afterCommit(() => this.parts.events.emit('online', key));
  }

  private async reply(link: Link, n: number, work: () => Answered | Promise<Answered>): Promise<void> {
    const { store, log } = this.parts;
    // A device repeats its open requests in the next session, whereas it takes a refusal as final.
    const startOver = (): void => {
      if (this.established.get(link.peer.key) === link) this.drop(link.peer.key);
    };
    try {
      const started = work();
      // An answer keeps its place among the notices that its request caused.
      const { answer, body } = started instanceof Promise ? await started : started;
      store.afterCommit(() => this.send(link, { type: 'answer', n, answer }, body), startOver);
    } catch (error) {
      if (error instanceof StoreUnwritable) return startOver();
      const explained = error instanceof PinchError || error instanceof BadMessage;
      log[explained ? 'warn' : 'error']({ key: link.peer.key, err: explained ? undefined : error }, messageOf(error));
      this.send(link, { type: 'refusal', n, reason: explained ? error.message : 'the master failed; see its log' });
    } finally {
      link.requests -= 1;
    }
  }

  private send(link: Link, message: Downward, body?: Buffer): void {
    const { key } = link.peer;
    if (this.established.get(key) !== link) return;
    for (const frame of link.session.write(message, body)) this.parts.bus.publish(topics.key(key, 'down'), frame);
  }
}
