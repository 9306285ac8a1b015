import type { Context } from '../../../context.ts';
import { defineFunction, type FunctionDeclaration } from '../../../declare.ts';
import { PinchError } from '../../../errors.ts';
import { type ArgsOf, defaulted, flag, type Kind, listOf, oneOf, optional, required, text } from '../../../params.ts';
import { type RunOptions, which } from '../../../system/command.ts';
import { splitWords } from '../../../text/shell.ts';
import { dict, type Value } from '../../../values/value.ts';
import { renderTemplate } from '../../files/source.ts';
import { type CommandArgs, commandParams, execute, type Finished, report, shellOf } from './execute.ts';

export const commandLine: Kind<string | string[]> = {
  name: 'text, or a list of words',
  read: (value) => (Array.isArray(value) ? listOf(text).read(value) : text.read(value)),
};

export const pythonShell = optional(
  flag,
  'Whether a shell reads the command. By default one does on the command line, and none does in a template.',
);

export const commandTemplate = optional(oneOf('jinja'), 'Renders the command and `cwd` first.');

const params = {
  cmd: required(commandLine, 'The command.'),
  ...commandParams,
  python_shell: pythonShell,
  template: commandTemplate,
  redirect_stderr: defaulted(flag, false, 'Sends stderr to stdout.'),
  raise_err: defaulted(flag, false, 'Turns a failure into an error, which ends a template.'),
};

/** Whether a person asked for this very command, as opposed to a template or a state. */
function isWholeJob(context: Context): boolean {
  return context.job.fun?.startsWith('cmd.') ?? false;
}

export function argvOf(
  command: string | readonly string[],
  args: CommandArgs & { readonly python_shell: boolean | undefined },
  context: Context,
): readonly string[] {
  if (typeof command !== 'string') return command;
  const usesShell = args.python_shell ?? (isWholeJob(context) || context.opts.get('cmd_safe') === false);
  return usesShell ? [shellOf(args, context), '-c', command] : splitWords(command);
}

export function passStatusOn(finished: Finished, args: CommandArgs, context: Context): Finished {
  if (isWholeJob(context) && !args.ignore_retcode) context.job.retcode = finished.retcode ?? 0;
  return finished;
}

export function rendered(source: string, args: { readonly template?: string }, context: Context): string {
  return args.template ? renderTemplate(context, { text: source, file: 'the command' }, args) : source;
}

function call(args: ArgsOf<typeof params>, context: Context, output: RunOptions['output']): Finished {
  const render = (source: string): string => rendered(source, args, context);
  const argv = argvOf(typeof args.cmd === 'string' ? render(args.cmd) : args.cmd.map(render), args, context);
  const settings = { ...args, cwd: args.cwd && render(args.cwd) };
  const finished = execute(argv, settings, context, args.redirect_stderr ? 'merged' : output);
  if (args.raise_err && !args.ignore_retcode && finished.retcode) {
    throw new PinchError(`the command failed with status ${finished.retcode}: ${report(finished, args).get('stdout')}`);
  }
  return passStatusOn(finished, args, context);
}

function variant(name: string, doc: string, output: RunOptions['output'], field?: string): FunctionDeclaration {
  return defineFunction({
    name,
    doc,
    params,
    run(args, context): Value {
      const settings = name === 'cmd.shell' ? { ...args, python_shell: args.python_shell ?? true } : args;
      const all = report(call(settings, context, output), args);
      return field === undefined ? all : (all.get(field) ?? null);
    },
  });
}

export const cmdFunctions: readonly FunctionDeclaration[] = [
  variant('cmd.run', 'Runs a command and returns stdout and stderr as one text.', 'merged', 'stdout'),
  variant('cmd.shell', 'Like `cmd.run`, but through a shell in templates too.', 'merged', 'stdout'),
  variant('cmd.run_stdout', 'Runs a command and returns its stdout.', 'separate', 'stdout'),
  variant('cmd.run_stderr', 'Runs a command and returns its stderr.', 'separate', 'stderr'),
  variant('cmd.run_all', 'Runs a command and returns `pid`, `retcode`, `stdout` and `stderr`.', 'separate'),
  variant('cmd.retcode', 'Runs a command and returns its exit status.', 'discarded', 'retcode'),
  defineFunction({
    name: 'cmd.run_bg',
    doc: 'Starts a command that outlives the job, and returns its `pid`.',
    params,
    run: (args, context) => dict({ pid: call({ ...args, bg: true }, context, 'discarded').pid }),
  }),
  defineFunction({
    name: 'cmd.which',
    doc: "A program's path, or None.",
    params: { cmd: required(text, "The program's name.") },
    run: ({ cmd }) => which(cmd) ?? null,
  }),
  defineFunction({
    name: 'cmd.which_bin',
    doc: 'The path of the first of several programs that is installed, or None.',
    params: { cmds: required(listOf(text), "The programs' names.") },
    run: ({ cmds }) => cmds.map((name) => which(name)).find(Boolean) ?? null,
  }),
  defineFunction({
    name: 'cmd.has_exec',
    doc: 'Whether a program is installed.',
    params: { cmd: required(text, "The program's name.") },
    run: ({ cmd }) => which(cmd) !== undefined,
  }),
];
