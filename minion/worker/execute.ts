// Runs one assignment in the worker.
import { LIMITS } from '../../protocol/limits.ts';
import type { Inputs, Result, StateCounts } from '../../protocol/messages.ts';
import { excessOf } from '../../protocol/parse.ts';
import type { Context, Log } from '../../states/context.ts';
import { InputUnavailable, messageOf, PinchError } from '../../states/errors.ts';
import type { FileServer } from '../../states/files/file-server.ts';
import { folderFiles } from '../../states/files/folders.ts';
import { ObjectFolder } from '../../states/files/objects.ts';
import { snapshotFiles } from '../../states/files/snapshot.ts';
import { mineFunctions, updateMine } from '../../states/modules/language/mine.ts';
import { isDryRun, runsStates } from '../../states/run/kinds.ts';
import { pack, unpack, unpackDict } from '../../states/values/pack.ts';
import { type Dict, isDict, truthy, type Value } from '../../states/values/value.ts';
import { configFrom, type MinionConfig } from '../config.ts';
import { DeviceJob } from '../context.ts';
import { describeFault, diskFault } from '../disk.ts';
import { grainsDigest } from '../grains/digest.ts';
import { objectsDir } from '../jobs/file-cache.ts';
import { type Entry, Journal, SCHEDULE } from '../jobs/journal.ts';
import { Changes } from './changes.ts';
import { askMaster, callMinion, send } from './channel.ts';
import type { Assignment, Finished, Task } from './messages.ts';

const MOST_REBOOTS = 5;
/** They work from the config alone, and take more entries from pillar if there is any. */
const NEEDS_NO_PILLAR = /^(?:mine|schedule)\./;

/** The master will not give this device its pillar as things are. */
class Held extends InputUnavailable {}

export class Execution {
  private readonly task: Task;
  private readonly config: MinionConfig;
  private readonly files: FileServer;
  private inputs: Inputs | undefined;
  private compiledFor: string | undefined;
  private rebootReason: string | undefined;
  private readonly refusedReboots: string[] = [];
  private isQuiet: boolean;
  private readonly log = Object.fromEntries(
    (['debug', 'info', 'warn', 'error'] as const).map((level) => [
      level,
      (message: string) => this.tell(this.isQuiet ? 'debug' : level, message),
    ]),
  ) as unknown as Log;

  constructor(private readonly assignment: Assignment) {
    this.task = assignment.task;
    this.isQuiet = assignment.quiet ?? false;
    this.inputs = this.task.inputs;
    this.compiledFor = assignment.grainsDigest;
    const opts = new Map([...unpackDict(assignment.config.opts), ...unpackDict(this.inputs?.options ?? {})]);
    this.config = configFrom(assignment.config.dir, opts);
    const objects = new ObjectFolder(objectsDir(this.config.paths.cache));
    const fetch = (refs: Parameters<typeof callMinion<'fetch'>>[1]): void => callMinion('fetch', refs);
    this.files = this.inputs ? snapshotFiles(objects, this.inputs.states, fetch) : folderFiles(new Map());
  }

  run(): Finished {
    const finished = this.finish();
    if (finished.result.states?.changed) this.isQuiet = false;
    if (!this.isQuiet) this.keep(finished);
    return finished;
  }

  private tell(level: keyof Log, message: string): void {
    if (level !== 'debug' || this.assignment.debug) send({ level, message });
  }

  private keep(entry: Entry): void {
    try {
      if (this.assignment.journaled) new Journal(this.config.paths.data).write(entry);
    } catch (error) {
      this.log.error(`the result is held in memory only: ${messageOf(error)}`);
    }
  }

  private endQuiet(): void {
    if (!this.isQuiet) return;
    // The next minion knows nothing of this run, so it could neither report nor undo it.
    if (!send({ level: 'debug', message: 'a scheduled run begins to make changes' }))
      throw new InputUnavailable('the minion was restarted during the job');
    this.isQuiet = false;
    this.keep(this.assignment.entry);
  }

  private finish(): Finished {
    const { task, assignment } = this;
    const { jid, fun, origin, publication } = assignment.entry;
    const result: Result = { jid, fun, origin, publication, ...this.outcome() };
    const excess = excessOf(result, LIMITS.result);
    if (excess)
      Object.assign(result, { return: `The job ran, but its result is ${excess}.`, outcome: 'failed', retcode: 1 });
    const reason = this.rebootReason;
    const finished = { ...assignment.entry, result, refusedReboots: this.refusedReboots };
    if (reason === undefined) return finished;
    const resume = runsStates(fun)
      ? { ...task, inputs: this.inputs, rebootedFor: [...(task.rebootedFor ?? []), reason] }
      : undefined;
    return { ...finished, result: { ...result, reboots: true }, reboot: { reason, resume } };
  }

