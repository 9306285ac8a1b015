// Where a device's scheduled jobs are written down.
import { join } from 'node:path';
import { readYamlMapping } from '../config/load.ts';
import { mapping, optional, readParam } from '../params.ts';
import { NewerFormat } from '../system/record.ts';
import { str } from '../values/print.ts';
import { type Dict, dict } from '../values/value.ts';

const FORMAT = 1;

/** Holds the jobs that `schedule.present` and `schedule.add` made. */
export function scheduleFile(opts: Dict): string {
  return join(str(opts.get('config_dir') ?? '/etc/pinch'), 'schedule');
}

export function storedJobs(opts: Dict): Dict {
  const stored = readYamlMapping(scheduleFile(opts));
  const format = Number(stored.get('format'));
  if (format > FORMAT) throw new NewerFormat(scheduleFile(opts), format, FORMAT);
  return scheduleIn(stored);
}

export function storedForm(jobs: Dict): Dict {
  return dict({ format: FORMAT, schedule: jobs });
}

export function scheduleIn(source: Dict): Dict {
  return readParam('schedule', optional(mapping, ''), source.get('schedule')) ?? new Map();
}

/** The config's jobs, those of states, and pillar's: each replaces an earlier one of its name. */
export function wholeSchedule(opts: Dict, pillar: Dict): Dict {
  return new Map([...scheduleIn(opts), ...storedJobs(opts), ...scheduleIn(pillar)]);
}
