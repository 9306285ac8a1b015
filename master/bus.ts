import type { Logger } from 'pino';
import type { Broker } from '../broker/broker.ts';
import { deriveKey } from '../protocol/keys.ts';
import { parseTopic } from '../protocol/topics.ts';
import { parseEndpoint } from '../protocol/transport/endpoint.ts';
import { readOutsideBrokers } from '../states/config/broker.ts';
import type { MasterConfig } from './config.ts';
import type { Links } from './devices/links.ts';
import type { MasterIdentity } from './identity.ts';
import { OutsideBroker } from './outside-broker.ts';

/** Events and the request API stay at the embedded broker, behind its logins. */
const FOR_OUTSIDE = new Set(['master-status', 'minion', 'key']);

interface Parts {
  readonly config: MasterConfig;
  readonly identity: MasterIdentity;
  readonly broker: Broker;
  readonly links: Links;
  readonly log: Logger;
}

/** The brokers through which devices are reached: the embedded one, and an outside one if there is any. */
export class Bus {
  private outside: OutsideBroker | undefined;

  constructor(private readonly parts: Parts) {}

  /** Does not wait for the outside broker, which may be down. */
  open(): void {
    const { config, identity, links, log } = this.parts;
    const brokers = readOutsideBrokers(config.settings, String(config.opts.get('conf_file')), parseEndpoint);
    if (brokers.endpoints.length === 0) return;
    // The same after a restart, which ends a dead connection at once, and secret, so that no device can evict it.
    const secret = deriveKey(Buffer.from(identity.current.seed), 'client id').toString('hex', 0, 12);
    this.outside = new OutsideBroker({
      ...brokers,
      clientId: `pinch-master-${secret}`,
      log,
      receive: (key, leaf, payload) => links.receive(key, leaf, payload, undefined),
      onLost: () => links.dropRelayed(),
    });
    void this.outside.run();
  }

  close(): void {
    this.outside?.stop();
  }

  publish(topic: string, payload: Buffer | string, retain = false): void {
    this.parts.broker.publish(topic, payload, retain);
    if (this.outside && FOR_OUTSIDE.has(parseTopic(topic)?.kind ?? '')) this.outside.publish(topic, payload, retain);
  }

  /** Ends a key's connections to the embedded broker. An outside one keeps them, to no avail. */
  disconnect(key: string): void {
    this.parts.broker.disconnect(key);
  }
}