  private outcome(): Omit<Result, 'jid' | 'fun'> {
    const { fun, arg, kwarg, lacking, publication } = this.task;
    try {
      if (lacking && /^(?:state|pillar|cp)\./.test(fun)) throw new PinchError(lacking);
      const job = this.createJob();
      const [positional, keywords] = [arg.map(unpack), unpackDict(kwarg)];
      const { retcode, return: value } = job.run({ fun, positional, keywords });
      const outcome = { outcome: retcode === 0 ? 'succeeded' : 'failed', retcode, return: pack(value) } as const;
      const isDry = isDryRun(fun, positional, keywords, job.context.test);
      if (!runsStates(fun) || isDry) return outcome;
      this.tryToUpdateMine(job.context);
      return { ...outcome, states: countStates(value), publication, commit: this.commit() };
    } catch (error) {
      const outcome = error instanceof Held ? 'held' : error instanceof InputUnavailable ? 'interrupted' : 'failed';
      return { outcome, retcode: 1, return: error instanceof Held ? error.message : `ERROR: ${messageOf(error)}` };
    }
  }

  private createJob(): DeviceJob {
    const changes = new Changes(this.assignment, this.config.paths.data, () => this.endQuiet());
    const job: DeviceJob = new DeviceJob({
      config: this.config,
      id: this.task.id,
      files: this.files,
      log: this.log,
      saltenv: this.inputs?.saltenv,
      queue: true,
      pillar: (grains) => this.pillarFor(grains),
      assignedStates: (grains) => unpackDict(this.inputsFor(grains)?.assignedStates ?? {}),
      pillarFrom: (pillarenv) => unpackDict(this.compile(job.context.grains, pillarenv).pillar),
      mine: (target, targetType, name) => unpackDict(askMaster('mine-get', { target, targetType, name }).data),
      askForName: (name) => askMaster('name', { id: this.task.id, name }).refusal,
      requestReboot: (reason) => this.requestReboot(reason),
      beforeChange: (path) => changes.beforeChange(path),
      observer: changes,
      minion: {
        storeMine: (data) => askMaster('mine-store', { data: pack(data) }),
        upgrade: (seconds) => unpack(callMinion('upgrade', seconds)),
        openWindow: (seconds) => callMinion('openWindow', seconds),
        status: () => unpack(callMinion('status', null)),
      },
    });
    return job;
  }

  /** Missing pillar is not empty pillar: a job may carry it along, but fails when it looks inside. */
  private pillarFor(grains: Dict): Dict {
    const { fun, lacking } = this.task;
    if (!lacking || NEEDS_NO_PILLAR.test(fun)) return unpackDict(this.inputsFor(grains)?.pillar ?? {});
    return new Proxy(new Map(), {
      get(): never {
        throw new PinchError(`there is no pillar, since ${lacking}`);
      },
    });
  }

  /** Syncing may have changed the grains since the master compiled pillar. */
  private inputsFor(grains: Dict): Inputs | undefined {
    const digest = this.compiledFor && grainsDigest(grains);
    if (digest !== this.compiledFor) this.inputs = this.compile(grains);
    this.compiledFor = digest;
    return this.inputs;
  }

  private compile(grains: Dict, pillarenv?: string): Inputs {
    const answer = callMinion('inputs', { grains: pack(grains), pillarenv });
    if ('held' in answer) throw new Held(answer.held);
    if (answer.inputs.id !== this.task.id) throw new InputUnavailable('the device was renamed as the run began');
    return answer.inputs;
  }

  private requestReboot(reason: string): undefined {
    const { task, config, assignment } = this;
    const earlier = task.rebootedFor ?? [];
    if (earlier.includes(reason) || earlier.length >= MOST_REBOOTS) {
      this.refusedReboots.push(reason);
      throw new PinchError(`the device has already rebooted for '${reason}', and does not again: that would be a loop`);
    }
    // A reboot that the device cannot remember would be asked for again after each boot.
    const mayRecur = runsStates(task.fun) || assignment.entry.origin?.startsWith(SCHEDULE);
    const fault = mayRecur && diskFault(config);
    if (fault)
      throw new PinchError(`${describeFault(config, fault)}, so a reboot could loop: use 'pinch TARGET system.reboot'`);
    this.rebootReason ??= reason;
  }

  private tryToUpdateMine(context: Context): void {
    try {
      if (mineFunctions(context).size > 0) updateMine(context);
    } catch (error) {
      this.log.warn(`the mine was not updated: ${messageOf(error)}`);
    }
  }

  private commit(): string | undefined {
    const [assigned] = unpackDict(this.inputs?.assignedStates ?? {}).keys();
    const asked = unpackDict(this.task.kwarg).get('saltenv');
    return this.files.commit(String(asked ?? this.inputs?.saltenv ?? assigned ?? 'base'));
  }
}

function countStates(returned: Value): StateCounts {
  const states = isDict(returned) ? [...returned.values()].filter(isDict) : [];
  const failed = states.filter((state) => state.get('result') === false).length;
  const changed = states.filter((state) => truthy(state.get('changes'))).length;
  return { succeeded: states.length - failed, changed, failed, total: states.length };
}
