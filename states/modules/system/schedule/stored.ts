// The jobs that states and functions keep in the device's schedule file.
import type { Context } from '../../../context.ts';
import type { Plan } from '../../../declare.ts';
import { PinchError } from '../../../errors.ts';
import { dumpYaml } from '../../../formats/yaml-dump.ts';
import { flag, optional, required, text } from '../../../params.ts';
import { readScheduleEntry } from '../../../schedule/entry.ts';
import { scheduleFile, scheduleIn, storedForm, storedJobs } from '../../../schedule/sources.ts';
import { writeText } from '../../../system/text-file.ts';
import { equals } from '../../../values/compare.ts';
import { type Dict, dict, type Value } from '../../../values/value.ts';

/** Not a job: it switches the whole schedule. */
export const SWITCH = 'enabled';

export const name = required(text, "The job's name.");
export const storage = {
  persist: optional(flag, 'Has no effect: the job always outlasts a restart.'),
  offline: optional(flag, 'Has no effect: the minion need not be running.'),
};

/** A checked job, from the arguments of a state or function as they were written. */
export function jobFrom(name: string, written: Dict): Dict {
  if (name === SWITCH) throw new PinchError(`a job cannot be named '${SWITCH}'`);
  const job = dict({ name, enabled: true, jid_include: true, maxrunning: 1 });
  for (const [key, value] of written) job.set(String(key).replace(/^job_(?=args$|kwargs$)/, ''), value);
  readScheduleEntry(name, job);
  return job;
}

/** Without a job, it removes the one of that name. */
export function planJob(context: Context, name: string, job: Dict | undefined): Plan {
  const old = storedJobs(context.opts).get(name);
  if (scheduleIn(context.pillar).has(name)) throw new PinchError(`the job '${name}' is set in pillar: change it there`);
  if (!job && scheduleIn(context.opts).has(name))
    throw new PinchError(`the job '${name}' is set in the minion's config: remove it there`);
  if (equals(old ?? null, job ?? null)) return { comment: `The job ${name} is ${job ? 'as it should be' : 'absent'}` };
  const verb = job ? (old ? 'changed' : 'added') : 'removed';
  return {
    comment: `The job ${name} would be ${verb}`,
    changes: dict({ [name]: old && job ? dict({ old, new: job }) : verb }),
    apply() {
      store(context, name, job);
      return { comment: `The job ${name} was ${verb}` };
    },
  };
}

export function store(context: Context, name: string, value: Value | undefined): void {
  const jobs = storedJobs(context.opts);
  if (value === undefined) jobs.delete(name);
  else jobs.set(name, value);
  writeText(context, scheduleFile(context.opts), dumpYaml(storedForm(jobs), { flow: false }), {
    mode: 0o600,
    makedirs: true,
  });
}
