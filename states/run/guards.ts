// The commands and calls around a state: onlyif, unless, creates and check_cmd.
import { existsSync } from 'node:fs';
import { callFunction, callWithStatus } from '../call.ts';
import type { Context } from '../context.ts';
import { isReportable, PinchError } from '../errors.ts';
import { str } from '../values/print.ts';
import { traverse } from '../values/traverse.ts';
import { type Dict, dict, isDict, truthy, typeName, type Value } from '../values/value.ts';
import { type Result, skipped } from './result.ts';
import { fillSlots } from './slots.ts';

const INHERITED = ['cwd', 'runas', 'env', 'prepend_path', 'timeout', 'success_retcodes', 'shell'];

function listed(value: Value | undefined): Value[] {
  return Array.isArray(value) ? value : value === undefined || value === null ? [] : [value];
}

/** The result of a state that its guards keep from running. */
export function checkGuards(context: Context, low: Dict): Result | undefined {
  // A command that cannot even start, for want of its `cwd` or user, keeps the state from running, as in Salt.
  const all = (key: string, ifUnstartable: boolean): boolean =>
    listed(low.get(key)).every((entry) => holds(context, low, entry, ifUnstartable) ?? key === 'onlyif');
  const reasons: string[] = [];
  if (!all('onlyif', false)) reasons.push('its onlyif condition is false');
  if (listed(low.get('unless')).length > 0 && all('unless', true)) reasons.push('its unless condition is true');
  const created = listed(low.get('creates')).map(str);
  if ((low.get('creates') ?? null) !== null && created.every((path) => existsSync(path)))
    reasons.push(`all that it creates exists: ${created.join(', ')}`);
  return reasons.length > 0 ? skipped('guard', `Not run, because ${reasons.join(' and ')}`) : undefined;
}

/** `undefined` for what is neither a command nor a call, such as a bare `True`: it lets the state run. */
function holds(context: Context, low: Dict, entry: Value, ifUnstartable: boolean): boolean | undefined {
  if (isDict(entry)) return callHolds(context, entry);
  const warn = (reason: string): void =>
    context.log.warn(`a condition of '${str(low.get('__id__') ?? null)}' ${reason}`);
  if (typeof entry !== 'string') {
    warn(`is a ${typeName(entry)}, not a command, so it does not hold the state back`);
    return undefined;
  }
  const excluded = listed(low.get('cmd_opts_exclude'));
  const inherited = INHERITED.filter((key) => truthy(low.get(key)) && !excluded.includes(key));
  try {
    return succeeds(context, entry, new Map(inherited.map((key) => [key, low.get(key) ?? null])));
  } catch (error) {
    if (!isReportable(error)) throw error;
    warn(`could not run: ${error.message}`);
    return ifUnstartable;
  }
}

function callHolds(context: Context, entry: Dict): boolean {
  const keywords = new Map(fillSlots(context, entry));
  const [fun, args, path] = ['fun', 'args', 'get_return'].map((key) => {
    const value = keywords.get(key);
    keywords.delete(key);
    return value;
  });
  if (typeof fun !== 'string')
    throw new PinchError("a mapping in 'onlyif' or 'unless' needs 'fun', the function to call");
  const { value, retcode } = callWithStatus(context, fun, listed(args), keywords);
  return retcode === 0 && truthy(path ? traverse(value, str(path)) : value);
}

function succeeds(context: Context, command: string, options: Dict): boolean {
  const keywords = new Map([...options, ...dict({ python_shell: true, ignore_retcode: true })]);
  return callFunction(context, 'cmd.retcode', [command], keywords) === 0;
}

export function applyCheckCmd(context: Context, low: Dict, result: Result): Result {
  const commands = listed(low.get('check_cmd')).map(str);
  if (commands.length === 0) return result;
  const passed = commands.every((command) => succeeds(context, command, new Map()));
  return { ...result, result: passed, comment: `${result.comment}\ncheck_cmd ${passed ? 'passed' : 'failed'}`.trim() };
}
