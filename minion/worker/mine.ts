// The device's side of the mine: what it tells the master for other devices to read.
import { callFunction } from '../../states/call.ts';
import type { Context } from '../../states/context.ts';
import { defineFunction, type Module } from '../../states/declare.ts';
import { messageOf } from '../../states/errors.ts';
import { pack } from '../../states/values/pack.ts';
import { str } from '../../states/values/print.ts';
import { type Dict, isDict, type Value } from '../../states/values/value.ts';
import { askMaster } from './channel.ts';

/** From the config, and over that from pillar. */
export function mineFunctions({ opts, pillar }: Context): Dict {
  return new Map([opts, pillar].flatMap((source) => [...asDict(source.get('mine_functions'))]));
}

export function updateMine(context: Context): void {
  const data: Dict = new Map();
  for (const [name, given] of mineFunctions(context)) {
    try {
      data.set(name, callMineFunction(context, str(name), given));
    } catch (error) {
      context.log.warn(`the mine function '${name}' failed: ${messageOf(error)}`);
    }
  }
  askMaster('mine-store', { data: pack(data) });
}

/** The arguments are a mapping, or a list of values and mappings. `mine_function` among them makes the name an alias. */
function callMineFunction(context: Context, name: string, given: Value): Value {
  const items = Array.isArray(given) ? given : [asDict(given)];
  const keywords: Dict = new Map(items.flatMap((item) => [...asDict(item)]));
  const fun = str(keywords.get('mine_function') ?? name);
  keywords.delete('mine_function');
  const positional = items.filter((item) => !isDict(item));
  return callFunction(context, fun, positional, keywords);
}

function asDict(value: Value | undefined): Dict {
  return isDict(value) ? value : new Map();
}

export const mineModule: Module = {
  functions: [
    defineFunction({
      name: 'mine.update',
      doc: 'Runs the `mine_functions`, and sends their results to the master. Every state run ends with this.',
      params: {},
      run(_args, context) {
        updateMine(context);
        return true;
      },
    }),
  ],
};
