// Discovery messages. Entities hang on a device's key, so a rename keeps them and their history.
import { CONDITIONS } from '../jobs/fleet-status.ts';
import type { Device } from '../store/devices.ts';

export interface Place {
  /** Tells this master's entities from another's. */
  readonly node: string;
  readonly statusTopic: string;
  readonly stateTopic: string;
}

type Entities = Record<string, object>;

function problem(condition: string): object {
  const value_template = `{{ 'ON' if ${condition} else 'OFF' }}`;
  return { platform: 'binary_sensor', name: 'Problem', device_class: 'problem', value_template };
}

function sensor(name: string, field: string, more: object): object {
  return { platform: 'sensor', name, value_template: `{{ value_json.${field} }}`, ...more };
}

export function fleetDiscovery(place: Place): object {
  const entities: Entities = { problem: problem('value_json.failed or value_json.held') };
  for (const count of ['devices', 'online', 'away', ...CONDITIONS]) {
    entities[count] = sensor(`${count.charAt(0).toUpperCase()}${count.slice(1)}`, count, {
      state_class: 'measurement',
    });
  }
  return discovery(place, 'fleet', { name: 'Pinch fleet' }, entities);
}

export function deviceDiscovery(place: Place, { key, id, model, serial, version }: Device): object {
  const device = {
    name: id,
    model: model ?? undefined,
    serial_number: serial ?? undefined,
    sw_version: version ?? undefined,
    via_device: `${place.node}_fleet`,
  };
  return discovery(place, key, device, {
    online: {
      platform: 'binary_sensor',
      name: 'Online',
      device_class: 'connectivity',
      value_template: "{{ 'ON' if value_json.online else 'OFF' }}",
    },
    status: sensor('Status', 'status', {
      device_class: 'enum',
      options: CONDITIONS,
      json_attributes_topic: place.stateTopic,
    }),
    problem: problem("value_json.status in ['failed', 'held']"),
  });
}

function discovery({ node, statusTopic, stateTopic }: Place, name: string, device: object, entities: Entities): object {
  const identifier = `${node}_${name}`;
  return {
    device: { identifiers: [identifier], ...device },
    origin: { name: 'Pinch' },
    state_topic: stateTopic,
    availability: [{ topic: statusTopic, value_template: '{{ value_json.state }}' }],
    components: Object.fromEntries(
      Object.entries(entities).map(([each, entity]) => [each, { ...entity, unique_id: `${identifier}_${each}` }]),
    ),
  };
}
