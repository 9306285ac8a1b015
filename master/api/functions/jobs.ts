// Job history in Salt's shapes, and stopping a job.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { describeSize, LIMITS } from '../../../protocol/limits.ts';
import { PinchError } from '../../../states/errors.ts';
import {
  type ArgsOf,
  defaulted,
  flag,
  integer,
  type Kind,
  listOf,
  optional,
  required,
  text,
} from '../../../states/params.ts';
import { globMatch } from '../../../states/text/glob.ts';
import { unpack, unpackDict } from '../../../states/values/pack.ts';
import { str } from '../../../states/values/print.ts';
import { type Dict, dict, type Value } from '../../../states/values/value.ts';
import { cancelJob } from '../../jobs/cancel.ts';
import { prune } from '../../jobs/prune.ts';
import { type Job, jidAt, type Run } from '../../store/jobs.ts';
import { type Call, defineMasterFunction, type MasterFunction } from '../declare.ts';
import { describeRollout, resumeRollout, wait } from './rollouts.ts';

const PAGE = 2000;
const MONTHS = 'Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec'.split(' ');
// Scripts written for Salt look for this text.
const NO_RETURN = 'Minion did not return';

const jid = required(text, 'The job.');

/** Read as the job ID of that moment. */
const moment: Kind<string> = {
  name: "a time such as '2027-01-02 18:30' or '2027, Jan 02 18:30', in UTC unless it names a zone",
  read(value) {
    const given = str(value).replace(/(?<=\d)T(?=\d)/, ' ');
    const time = Date.parse(/(?:z|utc|gmt|:\d\d(?:\.\d+)? ?[+-][\d:]+)$/i.test(given) ? given : `${given} UTC`);
    return /\b\d{4}\b/.test(given) && /^\d{20}$/.test(Number.isNaN(time) ? '' : jidAt(time)) ? jidAt(time) : undefined;
  },
};

const filters = {
  search_function: optional(listOf(text), 'Globs for the function, separated by commas.'),
  search_target: optional(listOf(text), 'Globs for the target as it was written.'),
  search_user: optional(listOf(text), 'Globs for who asked.'),
  start_time: optional(moment, 'Only jobs from this time on.'),
  end_time: optional(moment, 'Only jobs up to this time.'),
};

function matchesAny(globs: readonly string[] | undefined, texts: string | readonly string[]): boolean {
  const patterns = globs?.flatMap((each) => each.split(/\s*,\s*/));
  return patterns?.some((pattern) => [texts].flat().some((each) => globMatch(pattern, each))) ?? true;
}

/** The latest that pass the filters, oldest first. The master goes on answering during a long search. */
async function search(
  { master, caller, signal }: Call,
  asked: Partial<ArgsOf<typeof filters>>,
  count: number,
): Promise<Job[]> {
  const { store, masking } = master;
  const found: Job[] = [];
  let before = asked.end_time?.replace(/000$/, '999');
  while (found.length < count && !signal.aborted) {
    const page = store.jobs.newest(PAGE, before).filter((job) => job.jid >= (asked.start_time ?? ''));
    for (const job of page) {
      const { fun, target } = masking.job(caller, job).spec;
      const isMatch =
        matchesAny(asked.search_function, fun) &&
        matchesAny(asked.search_target, target.expression) &&
        matchesAny(asked.search_user, job.user);
      if (isMatch && found.length < count && masking.maySeeJob(caller, job.jid)) found.push(job);
    }
    if (page.length < PAGE) break;
    before = page.at(-1)?.jid;
    await nextTurn();
  }
  return found.reverse();
}

function find({ master: { store, masking }, caller }: Call, jid: string): Job {
  const job = store.jobs.get(jid);
  if (!job || !masking.maySeeJob(caller, jid)) throw new PinchError(`there is no job ${jid}`);
  return job;
}

function startTime(jid: string): string {
  return jid.replace(
    /^(....)(..)(..)(..)(..)(..)/,
    (_all, year, month, day, hour, minute, second) =>
      `${year}, ${MONTHS[month - 1]} ${day} ${hour}:${minute}:${second}.`,
  );
}

