// The master and its fleet in Prometheus's text format.
import type { JobOutcome } from '../protocol/api.ts';
import { CONDITIONS, type DeviceStatus, fleetStatus } from './jobs/fleet-status.ts';
import type { Master } from './master.ts';

type Sample = readonly [labels: Readonly<Record<string, string>>, value: number];

const ENDINGS: readonly JobOutcome[] = ['succeeded', 'failed', 'held', 'interrupted', 'cancelled', 'away'];

export class Metrics {
  private connections = 0;
  private readonly endings = new Map<JobOutcome | null, number>();

  constructor(private readonly parts: Pick<Master, 'store' | 'links' | 'events'>) {
    parts.events.on('online', () => {
      this.connections += 1;
    });
    parts.events.on('finished', ({ run }) => this.endings.set(run.outcome, (this.endings.get(run.outcome) ?? 0) + 1));
  }

  text(perDevice: boolean): string {
    const devices = fleetStatus(this.parts);
    return [...this.ofFleet(devices), ...(perDevice ? ofEachDevice(devices) : []), ...this.ofMaster()].join('\n');
  }

  private ofFleet(devices: readonly DeviceStatus[]): string[] {
    const { store } = this.parts;
    const counts = CONDITIONS.flatMap((status) =>
      ['online', 'away'].map((presence): Sample => {
        const members = devices.filter((each) => each.condition === status && each.online === (presence === 'online'));
        return [{ status, presence }, members.length];
      }),
    );
    const endings = ENDINGS.map((outcome): Sample => [{ outcome }, this.endings.get(outcome) ?? 0]);
    return [
      family('pinch_devices', 'Accepted devices.', counts),
      family('pinch_keys_waiting', 'Keys that wait to be accepted.', store.devices.countPending()),
      family('pinch_publication_newest', 'The number of the newest publication.', store.publications.newestId()),
      family(
        'pinch_runs_open',
        'Runs of a job on a device that are queued or under way.',
        store.jobs.openRuns().length,
      ),
      family('pinch_runs_total', 'Runs that have ended since the master started.', endings),
      family(
        'pinch_connections_total',
        'Times that a device has connected since the master started.',
        this.connections,
      ),
    ];
  }

  private ofMaster(): string[] {
    const { user, system } = process.cpuUsage();
    return [
      family('pinch_store_bytes', "The size of the master's store.", this.parts.store.bytes()),
      family('process_cpu_seconds_total', 'Processor time used.', (user + system) / 1e6),
      family('process_resident_memory_bytes', 'Resident memory.', process.memoryUsage.rss()),
      family('process_start_time_seconds', 'When the master started.', performance.timeOrigin / 1000),
    ];
  }
}

function ofEachDevice(devices: readonly DeviceStatus[]): string[] {
  const statuses = devices.map(({ id, condition }): Sample => [{ id, status: condition }, 1]);
  const contacts = devices.map(({ id, lastContact }): Sample => [{ id }, Math.round((lastContact ?? 0) / 1000)]);
  return [
    family('pinch_device_status', "Always 1, with the device's status as a label.", statuses),
    family('pinch_device_last_contact_timestamp_seconds', 'When it left; for a connected device, now.', contacts),
  ];
}

function family(name: string, help: string, values: number | readonly Sample[]): string {
  const samples = typeof values === 'number' ? [`${name} ${values}`] : values.map((sample) => line(name, sample));
  const type = name.endsWith('_total') ? 'counter' : 'gauge';
  return [`# HELP ${name} ${help}`, `# TYPE ${name} ${type}`, ...samples].join('\n');
}

/** Labels are our own words and IDs, which JSON quotes as Prometheus does. */
function line(name: string, [labels, value]: Sample): string {
  const pairs = Object.entries(labels).map(([label, text]) => `${label}=${JSON.stringify(text)}`);
  return `${name}{${pairs.join(',')}} ${value}`;
}
