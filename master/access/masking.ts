// What a reader who is no operator sees of jobs. Where a secret could hide, the detail is left out.
import type { ApiReply } from '../../protocol/api.ts';
import { messageOf, PinchError } from '../../states/errors.ts';
import { ObjectFolder } from '../../states/files/objects.ts';
import { snapshotFiles } from '../../states/files/snapshot.ts';
import { runsStates } from '../../states/run/kinds.ts';
import { type Json, pack, unpack, unpackDict } from '../../states/values/pack.ts';
import { str } from '../../states/values/print.ts';
import { type Dict, dict, isDict, truthy, type Value } from '../../states/values/value.ts';
import { shownGrains } from '../devices/grains.ts';
import type { Master } from '../master.ts';
import { objectFolders } from '../sources/folders.ts';
import { SourceError } from '../sources/sources.ts';
import type { Job, JobSpec, Run } from '../store/jobs.ts';
import { type Caller, isOperator, mayReach } from './caller.ts';
import { mayRun } from './permissions.ts';
import { MASK } from './pillar-values.ts';
import { isJoined, isOneWord, keepPublicWords, wordsOfTree } from './public-words.ts';

const REMEMBERED_TREES = 8;
const LONGEST_TEXT = 2000;
const HARMLESS = /^(?:test\.(?:ping|version)|status\.uptime)$/;
/** What these return is pillar, or made from it. */
const SHOWS_PILLAR = /^(?:pillar|config|state|slsutil|cp|defaults|mine|schedule)\./;

type RunRef = Pick<Run, 'jid' | 'key' | 'id'>;

/** A device, and the job in question. */
interface Subject {
  readonly key: string;
  readonly jid?: string | null;
}

export class Masking {
  private readonly trees = new Map<string, ReadonlySet<string>>();

  constructor(private readonly parts: Pick<Master, 'config' | 'store' | 'pillarValues'>) {}

  /** The results and notices of a job. */
  reply(caller: Caller, reply: ApiReply): ApiReply {
    if (isOperator(caller)) return reply;
    if (reply.type === 'notice') {
      const { text, quote } = reply;
      return { type: 'notice', text: quote ? text.replace(quote, () => this.text(quote)) : text };
    }
    if (reply.type !== 'result') return reply;
    const run = { jid: reply.jid, id: reply.id, key: this.parts.store.devices.byId(reply.id)?.key ?? '' };
    return { ...reply, return: pack(this.result(caller, run, unpack(reply.return))) };
  }

  /** What the sources complain of may quote pillar, or the login of a git remote. */
  error(caller: Caller, error: unknown): unknown {
    const isPlain = error instanceof PinchError && !(error instanceof SourceError);
    return isOperator(caller) || isPlain ? error : new PinchError(this.text(messageOf(error)));
  }

  /** What a run returned. */
  result(caller: Caller, run: RunRef, returned: Value): Value {
    if (isOperator(caller)) return returned;
    const fun = this.parts.store.jobs.get(run.jid)?.spec.fun ?? '';
    if (runsStates(fun)) return this.stateRun(run, returned);
    if (this.parts.store.jobs.run(run.jid, run.key)?.outcome === 'held') return this.text(str(returned), run);
    const isOwn = mayRun(caller, fun) && !SHOWS_PILLAR.test(fun);
    return isOwn || HARMLESS.test(fun) ? this.parts.pillarValues.mask(returned) : MASK;
  }

  /** A job without its arguments, but for `test`, and with its target only where that names IDs. */
  job<T extends Pick<Job, 'spec'>>(caller: Caller, job: T): T {
    const { spec } = job;
    const target = shownTarget(caller, spec.target);
    if (isOperator(caller)) return { ...job, spec: { ...spec, target } };
    const keywords = [...unpackDict(spec.kwarg)].map(([name, value]): [string, Value] =>
      name === 'test' ? [name, truthy(value)] : [MASK, MASK],
    );
    const arg: Json[] = spec.arg.map(() => MASK);
    return { ...job, spec: { ...spec, target, arg, kwarg: pack(new Map(keywords)) } };
  }

  /** Whether the job ran, or is to run, on a device that the caller can see. */
  maySeeJob(caller: Caller, jid: string): boolean {
    return !caller.targets || this.parts.store.jobs.runsOf(jid).some((run) => this.maySeeRun(caller, run));
  }

