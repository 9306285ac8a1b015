// Runs programs. They stay in our process group, so that killing a job kills them too.
import { spawn, spawnSync } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { basename, isAbsolute, resolve } from 'node:path';
import { codeOf, messageOf, PinchError } from '../errors.ts';
import { noteActivity } from './activity.ts';
import { endMarkedProcesses, newMark } from './process-tree.ts';

export interface RunOptions {
  readonly cwd?: string;
  /** On top of our own environment; `undefined` removes a variable. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** Starts from an empty environment instead of ours. */
  readonly cleanEnv?: boolean;
  readonly input?: string | Uint8Array;
  readonly runas?: string;
  readonly group?: string;
  /** In seconds. Past it, the program and everything that it started are killed. */
  readonly timeout?: number;
  readonly umask?: number;
  /** `merged` sends stderr to stdout. */
  readonly output?: 'separate' | 'merged' | 'discarded';
  readonly encoding?: BufferEncoding;
}

export interface RunResult {
  readonly status: number;
  readonly stdout: string;
  readonly stderr: string;
  readonly pid: number;
  readonly timedOut: boolean;
}

const OUTPUT_LIMIT_MIB = 32;
const SYSTEM_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';

/** Messages, numbers and dates in one language, so that they can be parsed. */
export const PLAIN_LOCALE: Readonly<Record<string, string>> = Object.fromEntries(
  'CTYPE NUMERIC TIME COLLATE MONETARY MESSAGES PAPER NAME ADDRESS TELEPHONE MEASUREMENT IDENTIFICATION'
    .split(' ')
    .map((category) => `LC_${category}`)
    .concat('LANGUAGE')
    .map((name) => [name, 'C']),
);

// Node gives a child sockets, on which `> /dev/stderr` fails, so `cat` stands between as a real pipe.
// The exit status leaves the pipeline on descriptor 3.
const PROGRAM = '{ (exec "$@" 3>&- 4>&-); echo $? >&3; }';
const PLUMBING = {
  separate: `{ ${PROGRAM} 2>&1 >&4 | /bin/cat >&2; } 4>&1 | /bin/cat`,
  merged: `${PROGRAM} 2>&1 | /bin/cat`,
  discarded: `${PROGRAM} >/dev/null 2>&1`,
};

let defaultUser: string | undefined;

/** A state's global `runas`: during `work`, programs that name no user of their own run as this one. */
export function withDefaultUser<T>(user: string | undefined, work: () => T): T {
  const outer = defaultUser;
  defaultUser = user;
  try {
    return work();
  } finally {
    defaultUser = outer;
  }
}

