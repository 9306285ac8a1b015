// Salt's way of running a user's command: its arguments, environment and idea of success.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import type { Context } from '../../../context.ts';
import { PinchError } from '../../../errors.ts';
import { type ArgsOf, defaulted, flag, type Kind, octalMask, optional, seconds, text } from '../../../params.ts';
import { requireUser } from '../../../system/accounts.ts';
import { PLAIN_LOCALE, type RunOptions, run, startDetached } from '../../../system/command.ts';
import { str } from '../../../values/print.ts';
import { type Dict, dict } from '../../../values/value.ts';
import { commaList, refused, variables } from '../kinds.ts';

const encoding: Kind<BufferEncoding> = {
  name: 'utf-8, utf-16le, latin-1 or ascii',
  read: (value) => [str(value).replace(/latin-1|iso-8859-1/i, 'latin1')].find(Buffer.isEncoding),
};

/** The first five are in Salt's positional order. */
export const commandParams = {
  cwd: optional(text, "The working folder; by default the user's home."),
  stdin: optional(text, 'Text for standard input. `\\n` in it is a line break.'),
  runas: optional(text, "The user to run as, with that user's groups and login environment."),
  group: optional(text, 'The group to run as.'),
  shell: optional(text, 'The shell; by default the `shell` grain.'),
  env: optional(variables, 'Environment variables. Their values are not expanded.'),
  clean_env: defaulted(flag, false, "Leaves out the minion's own environment."),
  prepend_path: optional(text, 'Folders to put at the start of PATH.'),
  umask: optional(octalMask, 'The file creation mask.'),
  timeout: optional(seconds, 'After this long, the command and all that it started are killed.'),
  bg: defaulted(flag, false, 'Starts the command and does not wait. It outlives the job.'),
  success_retcodes: defaulted(commaList, [], 'Exit statuses that count as 0.'),
  success_stdout: defaulted(commaList, [], 'The command succeeded if stdout holds one of these.'),
  success_stderr: defaulted(commaList, [], 'The command succeeded if stderr holds one of these.'),
  hide_output: defaulted(flag, false, 'Keeps the output out of the result.'),
  rstrip: defaulted(flag, true, 'Drops white space from the end of the output.'),
  stdin_raw_newlines: defaulted(flag, false, 'Leaves `\\n` in `stdin` as it is.'),
  reset_system_locale: defaulted(flag, true, 'Runs the command in the C locale.'),
  output_encoding: optional(encoding, 'The encoding of the output; by default UTF-8.'),
  ignore_retcode: defaulted(flag, false, "Keeps the command's exit status from becoming the job's."),
  output_loglevel: optional(text, 'Has no effect: Pinch logs neither commands nor their output.'),
  use_vt: optional(flag, 'Has no effect: output is collected, not streamed.'),
  root: refused('root', 'start the command with chroot'),
};

export type CommandArgs = ArgsOf<typeof commandParams>;

export interface Finished {
  readonly pid: number;
  /** `null` for a command in the background. */
  readonly retcode: number | null;
  readonly stdout: string;
  readonly stderr: string;
  readonly timedOut: boolean;
}

export function shellOf(args: CommandArgs, context: Context): string {
  return args.shell ?? str(context.grains.get('shell') ?? '/bin/sh');
}

export function execute(
  argv: readonly string[],
  args: CommandArgs,
  context: Context,
  output: RunOptions['output'] = 'separate',
): Finished {
  const options = runOptions(args, context);
  if (args.bg) return { pid: startDetached(argv, options), retcode: null, stdout: '', stderr: '', timedOut: false };
  const needsOutput = output === 'discarded' && args.success_stdout.length > 0;
  const { pid, status, stdout, stderr, timedOut } = run(argv, { ...options, output: needsOutput ? 'merged' : output });
  if (timedOut) {
    const notice = `Timed out after ${args.timeout} seconds`;
    return {
      pid,
      retcode: 1,
      stdout: `${stdout.trimEnd()}\n${notice}`.trimStart(),
      stderr: stderr.trimEnd(),
      timedOut,
    };
  }
  const succeeded =
    args.success_retcodes.includes(String(status)) ||
    args.success_stdout.some((sign) => stdout.includes(sign)) ||
    args.success_stderr.some((sign) => stderr.includes(sign));
  const trim = (printed: string): string => (args.rstrip ? printed.trimEnd() : printed);
  return { pid, retcode: succeeded ? 0 : status, stdout: trim(stdout), stderr: trim(stderr), timedOut };
}

/** The shape of `cmd.run_all`, and of a state's changes. */
export function report({ pid, retcode, stdout, stderr }: Finished, { hide_output }: CommandArgs): Dict {
  return dict({ pid, retcode, stdout: hide_output ? '' : stdout, stderr: hide_output ? '' : stderr });
}

function runOptions(args: CommandArgs, context: Context): RunOptions {
  const { runas, group, umask, timeout, stdin } = args;
  if (args.success_retcodes.some((code) => !/^-?\d+$/.test(code))) {
    throw new PinchError("'success_retcodes' must be whole numbers");
  }
  const home = runas ? requireUser(runas).home : homedir();
  const env: Record<string, string | undefined> = runas ? loginEnvironment(runas, shellOf(args, context)) : {};
  for (const name of Object.keys(PLAIN_LOCALE)) env[name] = args.reset_system_locale ? 'C' : process.env[name];
  if (!args.clean_env) env.LC_ALL ??= process.env.LC_ALL;
  Object.assign(env, args.env);
  if (args.prepend_path) env.PATH = `${args.prepend_path}:${env.PATH ?? process.env.PATH}`;
  return {
    cwd: args.cwd || (existsSync(`${home}/.`) ? home : '/'),
    env,
    cleanEnv: args.clean_env,
    input: args.stdin_raw_newlines ? stdin : stdin?.replaceAll('\\n', '\n'),
    runas: runas || undefined,
    group,
    umask,
    timeout,
    encoding: args.output_encoding,
  };
}

const LOGIN_SECONDS = 60;

/** What the user's profile sets, such as a PATH with ~/.local/bin. The first NUL ends whatever the profile prints. */
function loginEnvironment(user: string, shell: string): Record<string, string> {
  if (process.getuid?.() !== 0) return {};
  const { stdout } = run(['su', '-s', shell, '-c', "printf '\\0'; /usr/bin/env -0", '-', user], {
    timeout: LOGIN_SECONDS,
  });
  const entries = stdout.split('\0').slice(1, -1);
  return Object.fromEntries(entries.map((entry) => entry.split(/=(.*)/s, 2)));
}