  maySeeRun(caller: Caller, { key, id }: RunRef): boolean {
    return !caller.targets || mayReach(caller, this.parts.store.devices.byKey(key)?.id ?? id);
  }

  /** Why something failed or is held, as this caller may read it. */
  reason(caller: Caller, reason: string | null, about?: Subject): string | null {
    return reason === null || isOperator(caller) ? reason : this.text(reason, about);
  }

  /** A message for anyone. With a device, the words of its state files are shown too. */
  text(text: string, about?: Subject): string {
    return this.textMasker(about)(text);
  }

  /** Each state's ID, outcome, timing and masked comment. Of its changes, only whether there were any. */
  private stateRun(run: RunRef, returned: Value): Value {
    const mask = this.textMasker(run);
    if (!isDict(returned))
      return Array.isArray(returned) ? returned.map((each) => mask(str(each))) : mask(str(returned));
    const shown: Dict = new Map();
    for (const [tag, state] of returned) {
      if (!isDict(state)) continue;
      const text = (field: string): string => mask(str(state.get(field) ?? ''));
      const [module = '', ...rest] = str(tag).split('_|-');
      const key = (id: string): string => [module, id, text('name'), rest.at(-1)].join('_|-');
      const id = text('__id__');
      shown.set(
        key(shown.has(key(id)) ? `${id} ${shown.size}` : id),
        dict({
          name: text('name'),
          changes: dict(truthy(state.get('changes')) ? { hidden: MASK } : {}),
          result: state.get('result'),
          comment: text('comment'),
          __state_ran__: state.get('__state_ran__'),
          __sls__: state.get('__sls__'),
          __run_num__: state.get('__run_num__'),
          start_time: state.get('start_time'),
          duration: state.get('duration'),
          __id__: id,
        }),
      );
    }
    return shown;
  }

  private textMasker(about?: Subject): (text: string) => string {
    const { store, pillarValues } = this.parts;
    let words: ReadonlySet<string> | undefined;
    let grains: Dict | undefined;
    const isPublic = (word: string): boolean => {
      words ??= about && this.wordsFor(about.key, about.jid ?? '');
      if (words?.has(word) || store.devices.byId(word)?.status === 'accepted') return true;
      grains ??= about && shownGrains('', store.devices.grains(about.key));
      return grains?.has(word) ?? false;
    };
    const isShown = (word: string): boolean =>
      isPublic(word) || (isJoined(word, isPublic) && pillarValues.maskText(word) !== MASK);
    // A secret of several words may consist of public ones.
    return (text) => keepPublicWords(pillarValues.maskText(text.slice(0, LONGEST_TEXT), isOneWord), isShown);
  }

  private wordsFor(key: string, jid: string): ReadonlySet<string> | undefined {
    const { store, config } = this.parts;
    const own = (): JobSpec | undefined => store.publications.get(store.publications.newestReleasedTo(key) ?? 0)?.spec;
    const root = (store.jobs.get(jid)?.spec.snapshot ?? own()?.snapshot)?.states;
    if (root === undefined) return undefined;
    try {
      const objects = new ObjectFolder(objectFolders(config.paths).states);
      const words = this.trees.get(root) ?? wordsOfTree(snapshotFiles(objects, root));
      const [oldest] = this.trees.set(root, words).keys();
      if (oldest && this.trees.size > REMEMBERED_TREES) this.trees.delete(oldest);
      return words;
    } catch (error) {
      // The snapshot of an old job may have been pruned.
      if (error instanceof PinchError) return undefined;
      throw error;
    }
  }
}

function shownTarget(caller: Caller, target: JobSpec['target']): JobSpec['target'] {
  const { expression, type } = target;
  if (!caller.targets)
    return isOperator(caller) || ['glob', 'list', 'nodegroup'].includes(type) ? target : { type, expression: MASK };
  if (type === 'list')
    return {
      type,
      expression: String(expression)
        .split(',')
        .filter((id) => mayReach(caller, id)),
    };
  return expression === '*' || (mayReach(caller, String(expression)) && type === 'glob')
    ? target
    : { type, expression: MASK };
}
