import { PinchError } from '../../../states/errors.ts';
import { defaulted, flag, integer, optional, required, seconds, share, text } from '../../../states/params.ts';
import { splitWords } from '../../../states/text/shell.ts';
import { type Dict, dict } from '../../../states/values/value.ts';
import { isOperator } from '../../access/caller.ts';
import { NotPermitted, permitJob } from '../../access/permissions.ts';
import { cancelPublication } from '../../jobs/cancel.ts';
import { carriesPillar } from '../../jobs/kinds.ts';
import { planRollback, rollBack } from '../../jobs/rollback.ts';
import { reportAsDict, reportAsText, reportRollback } from '../../jobs/rollback-report.ts';
import { readPlan } from '../../jobs/rollouts/plan.ts';
import type { Master } from '../../master.ts';
import type { Publication } from '../../store/publications.ts';
import { type Call, defineMasterFunction, type MasterFunction } from '../declare.ts';
import { relayJob, relayResults } from '../device-job.ts';
import { timeText } from './fleet.ts';
import { describeRollout, resumeRollout, wait } from './rollouts.ts';
import { requiredTarget, targetFrom, targetType } from './targeting.ts';

const number = required(integer, "The publication's number.");

function find({ store }: Master, id: number): Publication {
  const publication = store.publications.get(id);
  if (!publication) throw new PinchError(`there is no publication ${id}`);
  if (publication.status === 'pruned') throw new PinchError(`publication ${id} has been pruned (keep_publications)`);
  return publication;
}

function summarise({ master, caller }: Call, publication: Publication): Dict {
  const { id, jid, status, user, created, spec } = master.masking.job(caller, publication);
  const tally = master.store.publications.tally(id);
  return dict({
    publication: id,
    status,
    created: timeText(created),
    user,
    target: spec.target.expression,
    commit: spec.snapshot.commits.base?.slice(0, 12) ?? null,
    ...tally,
    jid,
  });
}

/** What has not run anywhere, or has been stopped, is not what the operator saw working. */
function checkTried({ master, send }: Call, { id, status }: Publication): void {
  const passed = master.store.publications.releasesOf(id).filter(({ outcome }) => outcome === 'succeeded');
  const fault = status === 'released' ? passed.length === 0 && 'has succeeded on no device' : `is ${status}`;
  if (fault) throw new PinchError(`publication ${id} ${fault}; force=True promotes it all the same`);
  const pins = new Set(passed.map(({ pin }) => pin));
  if (pins.has(null)) return;
  send({
    type: 'notice',
    text: `It was tried only on devices pinned to ${[...pins].join(', ')}. Others take their own environment from it.`,
  });
}

export const publicationFunctions: readonly MasterFunction[] = [
  defineMasterFunction({
    name: 'publication.list',
    doc: 'Lists the latest publications, oldest first, with how many devices were given each and how they fared.',
    params: { count: defaulted(integer, 20, 'How many.') },
    readOnly: true,
    view: 'table',
    run: ({ count }, call) =>
      call.master.store.publications
        .kept(count)
        .reverse()
        .map((each) => summarise(call, each)),
  }),
  defineMasterFunction({
    name: 'publication.show',
    doc: 'Shows a publication, its snapshot, and how far its rollout has come.',
    params: { number },
    readOnly: true,
    run({ number }, call) {
      const publication = find(call.master, number);
      const { states, commits } = publication.spec.snapshot;
      const details = { states, commits: dict(commits), rollout: describeRollout(call, publication.jid) };
      return new Map([...summarise(call, publication), ...dict(details)]);
    },
  }),
  defineMasterFunction({
    name: 'publication.resume',
    doc: 'Goes on with a halted publication. The failures so far no longer count.',
    params: { number, wait },
    run({ number, wait }, call) {
      const { jid, status } = find(call.master, number);
      if (status !== 'halted') throw new PinchError(`publication ${number} is ${status}, not halted`);
      return resumeRollout(call, jid, wait);
    },
  }),
  defineMasterFunction({
    name: 'publication.cancel',
    doc: 'Withdraws a publication from every device that has not started it. The others keep it.',
    params: { number },
    view: 'text',
    run({ number }, { master, caller }) {
      const publication = find(master, number);
      if (publication.status === 'rolled back') throw new PinchError(`publication ${number} is already rolled back`);
      cancelPublication(master, publication, caller.name);
      const kept = master.store.publications.tally(number).devices;
      return `Publication ${number} is cancelled. Devices that had started it, and keep it: ${kept}.`;
    },
  }),
  defineMasterFunction({
    name: 'publication.promote',
    doc: 'Publishes the very snapshot and arguments of a publication to a wider target, whatever the sources hold by now.',
    params: {
      number,
      tgt: requiredTarget,
      tgt_type: targetType,
      batch: optional(share, 'How many devices at a time.'),
      max_fail: optional(share, 'How many may fail before it halts.'),
      batch_wait: optional(seconds, 'The pause between batches.'),
      health_check: optional(text, 'A function, with arguments, that must succeed after each batch.'),
      force: defaulted(flag, false, 'Promote it although it has been stopped, or has succeeded nowhere.'),
      wait,
    },
    async run(args, call) {
      const publication = find(call.master, args.number);
      if (carriesPillar(publication.spec) && (call.caller.targets || !isOperator(call.caller)))
        throw new NotPermitted(call.caller, 'promote a publication that was given pillar for other devices');
      const staging = { ...args, health_check: args.health_check ? splitWords(args.health_check) : undefined };
      const target = permitJob(
        call.master,
        call.caller,
        { fun: 'state.apply', health_check: staging.health_check },
        targetFrom(args),
      );
      if (!args.force) checkTried(call, publication);
      call.master.sources.hold(publication.spec.snapshot);
      await relayJob({ ...publication.spec, target }, call, { plan: readPlan(staging), async: !args.wait });
      return null;
    },
  }),
  defineMasterFunction({
    name: 'publication.rollback',
    doc: 'Takes a publication back, and has its devices apply the states that they had before it.',
    params: {
      number: optional(integer, 'The publication to take back. By default, the latest.'),
      test: defaulted(flag, false, 'Only say what would go back, and what cannot.'),
      wait,
    },
    only: 'operator',
    view: 'text',
    async run({ number, test, wait }, call) {
      const { master, caller, send } = call;
      const { store } = master;
      const id = number ?? store.publications.kept().find(({ status }) => status !== 'rolled back')?.id;
      if (id === undefined) throw new PinchError('there is no publication to roll back');
      const publication = find(master, id);
      const steps = await planRollback(master, publication);
      const report = await reportRollback(master, publication, steps);
      if (test) return new Map([['publication', id], ...reportAsDict(report)]);
      if (steps.length === 0 && store.history.isReleased(id))
        throw new PinchError(`every device of publication ${id} has a later one; roll that back first`);
      const started = store.transaction(() => rollBack(master, publication, steps, caller.name));
      const summary = `Publication ${id} is rolled back.\n${reportAsText(report)}`;
      await store.durable();
      if (!started) return summary;
      send({ type: 'notice', text: summary });
      await relayResults(started, call, { async: !wait });
      return null;
    },
  }),
];