function describe({ master, caller }: Call, job: Job, more: Readonly<Record<string, Value | undefined>> = {}): Dict {
  const { jid, user, spec } = master.masking.job(caller, job);
  const keywords = unpackDict(spec.kwarg);
  return dict({
    Function: spec.fun,
    Arguments: [...spec.arg.map(unpack), ...(keywords.size > 0 ? [keywords.set('__kwarg__', true)] : [])],
    Target: spec.target.expression,
    'Target-type': spec.target.type,
    User: user,
    StartTime: startTime(jid),
    ...more,
  });
}

/** The devices that a job means, by their present names. One that a rollout has not reached has no run. */
function devicesOf({ master: { store, masking }, caller }: Call, jid: string): Map<string, Run | undefined> {
  const runs = new Map<string, Run | undefined>(store.rollouts.members(jid).map(({ key }) => [key, undefined]));
  for (const run of store.jobs.runsOf(jid)) runs.set(run.key, run);
  const named = [...runs].map(([key, run]) => ({ jid, key, id: store.devices.byKey(key)?.id ?? key, run }));
  return new Map(named.filter((each) => masking.maySeeRun(caller, each)).map(({ id, run }) => [id, run]));
}

/** A run that was killed has a result; one that never started has none. */
function hasReturned(run: Run | undefined): run is Run & { state: 'done' } {
  return run?.state === 'done' && run.outcome !== 'away' && (run.outcome !== 'cancelled' || run.nonce !== null);
}

function returned({ master: { store, masking }, caller }: Call, run: Run): Value {
  return masking.result(caller, run, unpack(store.jobs.returned(run)));
}

/** One answer with the highstates of a large fleet would take more memory than the master has. */
function refuseTooMuch({ master: { store } }: Call, devices: readonly [string, Run | undefined][]): void {
  let size = 0;
  for (const [, run] of devices) {
    size += hasReturned(run) ? store.jobs.returnedText(run).length : 0;
    if (size <= LIMITS.jobResults) continue;
    throw new PinchError(
      `the results come to more than ${describeSize(LIMITS.jobResults)}: ` +
        'jobs.exit_success says where the job failed, and device.result gives the result of one device',
    );
  }
}

function details(call: Call, job: Job): Dict {
  const devices = [...devicesOf(call, job.jid)];
  refuseTooMuch(call, devices);
  const results: Dict = new Map();
  const missing: Dict = new Map();
  for (const [id, run] of devices) {
    if (!hasReturned(run)) missing.set(id, run?.outcome ?? (run?.state === 'granted' ? 'running' : 'queued'));
    else
      results.set(
        id,
        dict({ return: returned(call, run), retcode: run.retcode, success: run.outcome === 'succeeded' }),
      );
  }
  return describe(call, job, {
    Minions: devices.map(([id]) => id),
    Result: results,
    Missing: missing.size > 0 ? missing : undefined,
    Rollout: describeRollout(call, job.jid),
  });
}

function describeActive(call: Call, job: Job): Dict {
  const devices = [...devicesOf(call, job.jid)];
  const ids = (test: (run: Run | undefined) => boolean): string[] =>
    devices.filter(([, run]) => test(run)).map(([id]) => id);
  return describe(call, job, {
    Running: ids((run) => run?.state === 'granted').map((id) => new Map([[id, null]])),
    Returned: ids(hasReturned),
    Queued: ids((run) => (run?.state ?? 'queued') === 'queued'),
  });
}

const looking = { readOnly: true, scoped: true };

