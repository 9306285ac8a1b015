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
    scoped: true,
    run({ count }, { master: { store, masking }, caller }) {
      const jobs = store.jobs.newest(count).filter(({ jid }) => masking.maySeeJob(caller, jid));
      return new Map(jobs.reverse().map((job) => [job.jid, describeJob(masking.job(caller, job))]));
    },
  }),
  defineMasterFunction({
    name: 'jobs.lookup_jid',
    doc: "Gives a job's results so far, under each device's present name.",
    params: { jid: required(text, 'The job.') },
    readOnly: true,
    scoped: true,
    run({ jid }, { master: { store, masking }, caller }) {
      const { jobs, devices } = store;
      if (!jobs.get(jid) || !masking.maySeeJob(caller, jid)) throw new PinchError(`there is no job ${jid}`);
      const returned = jobs
        .runsOf(jid)
        .filter((run) => masking.maySeeRun(caller, run))
        .filter(({ outcome }) => outcome !== null && outcome !== 'away' && outcome !== 'cancelled');
      return new Map(
        returned.map((run) => [
          devices.byKey(run.key)?.id ?? run.id,
          masking.result(caller, run, unpack(jobs.returned(run))),
        ]),
      );
    },
  }),
];
