import type { Context } from '../../../context.ts';
import { defineFunction, type FunctionDeclaration, type Plan } from '../../../declare.ts';
import { PinchError } from '../../../errors.ts';
import { dumpYaml } from '../../../formats/yaml-dump.ts';
import { defaulted, flag, optional, text } from '../../../params.ts';
import { scheduleIn, storedJobs, wholeSchedule } from '../../../schedule/sources.ts';
import { type Dict, dict, isDict, truthy, type Value } from '../../../values/value.ts';
import { jobFrom, name, planJob, SWITCH, storage, store } from './stored.ts';

const options = { test: defaulted(flag, false, 'Only says what would change.'), ...storage };
const JOB_ARGUMENTS = 'Those of the state `schedule.present`.';

const jobsOf = ({ opts, pillar }: Context): Dict => wholeSchedule(opts, pillar);

/** Salt's form of an answer. */
function carryOut(plan: Plan, test: boolean): Dict {
  const isDue = 'apply' in plan && !test;
  const { comment } = isDue ? plan.apply() : plan;
  return dict({ result: true, comment, changes: isDue ? plan.changes : dict() });
}

function refuse({ job }: Context, comment: string): Dict {
  job.retcode = 1;
  return dict({ result: false, comment, changes: dict() });
}

function withJob(context: Context, name: string, change: (job: Dict) => Dict): Dict {
  const job = jobsOf(context).get(name);
  return isDict(job) ? change(job) : refuse(context, `There is no job ${name}`);
}

function switches(verb: 'enable' | 'disable'): FunctionDeclaration[] {
  const [enabled, state] = [verb === 'enable', `${verb}d`];
  return [
    defineFunction({
      name: `schedule.${verb}_job`,
      doc: enabled ? 'Lets a disabled job run again.' : 'Keeps a job, but does not run it.',
      params: { name, ...options },
      run: ({ name, test }, context) =>
        withJob(context, name, (job) => {
          const plan = planJob(context, name, new Map(job).set('enabled', enabled));
          return carryOut({ ...plan, changes: dict({ [name]: state }) }, test);
        }),
    }),
    defineFunction({
      name: `schedule.${verb}`,
      doc: enabled ? 'Undoes `schedule.disable`.' : 'Runs no scheduled job until `schedule.enable`.',
      params: options,
      run({ test }, context) {
        if (scheduleIn(context.pillar).has(SWITCH))
          throw new PinchError(`pillar sets 'schedule:${SWITCH}': change it there`);
        const apply = (): Plan => {
          store(context, SWITCH, enabled);
          return { comment: `The schedule is ${state}` };
        };
        return carryOut({ comment: `The schedule would be ${state}`, changes: dict({ schedule: state }), apply }, test);
      },
    }),
  ];
}

export const scheduleFunctions: readonly FunctionDeclaration[] = [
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
  defineFunction({
    name: 'schedule.is_enabled',
    doc: 'One job, or without a name whether the schedule runs at all.',
    params: { name: optional(text, "The job's name.") },
    run: ({ name }, context) => jobsOf(context).get(name ?? SWITCH) ?? (name === undefined || dict()),
  }),
  defineFunction({
    name: 'schedule.add',
    doc: 'Schedules a new job.',
    params: { name, ...options },
    rest: JOB_ARGUMENTS,
    run({ name, test }, context, { keywords }) {
      if (jobsOf(context).has(name)) return refuse(context, `There is a job ${name} already`);
      return carryOut(planJob(context, name, jobFrom(name, keywords)), test);
    },
  }),
  defineFunction({
    name: 'schedule.modify',
    doc: 'Replaces a job. Of the old one, only `function` is kept.',
    params: { name, ...options },
    rest: JOB_ARGUMENTS,
    run: ({ name, test }, context, { keywords }) =>
      withJob(context, name, (old) => {
        const written = new Map([...dict({ function: old.get('function') }), ...keywords]);
        return carryOut(planJob(context, name, jobFrom(name, written)), test);
      }),
  }),
  defineFunction({
    name: 'schedule.delete',
    doc: 'Removes a job that `schedule.add` or `schedule.present` made.',
    params: { name, ...options },
    run: ({ name, test }, context) => withJob(context, name, () => carryOut(planJob(context, name, undefined), test)),
  }),
  defineFunction({
    name: 'schedule.purge',
    doc: 'Removes every job that `schedule.add` or `schedule.present` made.',
    params: options,
    run({ test }, context) {
      const names = [...storedJobs(context.opts).keys()].map(String).filter((name) => name !== SWITCH);
      const removed = test ? [] : names;
      for (const name of removed) store(context, name, undefined);
      const comment = names.map((name) => `The job ${name} ${test ? 'would be' : 'was'} removed`);
      return dict({ result: true, comment, changes: new Map(removed.map((name) => [name, 'removed'])) });
    },
  }),
  ...switches('enable'),
  ...switches('disable'),
];
