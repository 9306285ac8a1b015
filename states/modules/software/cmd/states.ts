import type { Context } from '../../../context.ts';
import { defineState, type Plan, type StateDeclaration } from '../../../declare.ts';
import { type ArgsOf, required, text } from '../../../params.ts';
import { execute, shellOf } from './execute.ts';
import { commandTemplate, rendered } from './functions.ts';
import { planCommand, stateParams } from './outcome.ts';

const params = { name: required(text, 'The command, which a shell reads.'), ...stateParams, template: commandTemplate };

function planRun(args: ArgsOf<typeof params>, context: Context): Plan {
  return planCommand(args, context, (command) => {
    const cwd = args.cwd && rendered(args.cwd, args, context);
    return execute([shellOf(args, context), '-c', rendered(command, args, context)], { ...args, cwd }, context);
  });
}

export const cmdStates: readonly StateDeclaration[] = [
  defineState({
    name: 'cmd.run',
    doc: 'Runs a command on every run, unless `creates`, `unless`, `onlyif` or `onchanges` hold it back.',
    params,
    check: planRun,
    onWatch: planRun,
  }),
  defineState({
    name: 'cmd.wait',
    aliases: ['cmd.watch'],
    doc: 'Runs a command when a watched state changes.',
    params,
    check: () => ({ comment: '' }),
    onWatch: planRun,
  }),
];