export const jobFunctions: readonly MasterFunction[] = [
  defineMasterFunction({
    name: 'jobs.list_jobs',
    doc: 'Lists the latest jobs, oldest first: who asked for what.',
    params: { count: defaulted(integer, 1000, 'How many.'), ...filters },
    ...looking,
    run: async ({ count, ...asked }, call) =>
      new Map((await search(call, asked, count)).map((job) => [job.jid, describe(call, job)])),
  }),
  defineMasterFunction({
    name: 'jobs.list_jobs_filter',
    doc: 'Gives the latest jobs as a list, oldest first.',
    params: { count: required(integer, 'How many.') },
    ...looking,
    run: async ({ count }, call) => (await search(call, {}, count)).map((job) => describe(call, job, { JID: job.jid })),
  }),
  defineMasterFunction({
    name: 'jobs.last_run',
    doc: 'Shows the latest job as `jobs.print_job` does, or False if there is none.',
    params: { function: filters.search_function, target: filters.search_target },
    ...looking,
    async run(args, call) {
      const [job] = await search(call, { search_function: args.function, search_target: args.target }, 1);
      return job ? new Map([[job.jid, details(call, job)]]) : false;
    },
  }),
  defineMasterFunction({
    name: 'jobs.list_job',
    doc: 'Shows a job, its devices and their results.',
    params: { jid },
    ...looking,
    run: ({ jid }, call) => details(call, find(call, jid)).set('jid', jid),
  }),
  defineMasterFunction({
    name: 'jobs.print_job',
    doc: 'Shows the same as `jobs.list_job`, under the job ID.',
    params: { jid },
    ...looking,
    run: ({ jid }, call) => new Map([[jid, details(call, find(call, jid))]]),
  }),
  defineMasterFunction({
    name: 'jobs.lookup_jid',
    doc: "Gives a job's results so far, under each device's present name.",
    params: {
      jid,
      returned: defaulted(flag, true, 'Include the devices that have a result.'),
      missing: defaulted(flag, false, 'Include those that have none.'),
    },
    ...looking,
    run(args, call) {
      const shown = [...devicesOf(call, find(call, args.jid).jid)].filter(([, run]) =>
        hasReturned(run) ? args.returned : args.missing,
      );
      refuseTooMuch(call, shown);
      return new Map(shown.map(([id, run]) => [id, hasReturned(run) ? returned(call, run) : NO_RETURN]));
    },
  }),
  defineMasterFunction({
    name: 'jobs.exit_success',
    doc: 'Says for each device whether a job has succeeded there.',
    params: { jid },
    ...looking,
    run: ({ jid }, call) =>
      new Map([...devicesOf(call, find(call, jid).jid)].map(([id, run]) => [id, run?.outcome === 'succeeded'])),
  }),
  defineMasterFunction({
    name: 'jobs.active',
    doc: 'Lists the jobs that are running on a device, and the rollouts that are under way.',
    params: { queued: defaulted(flag, false, 'Also those that only wait for a device.') },
    ...looking,
    run({ queued }, call) {
      const { store, masking } = call.master;
      const open = store.jobs.openRuns().filter(({ state }) => queued || state === 'granted');
      const jids = [...new Set([...open.map((run) => run.jid), ...store.rollouts.running()])].sort();
      const shown = jids.filter((each) => masking.maySeeJob(call.caller, each));
      return new Map(shown.map((each) => [each, describeActive(call, find(call, each))]));
    },
  }),
  defineMasterFunction({
    name: 'jobs.cancel',
    doc: 'Stops a job: it starts nowhere else, and where it runs it is killed with all that it started.',
    params: { jid },
    run({ jid }, call) {
      const { master, caller } = call;
      const fates = cancelJob(master, find(call, jid).jid, caller.name);
      return new Map([...fates].map(([key, fate]) => [master.store.devices.byKey(key)?.id ?? key, fate]));
    },
  }),
  defineMasterFunction({
    name: 'jobs.resume',
    doc: 'Goes on with a job whose rollout has halted. The failures so far no longer count.',
    params: { jid, wait },
    run: ({ jid, wait }, call) => resumeRollout(call, jid, wait),
  }),
  defineMasterFunction({
    name: 'jobs.prune',
    doc: 'Removes old history and the files that nothing refers to, as the master does every hour. Gives the counts.',
    params: {},
    only: 'operator',
    run: async (_args, { master }) => dict(await prune(master)),
  }),
];
