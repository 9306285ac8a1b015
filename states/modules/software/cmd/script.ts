import { extname } from 'node:path';
import type { Context } from '../../../context.ts';
import { defineFunction, defineState, type Module, type Plan, type StateContext } from '../../../declare.ts';
import { PinchError } from '../../../errors.ts';
import { type ArgsOf, optional, required, text } from '../../../params.ts';
import { quoteWord } from '../../../text/shell.ts';
import type { Dict } from '../../../values/value.ts';
import { hashParams, readSource, templateParams, treeSources } from '../../files/source.ts';
import { makeScratchFolder, withScratchFile, writeScratchFile } from '../scratch.ts';
import { commandParams, execute, type Finished, report } from './execute.ts';
import { argvOf, commandLine, passStatusOn, pythonShell } from './functions.ts';
import { planCommand, stateParams } from './outcome.ts';

const scriptArguments = optional(commandLine, "The script's arguments.");
const SOURCE = 'The script: a `salt://` or HTTP URL, or a local path.';
const VARIABLES = 'Variables for the template.';

const functionParams = {
  source: required(text, SOURCE),
  args: scriptArguments,
  ...commandParams,
  python_shell: pythonShell,
  ...templateParams,
  ...hashParams,
};

const params = {
  name: required(text, 'The source, unless `source` is given. What follows a space in it is the default for `args`.'),
  source: optional(text, SOURCE),
  args: scriptArguments,
  ...stateParams,
  ...templateParams,
  ...hashParams,
};

function runScript(args: ArgsOf<typeof functionParams>, context: Context, variables: Dict): Finished {
  const content = readSource(context, { ...args, hashOptional: true }, variables);
  if (/^(\ufeff#!|#![^\n]*\r\n)/.test(content.subarray(0, 256).toString())) {
    throw new PinchError('the script has Windows line endings or a byte-order mark, so Linux cannot run it');
  }
  const file = { name: `script${extname(args.source.replace(/\?.*/, ''))}`, content, owner: args.runas };
  const words = Array.isArray(args.args) ? args.args.map(quoteWord).join(' ') : (args.args ?? '');
  const argvFor = (path: string): readonly string[] => argvOf(`${quoteWord(path)} ${words}`, args, context);
  if (!args.bg) return withScratchFile(file, (path) => execute(argvFor(path), args, context));
  const folder = makeScratchFolder();
  return execute(
    ['/bin/sh', '-c', '"$@"; rm -rf "$0"', folder, ...argvFor(writeScratchFile(folder, file))],
    args,
    context,
  );
}

function splitName(name: string): { source: string; words?: string } {
  const [source = '', words] = name.split(/ (.*)/s);
  return { source, words };
}

function planScript(args: ArgsOf<typeof params>, context: StateContext): Plan {
  return planCommand(args, context, (name) => {
    const { source, words } = splitName(name);
    const settings = { ...args, source: args.source ?? source, args: args.args ?? words, python_shell: true };
    return runScript(settings, context, context.extra);
  });
}

function sources({ name, source, source_hash, stateful }: ArgsOf<typeof params>): string[] {
  const names = [name, (stateful === false ? undefined : stateful.testName) ?? name];
  return names.flatMap((each) => treeSources({ source: source ?? splitName(each).source, source_hash }));
}

export const scriptModule: Module = {
  states: [
    defineState({
      name: 'cmd.script',
      doc: 'Runs a script on every run, unless `creates`, `unless`, `onlyif` or `onchanges` hold it back.',
      params,
      extra: VARIABLES,
      sources,
      check: planScript,
      onWatch: planScript,
    }),
    defineState({
      name: 'cmd.wait_script',
      doc: 'Runs a script when a watched state changes.',
      params,
      extra: VARIABLES,
      sources,
      check: () => ({ comment: '' }),
      onWatch: planScript,
    }),
  ],
  functions: [
    defineFunction({
      name: 'cmd.script',
      doc: 'Runs a script and returns `pid`, `retcode`, `stdout` and `stderr`.',
      params: functionParams,
      rest: VARIABLES,
      run: (args, context, { keywords }) =>
        report(passStatusOn(runScript(args, context, keywords), args, context), args),
    }),
    defineFunction({
      name: 'cmd.script_retcode',
      doc: 'Runs a script and returns its exit status.',
      params: functionParams,
      rest: VARIABLES,
      run: (args, context, { keywords }) => passStatusOn(runScript(args, context, keywords), args, context).retcode,
    }),
  ],
};
