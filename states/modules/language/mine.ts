// The device's side of the mine: what it tells the master for other devices to read.
import { join } from 'node:path';
import { callFunction } from '../../call.ts';
import type { Context } from '../../context.ts';
import { defineFunction, type Module } from '../../declare.ts';
import { messageOf, PinchError } from '../../errors.ts';
import { required, text } from '../../params.ts';
import { readUnlessDamaged, writeRecord } from '../../system/record.ts';
import { type Json, pack, unpackDict } from '../../values/pack.ts';
import { str } from '../../values/print.ts';
import { type Dict, isDict, type Value } from '../../values/value.ts';

/** From the config, and over that from pillar. */
export function mineFunctions({ opts, pillar }: Context): Dict {
  return new Map([opts, pillar].flatMap((source) => [...asDict(source.get('mine_functions'))]));
}

function sentFile({ host }: Context): string {
  return join(host.cacheDir, 'mine.json');
}

function readSent(context: Context): Dict {
  return unpackDict(readUnlessDamaged<{ sent: Json }>(sentFile(context))?.sent ?? {});
}

/** Hands the master, if there is one, all that this device has in the mine. */
export function updateMine(context: Context): void {
  const data = readSent(context);
  for (const [name, given] of mineFunctions(context)) {
    try {
      // The arguments are a mapping, or a list of values and mappings.
      const items = Array.isArray(given) ? given : [asDict(given)];
      const positional = items.filter((item) => !isDict(item));
      const keywords: Dict = new Map(items.flatMap((item) => [...asDict(item)]));
      data.set(name, callMineFunction(context, str(name), positional, keywords));
    } catch (error) {
      context.log.warn(`the mine function '${name}' failed: ${messageOf(error)}`);
    }
  }
  context.host.minion?.storeMine(data);
}

/** `mine_function` among the keywords makes the name an alias. */
function callMineFunction(context: Context, name: string, positional: readonly Value[], keywords: Dict): Value {
  const fun = str(keywords.get('mine_function') ?? name);
  keywords.delete('mine_function');
  // Some functions take any keyword, and would pass over this one while every device reads the result.
  if (keywords.has('allow_tgt')) throw new PinchError("'allow_tgt' is not supported: every device can read the mine");
  return callFunction(context, fun, positional, keywords);
}

function asDict(value: Value | undefined): Dict {
  return isDict(value) ? value : new Map();
}

function changeSent(context: Context, change: (sent: Dict) => void): true {
  const sent = readSent(context);
  change(sent);
  writeRecord(sentFile(context), { sent: pack(sent) });
  updateMine(context);
  return true;
}

const name = required(text, 'The name in the mine.');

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
    defineFunction({
      name: 'mine.send',
      doc: 'Runs a function once, and keeps its result in the mine until `mine.delete`.',
      params: { name },
      rest: "The function's arguments. With `mine_function`, the name is an alias for that function.",
      run({ name }, context, { positional, keywords }) {
        const result = callMineFunction(context, name, positional, keywords);
        return changeSent(context, (sent) => sent.set(name, result));
      },
    }),
    defineFunction({
      name: 'mine.delete',
      doc: 'Removes what `mine.send` put into the mine.',
      params: { fun: name },
      run: ({ fun }, context) => changeSent(context, (sent) => sent.delete(fun)),
    }),
  ],
};
