// Renders pillar files, and reuses a result for every device that gives the same answers to what the file read.
import type { Context, Host, Registry } from '../../states/context.ts';
import { PinchError } from '../../states/errors.ts';
import type { FileServer } from '../../states/files/file-server.ts';
import { repr } from '../../states/values/print.ts';
import type { Dict } from '../../states/values/value.ts';
import { remembered } from '../cache.ts';
import { isRepeatable } from './functions.ts';
import { EVERYTHING, type Read, SIZE, WatchedDict } from './watched.ts';

/** Beyond this many answers to one read, they are too particular to be met again. */
const MOST_ANSWERS = 256;
/** Jinja filters that give each device a result of its own. A needless match only costs time. */
const UNREPEATABLE = /\b(?:rand(?:om|_str)\w*|gen_mac|strftime|date_format)\b/;

/** What a pillar file can know of a device. */
export interface Subject {
  readonly id: string;
  readonly grains: Dict;
  readonly opts: Dict;
  readonly pillar: Dict;
  onGrainRead(read: Read): void;
  /** If given, files that fail are reported here and left out. */
  readonly onError?: (message: string) => void;
}

interface Question {
  readonly about: 'grains' | 'opts' | 'pillar';
  readonly read: Read;
}

/** Rendering is deterministic, so the answers so far decide the next question. */
interface Decision {
  question?: Question;
  readonly next: Map<string, Decision>;
  known?: { readonly result: unknown };
}

/** What is known of the files of one tree. */
export type Results = Map<string, Decision>;

function answer(subject: Subject, { about, read }: Question): string {
  if (about === 'grains') subject.onGrainRead(read);
  const source = subject[about];
  const value = read === EVERYTHING ? source : read === SIZE ? source.size : source.get(read);
  return value === undefined ? '' : repr(value);
}

function refuse(what: string): () => never {
  return () => {
    throw new PinchError(`pillar cannot ${what}`);
  };
}

export function pillarHost(cacheDir: string): Host {
  return {
    cacheDir,
    assignedStates: new Map(),
    pillarFrom: refuse('read the pillar of another environment'),
    syncGrains: refuse('load grains'),
    storeGrain: refuse('store grains'),
    mine: refuse('read the mine'),
    requestReboot: refuse('ask for a reboot'),
    beforeChange() {},
  };
}

export const SILENT: Context['log'] = { debug() {}, info() {}, warn() {}, error() {} };

export class Renderer {
  private readonly registry: () => Registry;
  private repeatable = true;

  constructor(
    openRegistry: () => Registry,
    private readonly host: Host,
  ) {
    let registry: Registry | undefined;
    this.registry = () => {
      registry ??= this.watchFunctions(openRegistry());
      return registry;
    };
  }

  /** `key` names everything that `work` depends on besides its context. The result must not be changed. */
  render<T>(
    results: Results,
    key: string,
    subject: Subject,
    files: FileServer,
    saltenv: string,
    work: (context: Context) => T,
  ): T {
    const root = remembered(results, key, (): Decision => ({ next: new Map() }));
    let decision: Decision | undefined = root;
    while (decision?.question) decision = decision.next.get(answer(subject, decision.question));
    if (decision?.known) return decision.known.result as T;

    const asked: [Question, string][] = [];
    const watch = (about: Question['about']): Dict =>
      new WatchedDict(subject[about], (read) => asked.push([{ about, read }, answer(subject, { about, read })]));
    this.repeatable = true;
    const result = work({
      opts: watch('opts'),
      grains: watch('grains'),
      pillar: watch('pillar'),
      saltenv,
      test: false,
      files: this.watchFiles(files),
      registry: this.registry(),
      host: this.host,
      log: SILENT,
      job: { retcode: 0, memo: new Map() },
    });
    if (this.repeatable) record(root, asked, result);
    return result;
  }

  private watchFiles(files: FileServer): FileServer {
    return {
      ...files,
      read: (saltenv, path) => {
        const content = files.read(saltenv, path);
        if (content && UNREPEATABLE.test(content.toString())) this.repeatable = false;
        return content;
      },
    };
  }

  private watchFunctions({ functions, states, beforeSystemFilter }: Registry): Registry {
    const watched = new Map(functions);
    for (const [name, declaration] of functions) {
      if (isRepeatable(name)) continue;
      watched.set(name, {
        ...declaration,
        run: (...call) => {
          this.repeatable = false;
          return declaration.run(...call);
        },
      });
    }
    return {
      functions: watched,
      states,
      beforeSystemFilter: (name) => {
        this.repeatable = false;
        beforeSystemFilter?.(name);
      },
    };
  }
}

function record(root: Decision, asked: readonly [Question, string][], result: unknown): void {
  if (asked.some(([{ read }]) => read === 'id')) return;
  let decision = root;
  for (const [question, given] of asked) {
    decision.question ??= question;
    const isExpected = decision.question.about === question.about && decision.question.read === question.read;
    if (!isExpected || (decision.next.size >= MOST_ANSWERS && !decision.next.has(given))) return;
    decision = remembered(decision.next, given, (): Decision => ({ next: new Map() }));
  }
  decision.known = { result };
}
