import { defineState, type StateDeclaration } from '../../../declare.ts';
import { PinchError } from '../../../errors.ts';
import { anything, listOf, mapping, optional } from '../../../params.ts';
import { scheduleParams } from '../../../schedule/entry.ts';
import { jobFrom, name, planJob, storage } from './stored.ts';

export const scheduleStates: readonly StateDeclaration[] = [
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
      const written = new Map([...context.low].filter(([key]) => Object.hasOwn(scheduleParams, String(key))));
      if (job_args) written.set('args', job_args);
      if (job_kwargs) written.set('kwargs', job_kwargs);
      return planJob(context, name, jobFrom(name, written));
    },
  }),
  defineState({
    name: 'schedule.absent',
    doc: 'A job that `schedule.present` or `schedule.add` made is gone.',
    params: { name, ...storage },
    check: ({ name }, context) => planJob(context, name, undefined),
  }),
];
