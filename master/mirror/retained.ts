// What the user's own broker should retain, as a function of the store.
import { STATUS } from '../../protocol/topics.ts';
import type { MasterSettings } from '../config.ts';
import { CONDITIONS, fleetStatus } from '../jobs/fleet-status.ts';
import type { Master } from '../master.ts';
import { deviceDiscovery, fleetDiscovery, type Place } from './home-assistant.ts';

export class MirrorTopics {
  readonly status: string;
  readonly fleet: string;
  readonly node: string;

  constructor(private readonly settings: MasterSettings) {
    this.status = `${settings.mirror_prefix}/master/status`;
    this.fleet = `${settings.mirror_prefix}/fleet`;
    this.node = settings.mirror_prefix.replaceAll('/', '-');
  }

  event(kind: string): string {
    return `${this.settings.mirror_prefix}/event/${kind}`;
  }

  presence(id: string): string {
    return `${this.settings.mirror_prefix}/minion/${id}/status`;
  }

  device(key: string): string {
    return `${this.settings.mirror_prefix}/device/${key}`;
  }

  discovery(name: string): string {
    return `${this.settings.mirror_discovery_prefix}/device/${this.node}/${name}/config`;
  }
}

export function retainedMessages(
  master: Pick<Master, 'config' | 'store' | 'links'>,
  topics: MirrorTopics,
): Map<string, string> {
  const { mirror_discovery: discovery } = master.config.settings;
  const place = (stateTopic: string): Place => ({ node: topics.node, statusTopic: topics.status, stateTopic });
  const messages = new Map<string, string>();
  const set = (topic: string, data: object): void => void messages.set(topic, JSON.stringify(data));
  const devices = master.store.devices.accepted();
  const statuses = fleetStatus(master, devices);

  const online = statuses.filter((each) => each.online).length;
  const counts = CONDITIONS.map((name) => [name, statuses.filter(({ condition }) => condition === name).length]);
  if (discovery !== 'none') set(topics.discovery('fleet'), fleetDiscovery(place(topics.fleet)));
  set(topics.fleet, { devices: devices.length, online, away: devices.length - online, ...Object.fromEntries(counts) });
  for (const { id, online } of statuses) messages.set(topics.presence(id), online ? STATUS.online : STATUS.offline);
  if (discovery !== 'devices') return messages;

  for (const each of devices) set(topics.discovery(each.key), deviceDiscovery(place(topics.device(each.key)), each));
  for (const { key, id, online, condition, publication, jid } of statuses) {
    set(topics.device(key), { id, online, status: condition, publication, jid });
  }
  return messages;
}
