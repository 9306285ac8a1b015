// The device's side of the mine: what it tells the master for other devices to read.
import { join } from 'node:path';
import { callFunction } from '../states/call.ts';
import type { Context } from '../states/context.ts';
import { defineFunction, type Module } from '../states/declare.ts';
import { messageOf, PinchError } from '../states/errors.ts';
import { required, text } from '../states/params.ts';
import { readUnlessDamaged, writeRecord } from '../states/system/record.ts';
import { type Json, pack, unpackDict } from '../states/values/pack.ts';
import { str } from '../states/values/print.ts';
import { type Dict, isDict, type Value } from '../states/values/value.ts';

/** Hands the master all that this device has in the mine. */
type Deliver = (data: Json) => void;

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

export function updateMine(context: Context, deliver: Deliver): void {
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
  deliver(pack(data));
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

/** Without a master, nothing is delivered. */
export function mineModule(deliver: Deliver = () => {}): Module {
  const name = required(text, 'The name in the mine.');
  function changeSent(context: Context, change: (sent: Dict) => void): true {
    const sent = readSent(context);
    change(sent);
    writeRecord(sentFile(context), { sent: pack(sent) });
    updateMine(context, deliver);
    return true;
  }
  return {
    functions: [
      defineFunction({
        name: 'mine.update',
        doc: 'Runs the `mine_functions`, and sends their results to the master. Every state run ends with this.',
        params: {},
        run(_args, context) {
          updateMine(context, deliver);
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
}
