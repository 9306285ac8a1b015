// Runs apt where nobody can help it: it never asks, waits for its lock, and finishes what a power cut left undone.
import { type Context, memoize } from '../../../context.ts';
import { PinchError } from '../../../errors.ts';
import { commandFailure, type RunResult, run } from '../../../system/command.ts';
import { inspect } from '../../../system/paths.ts';
import { sleep } from '../../../system/sleep.ts';
import { type PackageDatabase, packageDatabase, stampOf } from './database.ts';
import { sourceFiles } from './sources-list.ts';

const LISTS = '/var/lib/apt/lists';
const LOCK_WAIT_SECONDS = 900;
const LOCK_POLL_SECONDS = 2;
const LOCKED = /Could not get lock|locked by another process/;

const UNATTENDED = {
  DEBIAN_FRONTEND: 'noninteractive',
  APT_LISTCHANGES_FRONTEND: 'none',
  APT_LISTBUGS_FRONTEND: 'none',
  UCF_FORCE_CONFFOLD: '1',
  NEEDRESTART_MODE: 'l',
  // dpkg refuses to work without the sbin folders.
  PATH: `${process.env.PATH}:/usr/local/sbin:/usr/sbin:/sbin`,
};

/** Without it, apt takes an unknown name that holds a dot or a plus for a regular expression. */
export const EXACT_NAMES = ['-o', 'APT::Cmd::Pattern-Only=true'];

/** A changed config file is kept, unless `replaceConfig` is set. */
export function aptGet(replaceConfig = false): string[] {
  const answers = replaceConfig ? ['--force-confnew'] : ['--force-confold', '--force-confdef'];
  const options = ['Dpkg::Use-Pty=0', ...answers.map((answer) => `DPkg::Options::=${answer}`)];
  return ['apt-get', '-q', '-y', ...EXACT_NAMES, ...options.flatMap((option) => ['-o', option])];
}

/** Runs a program of the apt family as soon as no other holds the lock, and returns its stdout. */
export function runApt(argv: readonly string[], input?: string): string {
  const result = whenUnlocked(() => run(argv, { env: UNATTENDED, input }));
  if (result && result.status !== 0) throw commandFailure(argv, result);
  return result?.stdout ?? '';
}

function whenUnlocked(attempt: () => RunResult | undefined): RunResult | undefined {
  const deadline = performance.now() + LOCK_WAIT_SECONDS * 1000;
  for (;;) {
    const result = attempt();
    // A package's own script that meets a lock would meet it again.
    if (!result?.status || !LOCKED.test(result.stderr) || result.stderr.includes('Sub-process')) return result;
    if (performance.now() > deadline) {
      throw new PinchError(`gave up after ${LOCK_WAIT_SECONDS} seconds of waiting: ${result.stderr.trim()}`);
    }
    sleep(LOCK_POLL_SECONDS);
  }
}

/** Fetches the package lists, and returns apt's account of it. */
export function refreshLists(context: Context, ...options: string[]): string {
  const output = runApt([...aptGet(), ...options, 'update']);
  context.job.memo.set('pkg.refreshed', sourcesStamp());
  return output;
}

/** Unless `refresh` says otherwise, once in a job, and again after apt's sources changed. */
export function refreshIfDue(context: Context, refresh: boolean | undefined, validSeconds = 0): void {
  const age = (Date.now() - (inspect(LISTS)?.mtimeMs ?? 0)) / 1000;
  // A negative age means that the clock is wrong.
  if (age >= 0 && age < validSeconds) return;
  if (refresh ?? context.job.memo.get('pkg.refreshed') !== sourcesStamp()) refreshLists(context);
}

function sourcesStamp(): string {
  return sourceFiles().map(stampOf).join();
}

export interface Transaction {
  readonly before: PackageDatabase;
  readonly after: PackageDatabase;
  /** What was repaired on the way. */
  readonly repair?: string;
  readonly failure?: PinchError;
}

/** Changes packages. A failure is returned, not thrown, since what changed before it must be reported too. */
export function transact(context: Context, work: () => void): Transaction {
  const before = packageDatabase(context);
  const repair = repairOnce(context);
  let failure: PinchError | undefined;
  try {
    work();
  } catch (error) {
    if (!(error instanceof PinchError)) throw error;
    failure = error;
  }
  return { before, after: packageDatabase(context), repair, failure };
}

/** A repair that fails stops nothing: the work at hand may be the broken package's removal or upgrade. */
function repairOnce(context: Context): string | undefined {
  const job = memoize(context, 'pkg.repair', () => ({ tried: false }));
  const unfinished = (): boolean => packageDatabase(context).isUnfinished();
  if (job.tried) return undefined;
  // While another dpkg holds the lock its work only looks interrupted, so each attempt looks afresh.
  const configure = ['dpkg', '--force-confold', '--force-confdef', '--configure', '--pending'];
  let result = whenUnlocked(() => (unfinished() ? run(configure, { env: UNATTENDED }) : undefined));
  if (!result) return undefined;
  job.tried = true;
  if (unfinished()) {
    const halfUnpacked = packageDatabase(context).versions(({ state }) => state === 'half-installed');
    const mend = [...aptGet(), '--fix-broken', '--no-remove', '--reinstall', 'install', ...halfUnpacked.keys()];
    result = whenUnlocked(() => run(mend, { env: UNATTENDED })) ?? result;
  }
  const note = unfinished()
    ? `An interrupted dpkg run could not be repaired: ${commandFailure(['the repair'], result).reason}`
    : 'An interrupted dpkg run was repaired first.';
  context.log.warn(note);
  return note;
}