/** Runs a program without a shell's word splitting. Throws only if it cannot be started or prints without end. */
export function run(argv: readonly string[], options: RunOptions = {}): RunResult {
  const { command, env, prelude } = prepare(argv, options);
  const { cwd, input, timeout, output = 'separate', encoding = 'utf8' } = options;
  const mark = timeout ? newMark() : undefined;
  const script = `${prelude}${input === undefined ? '' : '/bin/cat | '}${PLUMBING[output]}`;
  noteActivity();
  const child = spawnSync('/bin/sh', ['-c', script, 'sh', ...command], {
    cwd,
    env: mark ? { ...env, [mark]: '1' } : env,
    input,
    stdio: [input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe', 'pipe'],
    timeout: timeout ? Math.ceil(timeout * 1000) : undefined,
    killSignal: 'SIGKILL',
    maxBuffer: OUTPUT_LIMIT_MIB * 2 ** 20,
  });
  const fault = codeOf(child.error);
  // EPIPE only says that the program did not read all of its input.
  const cutShort = child.error !== undefined && fault !== 'EPIPE';
  if (cutShort && mark) endMarkedProcesses(mark);
  if (fault === 'ENOBUFS') throw new PinchError(`${argv[0]} printed more than ${OUTPUT_LIMIT_MIB} MiB and was stopped`);
  if (cutShort && fault !== 'ETIMEDOUT') throw new PinchError(`cannot run ${argv[0]}: ${messageOf(child.error)}`);
  const reported = String(child.output[3]);
  return {
    status: cutShort || reported === '' ? 1 : Number(reported),
    stdout: child.stdout.toString(encoding),
    stderr: child.stderr.toString(encoding),
    pid: child.pid,
    timedOut: cutShort,
  };
}

/** Returns stdout as it was printed. A failure names the program but not its arguments, which may be secret. */
export function runOrFail(argv: readonly string[], options: RunOptions = {}): string {
  const result = run(argv, options);
  if (result.status !== 0) throw commandFailure(argv, result);
  return result.stdout;
}

export function commandFailure(argv: readonly string[], result: RunResult): PinchError {
  const ending = result.timedOut ? 'timed out' : `failed with status ${result.status}`;
  const lastLines = (result.stderr.trim() || result.stdout.trim()).split('\n').slice(-30).join('\n');
  return new PinchError(`${basename(argv[0] ?? '')} ${ending}${lastLines && `: ${lastLines}`}`);
}

/** Starts a program in a session of its own, where it outlives the job, and returns its process ID. */
export function startDetached(argv: readonly string[], options: RunOptions = {}): number {
  const { command, env, prelude } = prepare(argv, options);
  const child = spawn('/bin/sh', ['-c', `${prelude}exec "$@"`, 'sh', ...command], {
    cwd: options.cwd,
    env,
    stdio: 'ignore',
    detached: true,
  });
  child.on('error', () => undefined).unref();
  if (child.pid === undefined) throw new PinchError(`cannot start ${argv[0]}`);
  return child.pid;
}

/** Looks along PATH, then in the system's folders, which the PATH of cron or a plain user lacks. */
export function which(name: string, path: string | undefined = process.env.PATH, cwd = '.'): string | undefined {
  const folders = name.includes('/') ? [''] : `${path ?? ''}:${SYSTEM_PATH}`.split(':').filter(Boolean);
  return folders.map((folder) => resolve(cwd, folder, name)).find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

interface Prepared {
  readonly command: readonly string[];
  readonly env: NodeJS.ProcessEnv;
  /** Shell commands to run first. */
  readonly prelude: string;
}

function prepare([name = '', ...args]: readonly string[], options: RunOptions): Prepared {
  const { cwd, umask } = options;
  if (cwd !== undefined && !(isAbsolute(cwd) && statSync(cwd, { throwIfNoEntry: false })?.isDirectory())) {
    throw new PinchError(`the working folder '${cwd}' is not an absolute path to a folder that exists`);
  }
  const identity = assume(options);
  const inherited = options.cleanEnv ? {} : { ...process.env, NOTIFY_SOCKET: undefined, LC_ALL: undefined };
  const env: NodeJS.ProcessEnv = { ...inherited, ...PLAIN_LOCALE, ...identity.env, ...options.env };
  const program = which(name, env.PATH, cwd);
  if (program === undefined) throw new PinchError(`the program '${name}' is not installed, or is not executable`);
  return {
    command: [...identity.prefix, program, ...args],
    env,
    prelude: umask === undefined ? '' : `umask ${umask.toString(8)}; `,
  };
}

/** setpriv, unlike Node's own `uid` option, gives the user's supplementary groups, such as gpio and video. */
function assume({ runas = defaultUser, group }: RunOptions): { prefix: string[]; env: Record<string, string> } {
  const setpriv = '/usr/bin/setpriv';
  if (runas === undefined)
    return { prefix: group ? [setpriv, `--regid=${group}`, '--keep-groups', '--'] : [], env: {} };
  const entry = withDefaultUser(undefined, () => run(['getent', 'passwd', '--', runas]));
  const [name, , uid, gid, , home = '/'] = entry.stdout.split(':');
  if (!name) throw new PinchError(`there is no user '${runas}'`);
  const unchanged = Number(uid) === process.getuid?.() && group === undefined;
  return {
    prefix: unchanged ? [] : [setpriv, `--reuid=${uid}`, `--regid=${group ?? gid}`, '--init-groups', '--'],
    env: { HOME: home, USER: name, LOGNAME: name },
  };
}
