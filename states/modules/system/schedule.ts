import type { Context } from '../../context.ts';
import { defineFunction, defineState, type Module, type Plan } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { dumpYaml } from '../../formats/yaml-dump.ts';
import { anything, defaulted, flag, listOf, mapping, optional, required, text } from '../../params.ts';
import { readScheduleEntry, scheduleParams } from '../../schedule/entry.ts';
import { scheduleFile, scheduleIn, storedForm, storedJobs, wholeSchedule } from '../../schedule/sources.ts';
import { writeText } from '../../system/text-file.ts';
import { equals } from '../../values/compare.ts';
import { type Dict, dict, isDict, truthy, type Value } from '../../values/value.ts';

const name = required(text, "The job's name.");
const storage = {
  persist: optional(flag, 'Has no effect: the job always outlasts a restart.'),
  offline: optional(flag, 'Has no effect: the minion need not be running.'),
};

/** Without a job, it removes the one of that name. */
function planJob(context: Context, name: string, job: Dict | undefined): Plan {
  const jobs = storedJobs(context.opts);
  const old = jobs.get(name);
  if (scheduleIn(context.pillar).has(name)) throw new PinchError(`the job '${name}' is set in pillar: change it there`);
  if (!job && scheduleIn(context.opts).has(name))
    throw new PinchError(`the job '${name}' is set in the minion's config: remove it there`);
  if (equals(old ?? null, job ?? null)) return { comment: `The job ${name} is ${job ? 'as it should be' : 'absent'}` };
  const verb = job ? (old ? 'changed' : 'added') : 'removed';
  return {
    comment: `The job ${name} would be ${verb}`,
    changes: dict({ [name]: old && job ? dict({ old, new: job }) : verb }),
    apply() {
      if (job) jobs.set(name, job);
      else jobs.delete(name);
      writeText(context, scheduleFile(context.opts), dumpYaml(storedForm(jobs), { flow: false }), {
        mode: 0o600,
        makedirs: true,
      });
      return { comment: `The job ${name} was ${verb}` };
    },
  };
}

export const schedule: Module = {
  states: [
    defineState({
      name: 'schedule.present',
      doc: 'The minion calls a function by itself, with or without a network.',
      params: {
        name,
        ...scheduleParams,
        job_args: optional(listOf(anything), "The function's arguments."),
        job_kwargs: optional(mapping, 'Its keyword arguments.'),
        ...storage,
      },
      check({ name, job_args, job_kwargs }, context) {
        const [unknown] = context.extra.keys();
        if (unknown !== undefined) throw new PinchError(`'${unknown}' is not supported in a scheduled job`);
        const job = dict({ name, enabled: true, jid_include: true, maxrunning: 1 });
        for (const [key, value] of context.low) if (Object.hasOwn(scheduleParams, String(key))) job.set(key, value);
        if (job_args) job.set('args', job_args);
        if (job_kwargs) job.set('kwargs', job_kwargs);
        readScheduleEntry(name, job);
        return planJob(context, name, job);
      },
    }),
    defineState({
      name: 'schedule.absent',
      doc: 'A job that `schedule.present` made is gone.',
      params: { name, ...storage },
      check: ({ name }, context) => planJob(context, name, undefined),
    }),
  ],
  functions: [
    defineFunction({
      name: 'schedule.list',
      doc: 'The scheduled jobs from the config, from states and from pillar.',
      params: {
        show_all: defaulted(flag, false, 'Includes jobs whose names start with `__`.'),
        show_disabled: defaulted(flag, true, 'Includes jobs that are not enabled.'),
        where: optional(text, '`opts` leaves out the jobs from pillar, and `pillar` all others.'),
        return_yaml: defaulted(flag, true, 'Returns YAML text.'),
        offline: storage.offline,
      },
      run({ show_all, show_disabled, where, return_yaml }, context) {
        const { opts, pillar } = context;
        const all = where === 'pillar' ? scheduleIn(pillar) : wholeSchedule(opts, where === 'opts' ? dict() : pillar);
        const stored = storedJobs(context.opts);
        const shown: Dict = new Map();
        for (const [key, given] of all) {
          const job: Value = isDict(given) ? new Map([...dict({ enabled: true }), ...given]) : given;
          if (isDict(job) && return_yaml) job.set('saved', stored.has(key));
          const isDisabled = isDict(job) && !truthy(job.get('enabled'));
          if ((show_all || !String(key).startsWith('__')) && (show_disabled || !isDisabled)) shown.set(key, job);
        }
        return return_yaml ? dumpYaml(dict({ schedule: shown }), { flow: false }) : shown;
      },
    }),
  ],
};
