import type { FleetEvent } from '../protocol/public.ts';
import { parseTopic, topics } from '../protocol/topics.ts';

/** Whom a connection has logged in as, and what follows from that. */
export interface Principal {
  /** Its connections can be ended by this name. */
  readonly name: string;
  maySubscribe(filter: string): boolean;
  /** Asked for every message, since rights change while a subscription lasts. */
  mayRead(topic: string, payload: Buffer | string): boolean;
  /** Takes what the client publishes. Nothing that a client publishes reaches another client. */
  receive(topic: string, payload: Buffer, retain: boolean): void;
}

export interface DeviceDirectory {
  isBarred(fingerprint: string): boolean;
  /** Its ID, if it is accepted. */
  acceptedId(fingerprint: string): string | undefined;
  receive(fingerprint: string, leaf: 'up' | 'will', payload: Buffer, address: string | undefined): void;
}

/** A device has its own key's topics, the master's status, and its desired message once it is accepted. */
export function devicePrincipal(directory: DeviceDirectory, fingerprint: string, address?: string): Principal {
  const down = topics.key(fingerprint, 'down');
  const mayRead = (topic: string): boolean => {
    if (topic === down || topic === topics.masterStatus) return true;
    const id = directory.acceptedId(fingerprint);
    return id !== undefined && topic === topics.minion(id, 'desired');
  };
  return {
    name: fingerprint,
    maySubscribe: mayRead,
    mayRead,
    receive(topic, payload): void {
      const parsed = parseTopic(topic);
      if (parsed?.kind !== 'key' || parsed.fingerprint !== fingerprint || parsed.leaf === 'down') return;
      directory.receive(fingerprint, parsed.leaf, payload, address);
    },
  };
}

export interface Login {
  readonly name: string;
  /** Set if it is limited to some devices. */
  readonly mayReach?: (id: string) => boolean;
  request(fun: string, payload: Buffer, retain: boolean): void;
}

/** Apart from every fingerprint. */
export function loginName(name: string): string {
  return `login:${name}`;
}

/** A tool may subscribe to anything, `#` included, and gets the public topics and its own responses. */
export function loginPrincipal({ name, mayReach, request }: Login): Principal {
  return {
    name: loginName(name),
    maySubscribe: () => true,
    mayRead(topic, payload): boolean {
      const parsed = parseTopic(topic);
      if (parsed?.kind === 'minion') return mayReach?.(parsed.id) ?? true;
      if (parsed?.kind === 'response') return parsed.user === name;
      if (parsed?.kind !== 'event') return parsed?.kind === 'master-status';
      if (!mayReach) return true;
      const event: FleetEvent = JSON.parse(payload.toString());
      return (event.kind === 'rollout_halted' ? event.failed : [event.id]).every(mayReach);
    },
    receive(topic, payload, retain): void {
      const prefix = topics.request('');
      if (topic.startsWith(prefix)) request(topic.slice(prefix.length), payload, retain);
    },
  };
}
