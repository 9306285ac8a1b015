// Slots, such as `__slot__:salt:user.info(pi).home ~ /bin`: calls that are made when their state runs.
import { callFunction } from '../call.ts';
import type { Context } from '../context.ts';
import { PinchError } from '../errors.ts';
import { parseArguments } from '../formats/arguments.ts';
import { str } from '../values/print.ts';
import { traverse } from '../values/traverse.ts';
import { type Dict, isDict, type Value } from '../values/value.ts';

const PREFIX = '__slot__:';
const SLOT = /^__slot__:salt:([\w.]+)\((.*)\)(?:\.([^~]*))?\s*(?:~(.*))?$/s;
/** Up to the next comma outside quotes and brackets. */
const ARGUMENT = /(?:"[^"]*"|'[^']*'|\[[^\]]*\]|\{[^}]*\}|[^,])+/g;
/** Salt looks no deeper than a mapping in a list in an argument. */
const DEPTH = 3;
/** These fill their slots when they are evaluated, if at all. */
const GUARDS = new Set(['onlyif', 'unless']);

export function fillSlots(context: Context, args: Dict): Dict {
  if (!hasSlot(args, DEPTH)) return args;
  return new Map(
    Array.from(args, ([key, value]) => [key, GUARDS.has(str(key)) ? value : fill(context, value, DEPTH - 1)]),
  );
}

function hasSlot(value: Value, depth: number): boolean {
  if (typeof value === 'string') return value.startsWith(PREFIX);
  if (depth === 0 || !(Array.isArray(value) || isDict(value))) return false;
  for (const item of value.values()) if (hasSlot(item, depth - 1)) return true;
  return false;
}

function fill(context: Context, value: Value, depth: number): Value {
  if (!hasSlot(value, depth)) return value;
  if (Array.isArray(value)) return value.map((item) => fill(context, item, depth - 1));
  if (isDict(value)) return new Map(Array.from(value, ([key, item]) => [key, fill(context, item, depth - 1)]));
  const [, fun, list = '', path, suffix] = SLOT.exec(str(value)) ?? [];
  if (fun === undefined) throw new PinchError("a slot is written as '__slot__:salt:module.function(arguments)'");
  const words = (list.match(ARGUMENT) ?? []).map((word) => word.trim()).filter(Boolean);
  const { positional, keywords } = parseArguments(words);
  const returned = callFunction(context, fun, positional, keywords);
  const picked = path ? (traverse(returned, path.trim(), '.') ?? null) : returned;
  return suffix !== undefined && typeof picked === 'string' ? picked + suffix.trim() : picked;
}
