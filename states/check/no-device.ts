// A context with no device behind it. Rendering stops where a template asks about one, and nothing is run.
import * as childProcess from 'node:child_process';
import type { Context, RegistryTable } from '../context.ts';
import * as api from '../custom/api.ts';
import { brokenModuleOf, explainUnknown } from '../custom/load.ts';
import { PinchError } from '../errors.ts';
import { stateSettings } from '../settings.ts';
import type { Key, Value } from '../values/value.ts';
import { isComputed } from './sketch.ts';

export const NEEDS_DEVICE = 'this needs a device';

function refuse(): never {
  throw new PinchError(NEEDS_DEVICE);
}

function disarmed(module: object, names: readonly string[]): object {
  return { ...module, ...Object.fromEntries(names.map((name) => [name, refuse])) };
}

/** What users' modules get from `require`, so that loading them starts no program. */
export function disarmedModules(): Record<string, object> {
  return {
    pinch: disarmed(api, ['run', 'runOrFail', 'writeAtomically']),
    child_process: disarmed(childProcess, Object.keys(childProcess)),
  };
}

/** The complaint about a name that Pinch lacks, if it is certain. */
export function lacking(context: Context, kind: RegistryTable, name: string): string[] {
  if (context.registry[kind].has(name) || isComputed(name)) return [];
  return brokenModuleOf(context, kind, name)?.fault?.reason === NEEDS_DEVICE
    ? []
    : [explainUnknown(context, kind, name)];
}

/** Returns what `work` gives, or `undefined` if that depends on grains, pillar, the config or any function. */
export function withoutDevice<T>(context: Context, work: (context: Context) => T): { value: T } | undefined {
  let asked = false;
  const ask = (): never => {
    asked = true;
    return refuse();
  };
  const unknowable = (isKnown: (key: Key) => boolean): Map<Key, Value> =>
    Object.defineProperties(new Map(), {
      get: { value: (key: Key) => (isKnown(key) ? context.opts.get(key) : ask()) },
      has: { value: (key: Key) => (isKnown(key) ? context.opts.has(key) : ask()) },
      size: { get: ask },
      ...Object.fromEntries(
        ['keys', 'values', 'entries', 'forEach', Symbol.iterator].map((name) => [name, { value: ask }]),
      ),
    });
  const functions = new Map(Array.from(context.registry.functions, ([name, each]) => [name, { ...each, run: ask }]));
  try {
    const value = work({
      ...context,
      grains: unknowable(() => false),
      pillar: unknowable(() => false),
      opts: unknowable((key) => Object.hasOwn(stateSettings, String(key))),
      registry: { ...context.registry, functions, beforeSystemFilter: ask },
    });
    return asked ? undefined : { value };
  } catch (error) {
    if (asked) return undefined;
    throw error;
  }
}
