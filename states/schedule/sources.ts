// Where a device's scheduled jobs are written down.
import { join } from 'node:path';
import { readYamlMapping } from '../config/load.ts';
import { mapping, optional, readParam } from '../params.ts';
import { str } from '../values/print.ts';
import type { Dict } from '../values/value.ts';

/** Holds the jobs that `schedule.present` made. */
export function scheduleFile(opts: Dict): string {
  return join(str(opts.get('config_dir') ?? '/etc/pinch'), 'schedule');
}

export function scheduleIn(source: Dict): Dict {
  return readParam('schedule', optional(mapping, ''), source.get('schedule')) ?? new Map();
}

/** The config's jobs, those of states, and pillar's: each replaces an earlier one of its name. */
export function wholeSchedule(opts: Dict, pillar: Dict): Dict {
  return new Map([...scheduleIn(opts), ...readYamlMapping(scheduleFile(opts)), ...scheduleIn(pillar)]);
}
