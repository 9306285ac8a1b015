// Sends a request to the master and shows its replies as they come.
import type { ApiReply, ApiRequest, JobOutcome } from '../protocol/api.ts';
import { unpack } from '../states/values/pack.ts';
import type { Dict, Value } from '../states/values/value.ts';
import { connectionLost, type Daemon, printNotice, send } from './api-client.ts';
import { EXIT } from './command.ts';
import type { Printer } from './output/printer.ts';
import { oneLine } from './output/style.ts';
import { ProgressLine } from './progress.ts';

type Reply<Type> = Extract<ApiReply, { type: Type }>;

export interface FollowOptions {
  /** Print all results at the end, as one document. */
  readonly static?: boolean;
  /** Leave devices that are away out of the results. */
  readonly hideAway?: boolean;
  readonly showJid?: boolean;
  readonly summary?: boolean;
}

// Scripts written for Salt look for these texts.
const NOT_CONNECTED = 'Minion did not return. [Not connected]';
const NO_RESPONSE = 'Minion did not return. [No response]';
const JOB_STARTED = 'Executed command with job ID:';

const MOST_NAMES = 20;

/** Returns the exit code. */
export function follow(
  master: Daemon,
  request: ApiRequest,
  printer: Printer,
  options: FollowOptions = {},
): Promise<number> {
  return new Follower(master, request, printer, options).run();
}

class Follower {
  private job: Reply<'job'> | undefined;
  private readonly waitingFor = new Set<string>();
  private readonly outcomes = new Map<string, JobOutcome>();
  private readonly unprinted: Dict = new Map();
  private progress: ProgressLine | undefined;
  private done: Reply<'done'> | undefined;

  constructor(
    private readonly master: Daemon,
    private readonly request: ApiRequest,
    private readonly printer: Printer,
    private readonly options: FollowOptions,
  ) {}

  async run(): Promise<number> {
    process.once('SIGINT', () => this.leave());
    try {
      for await (const reply of send(this.master, this.request)) {
        this.progress?.erase();
        if (reply.type === 'job') this.start(reply);
        else if (reply.type === 'result') this.record(reply.id, reply.outcome, unpack(reply.return));
        else if (reply.type === 'notice') printNotice(reply.text);
        else if (reply.type === 'item')
          this.printer.data(this.printer.forPeople ? reply.text : unpack(reply.data), 'text');
        else this.done = reply;
      }
    } finally {
      this.progress?.stop();
      this.flush();
    }
    if (!this.done && (!this.job || this.waitingFor.size > 0)) {
      throw connectionLost(this.master, this.job && `\nThe job is stored. ${this.lookUpAdvice()}`);
    }
    const isSilent = this.done?.view === 'text' && this.done.data === null;
    if (this.done && !this.job && !isSilent) this.printer.data(unpack(this.done.data), this.done.view);
    if (this.options.summary) this.summarise();
    return this.exitCode();
  }

  private start(job: Reply<'job'>): void {
    const { jid, expected, away, queued } = job;
    this.job = job;
    if (away.length > 0) {
      const fate = queued ? 'will run it on returning' : 'will not run it';
      printNotice(`Away, and ${fate} (${away.length}): ${someOf(away)}`);
    }
    if (this.request.async || job.async) {
      this.printer.lines([`${JOB_STARTED} ${oneLine(jid)}`]);
      return;
    }
    if (this.options.showJid) printNotice(`Job ID: ${jid}`);
    for (const id of expected) this.waitingFor.add(id);
    for (const id of away) this.outcomes.set(id, 'away');
    const started = performance.now();
    this.progress = new ProgressLine(() => {
      const seconds = Math.round((performance.now() - started) / 1000);
      const finished = expected.length - this.waitingFor.size;
      return `${finished} of ${expected.length} done after ${seconds} s; waiting for ${someOf([...this.waitingFor])}`;
    });
  }

  private record(id: string, outcome: JobOutcome, value: Value): void {
    this.waitingFor.delete(id);
    this.outcomes.set(id, outcome);
    if (outcome === 'away') return;
    const shown = outcome === 'running' ? `${NO_RESPONSE}\nThe job goes on. ${this.lookUpAdvice()}` : value;
    this.show(id, shown);
  }

  private show(id: string, value: Value): void {
    if (this.options.static) this.unprinted.set(id, value);
    else this.print(new Map([[id, value]]));
  }

  /** Devices that are away come last, so that they do not push the answers off the screen. */
  private flush(): void {
    for (const [id, outcome] of this.outcomes) {
      if (outcome === 'away' && !this.options.hideAway) this.show(id, NOT_CONNECTED);
    }
    if (!this.options.static || !this.job || this.request.async) return;
    this.print(new Map([...this.unprinted].sort(([a], [b]) => (String(a) < String(b) ? -1 : 1))));
  }

  private print(returns: Dict): void {
    this.printer.returns(returns, (id) => ({ fun: this.request.fun, failed: this.outcomes.get(id) !== 'succeeded' }));
  }

  private summarise(): void {
    const lines = [...new Set(this.outcomes.values())].map((kind) => {
      const ids = [...this.outcomes].filter(([, outcome]) => outcome === kind).map(([id]) => id);
      return `  ${kind}: ${ids.length}${kind === 'succeeded' ? '' : ` (${someOf(ids)})`}`;
    });
    printNotice([`Devices targeted: ${this.outcomes.size}`, ...lines].join('\n'));
  }

  private exitCode(): number {
    const shortfalls = [...this.outcomes.values()].filter((outcome) => outcome !== 'succeeded');
    if (
      this.done?.failed ||
      this.waitingFor.size > 0 ||
      shortfalls.some((each) => each !== 'away' && each !== 'postponed')
    )
      return EXIT.failed;
    const reachesNobodyYet = this.job?.expected.length === 0 && this.job.away.length === 0;
    return shortfalls.length > 0 || reachesNobodyYet ? EXIT.away : EXIT.ok;
  }

  private leave(): void {
    this.progress?.stop();
    this.flush();
    if (this.job) printNotice(`\nThe job goes on without this command. ${this.lookUpAdvice()}`);
    else if (this.request.tgt) printNotice('\nThe job may start all the same. To find it: pinch-run jobs.list_jobs');
    process.stdout.write('', () => process.exit(EXIT.interrupted));
  }

  private lookUpAdvice(): string {
    return `For its results: pinch-run jobs.lookup_jid ${this.job?.jid}`;
  }
}

function someOf(ids: readonly string[]): string {
  const more = ids.length - MOST_NAMES;
  return ids.slice(0, MOST_NAMES).join(', ') + (more > 0 ? ` and ${more} more` : '');
}
