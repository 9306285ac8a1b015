// Where mail for a local name goes.
import type { Context } from '../../context.ts';
import { defineState, type Module, type Plan } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { listOf, required } from '../../params.ts';
import { runOrFail, which } from '../../system/command.ts';
import { planLines } from '../../system/lines.ts';
import { dict } from '../../values/value.ts';
import { systemFile } from '../data/config.ts';
import { matching, oneLine } from './kinds.ts';
import { planAction, withoutPrediction } from './plan.ts';

const name = required(matching('the name of an alias', /^[^\s:#]+$/), 'The local name, such as `root`.');

/** The lines with the alias's first entry set to `target`, and with no other entry of it. */
function withAlias(lines: readonly string[], alias: string, target: string | undefined): string[] {
  // An indented line continues the entry above it.
  const entries = lines.length === 0 ? [] : lines.join('\n').split(/\n(?![ \t]+[^\s#])/);
  const isOwn = (entry: string): boolean => /^([^\s:#]+)\s*:/.exec(entry)?.[1] === alias;
  const first = entries.findIndex(isOwn);
  const old = entries[first] ?? '';
  const comment = /\s+#.*$/.exec(old)?.[0] ?? '';
  const isRight = old.slice(old.indexOf(':') + 1, old.length - comment.length).trim() === target;
  const kept = entries.filter((entry) => !isOwn(entry));
  if (target !== undefined)
    kept.splice(first < 0 ? kept.length : first, 0, isRight ? old : `${alias}: ${target}${comment}`);
  return kept.flatMap((entry) => entry.split('\n'));
}

function planAlias(context: Context, alias: string, target?: string): Plan {
  const path = systemFile(context, 'aliases.file');
  const change = planLines(context, path, (lines) => withAlias(lines, alias, target));
  const write = (): void => {
    change?.write();
    if (which('newaliases')) runOrFail(['newaliases']);
  };
  const goal = `${target === undefined ? 'absent from' : 'in'} ${path}`;
  return withoutPrediction(planAction(`The alias ${alias}`, goal, dict({ alias }), change && write));
}

export const aliases: Module = {
  states: [
    defineState({
      name: 'alias.present',
      doc: 'Sets a mail alias in /etc/aliases, or in the file that the `aliases.file` option names.',
      params: { name, target: required(listOf(oneLine), 'Where its mail goes.') },
      check(args, context) {
        const target = args.target.join(', ').trim();
        if (target === '') throw new PinchError("'target' is empty");
        return planAlias(context, args.name, target);
      },
    }),
    defineState({
      name: 'alias.absent',
      doc: 'Removes a mail alias.',
      params: { name },
      check: (args, context) => planAlias(context, args.name),
    }),
  ],
};
