// Copies status and events to the user's own broker. Nothing comes back that way.
import { readFileSync } from 'node:fs';
import { connect, type MqttClient } from 'mqtt';
import type { FleetEvent } from '../../protocol/public.ts';
import { STATUS } from '../../protocol/topics.ts';
import { messageOf, PinchError } from '../../states/errors.ts';
import type { Master } from '../master.ts';
import { MirrorTopics, retainedMessages } from './retained.ts';

type Parts = Pick<Master, 'config' | 'store' | 'links' | 'events' | 'log'>;

const TICK_MS = 1000;
/** Some changes, such as a new publication, come with no event. */
const REFRESH_EVERY_TICKS = 10;
/** In a large fleet, a refresh is followed by a rest of this many times its duration. */
const REST = 20;
const MOST_WAITING_EVENTS = 1000;

export class Mirror {
  private readonly topics: MirrorTopics;
  private readonly client: MqttClient;
  private readonly timer = setInterval(() => this.tick(), TICK_MS).unref();
  /** What the broker holds, as far as we know. */
  private readonly retained = new Map<string, string>();
  private readonly waiting: FleetEvent[] = [];
  private ticksLeft = 0;
  private restUntil = 0;
  private lastComplaint = '';

  constructor(
    private readonly parts: Parts,
    private readonly url: string,
  ) {
    const { settings } = parts.config;
    this.topics = new MirrorTopics(settings);
    this.client = connect(url, {
      username: settings.mirror_username,
      password: settings.mirror_password,
      ca: readAuthority(settings.mirror_ca_file),
      will: { topic: this.topics.status, payload: Buffer.from(STATUS.offline), retain: true, qos: 1 },
      reconnectPeriod: 2000,
      reconnectOnConnackError: true,
      resubscribe: false,
      queueQoSZero: false,
    });
    this.client.on('connect', () => this.onConnect()).on('error', (error) => this.complain(error));
    this.client.on('message', (topic, _payload, { retain }) => retain && this.noteLeftOver(topic));
    parts.events.on('announced', (event) => {
      if (this.waiting.push(event) > MOST_WAITING_EVENTS) this.waiting.shift();
      this.ticksLeft = 0;
      this.sendEvents();
    });
  }

  /** The broker then publishes the will. */
  async close(): Promise<void> {
    clearInterval(this.timer);
    await this.client.endAsync(true);
  }

  private onConnect(): void {
    const { client, topics } = this;
    this.parts.log.info({ url: this.url }, 'the mirror is connected');
    this.lastComplaint = '';
    this.retained.clear();
    // Only to find what an earlier run has left of devices that were renamed or deleted since.
    const own = [topics.presence('+'), topics.device('+'), topics.discovery('+')];
    client.subscribe(own, () => client.unsubscribe(own));
    client.publish(topics.status, STATUS.online, { retain: true });
    this.ticksLeft = 0;
    this.sendEvents();
  }

  private noteLeftOver(topic: string): void {
    if (!this.retained.has(topic)) this.retained.set(topic, '');
    this.ticksLeft = 0;
  }

  private sendEvents(): void {
    if (!this.client.connected) return;
    for (const event of this.waiting.splice(0))
      this.client.publish(this.topics.event(event.kind), JSON.stringify(event));
  }

  private tick(): void {
    const started = performance.now();
    if (!this.client.connected || --this.ticksLeft > 0 || started < this.restUntil) return;
    this.ticksLeft = REFRESH_EVERY_TICKS;
    const { client, retained } = this;
    const wanted = retainedMessages(this.parts, this.topics);
    this.restUntil = started + REST * (performance.now() - started);
    for (const topic of retained.keys()) {
      if (!wanted.has(topic) && retained.delete(topic)) client.publish(topic, '', { retain: true });
    }
    for (const [topic, payload] of wanted) {
      if (retained.get(topic) !== payload) client.publish(topic, payload, { retain: true });
      retained.set(topic, payload);
    }
  }

  private complain(error: Error): void {
    const complaint = messageOf(error);
    if (complaint !== this.lastComplaint)
      this.parts.log.warn({ url: this.url }, `the mirror cannot connect: ${complaint}`);
    this.lastComplaint = complaint;
  }
}

function readAuthority(file: string | undefined): Buffer | undefined {
  try {
    return file === undefined ? undefined : readFileSync(file);
  } catch (error) {
    throw new PinchError(`'mirror_ca_file' cannot be read: ${messageOf(error)}`);
  }
}
