import { PinchError } from '../../../states/errors.ts';
import { defaulted, integer, required, text } from '../../../states/params.ts';
import { unpack, unpackDict } from '../../../states/values/pack.ts';
import { type Dict, dict } from '../../../states/values/value.ts';
import type { Job } from '../../store/jobs.ts';
import { defineMasterFunction, type MasterFunction } from '../declare.ts';

function describeJob({ user, created, spec }: Job): Dict {
  const keywords = unpackDict(spec.kwarg);
  return dict({
    Function: spec.fun,
    Arguments: [...spec.arg.map(unpack), ...(keywords.size > 0 ? [keywords.set('__kwarg__', true)] : [])],
    Target: spec.target.expression,
    'Target-type': spec.target.type,
    User: user,
    StartTime: new Date(created).toISOString(),
  });
}

export const jobFunctions: readonly MasterFunction[] = [
  defineMasterFunction({
    name: 'jobs.list_jobs',
    doc: 'Lists the latest jobs, oldest first: who asked for what.',
    params: { count: defaulted(integer, 1000, 'How many.') },
    readOnly: true,
    run({ count }, { master }) {
      const jobs = master.store.jobs.newest(count).reverse();
      return new Map(jobs.map((job) => [job.jid, describeJob(job)]));
    },
  }),
  defineMasterFunction({
    name: 'jobs.lookup_jid',
    doc: "Gives a job's results so far, under each device's present name.",
    params: { jid: required(text, 'The job.') },
    readOnly: true,
    run({ jid }, { master }) {
      const { jobs, devices } = master.store;
      if (!jobs.get(jid)) throw new PinchError(`there is no job ${jid}`);
      const returned = jobs
        .runsOf(jid)
        .filter(({ outcome }) => outcome !== null && outcome !== 'away' && outcome !== 'cancelled');
      return new Map(returned.map((run) => [devices.byKey(run.key)?.id ?? run.id, unpack(jobs.returned(run))]));
    },
  }),
];
