// A state run, laid out as Salt's users know it.
import { str } from '../../states/values/print.ts';
import { type Dict, isDict, truthy, type Value } from '../../states/values/value.ts';
import { nested, RULE } from './nested.ts';
import { type Colour, oneLine, type Paint, splitLines } from './style.ts';

export interface HighstateOptions {
  /** One of `full`, `terse`, `mixed` and `changes`, perhaps with `_id`. */
  readonly mode: string;
  /** Whether states that succeeded without changes are shown. */
  readonly verbose: boolean;
}

interface StateResult {
  readonly id: string;
  readonly name: string;
  readonly fun: string;
  /** `null` where a dry run found work. */
  readonly result: boolean | null;
  readonly changed: boolean;
  readonly fields: Dict;
}

const VALUE_COLUMN = 14;

export function isStateResults(value: Value): value is Dict {
  if (!isDict(value) || value.size === 0) return false;
  return [...value].every(([tag, state]) => str(tag).includes('_|-') && isDict(state) && state.has('result'));
}

export function highstate(device: string, results: Dict, paint: Paint, options: HighstateOptions): string[] {
  const states = Array.from(results, ([tag, fields]) => readState(str(tag), fields as Dict));
  states.sort((a, b) => numberIn(a, '__run_num__') - numberIn(b, '__run_num__'));
  const shown = states.filter((state) => options.verbose || state.result !== true || state.changed);
  const failed = states.some((state) => state.result === false);
  return [
    paint(failed ? 'red' : 'green', `${oneLine(device)}:`),
    ...shown.flatMap((state) =>
      isTerse(state, options.mode) ? terse(state, paint, options.mode.endsWith('_id')) : full(state, paint),
    ),
    ...summary(device, states, paint),
  ];
}

/** What kept a run from starting. */
export function compileErrors(device: string, errors: readonly Value[], paint: Paint): string[] {
  const lines = errors.flatMap((error) => [RULE, ...splitLines(str(error)).map((line) => `    ${line}`)]);
  return [`${oneLine(device)}:`, '    Data failed to compile:', ...lines].map((line) => paint('red', line));
}

function readState(tag: string, fields: Dict): StateResult {
  const [module, id = '', name = '', ...rest] = tag.split('_|-');
  const result = fields.get('result');
  return {
    id: oneLine(id),
    name: oneLine(name),
    fun: oneLine(`${module}.${rest.at(-1)}`),
    result: result === null ? null : truthy(result),
    changed: truthy(fields.get('changes')),
    fields,
  };
}

function numberIn(state: StateResult, field: string): number {
  return Number.parseFloat(str(state.fields.get(field) ?? 0)) || 0;
}

function colourOf({ result, changed }: StateResult): Colour {
  if (result === null) return 'yellow';
  if (!result) return 'red';
  return changed ? 'cyan' : 'green';
}

function isTerse({ result, changed }: StateResult, mode: string): boolean {
  if (mode.startsWith('mixed')) return result !== false;
  if (mode.startsWith('changes')) return result === true && !changed;
  return mode.startsWith('terse');
}

function terse(state: StateResult, paint: Paint, byId: boolean): string[] {
  const words: Partial<Record<Colour, string>> = { yellow: 'Differs', red: 'Failed', cyan: 'Changed' };
  const colour = colourOf(state);
  const started = state.fields.get('start_time');
  const parts = [
    `Name: ${byId ? state.id : state.name}`,
    `Function: ${state.fun}`,
    `Result: ${words[colour] ?? 'Clean'}`,
  ];
  if (started) parts.push(`Started: ${oneLine(str(started))}`, `Duration: ${numberIn(state, 'duration')} ms`);
  return [paint(colour, `  ${parts.join(' - ')}`), ...warnings(state, paint)];
}

function full(state: StateResult, paint: Paint): string[] {
  const { fields } = state;
  const colour = colourOf(state);
  const row = (label: string, value: Value | undefined): string[] =>
    value === undefined ? [] : labelled(label, value).map((line) => paint(colour, line));
  return [
    paint(colour, RULE),
    ...row('ID', state.id),
    ...row('Function', state.fun),
    ...row('Name', state.name === state.id ? undefined : state.name),
    ...row('Result', state.result),
    ...row('Comment', fields.get('comment') ?? ''),
    ...row('Started', fields.get('start_time')),
    ...row('Duration', fields.has('duration') ? `${numberIn(state, 'duration')} ms` : undefined),
    ...row('Changes', ''),
    ...(state.changed ? nested(fields.get('changes') ?? null, paint, VALUE_COLUMN) : []),
    ...warnings(state, paint),
  ];
}

function warnings({ fields }: StateResult, paint: Paint): string[] {
  const given = fields.get('warnings');
  return given && truthy(given) ? labelled('Warnings', given).map((line) => paint('yellow', line)) : [];
}

function labelled(label: string, value: Value): string[] {
  const [first = '', ...rest] = splitLines(Array.isArray(value) ? value.map(str).join('\n') : str(value));
  return [`${label}: `.padStart(VALUE_COLUMN) + first, ...rest.map((line) => ' '.repeat(VALUE_COLUMN) + line)];
}

function summary(device: string, states: readonly StateResult[], paint: Paint): string[] {
  const count = (test: (state: StateResult) => boolean): number => states.filter(test).length;
  const failed = count((state) => state.result === false);
  const pending = count((state) => state.result === null);
  const changed = count((state) => state.changed);
  const warned = count((state) => truthy(state.fields.get('warnings')));
  const details = [
    ...(pending ? [paint('yellow', `unchanged=${pending}`)] : []),
    ...(changed ? [paint('green', `changed=${changed}`)] : []),
  ];
  const width = String(states.length).length;
  const tally = (label: string, amount: number): string => `${label}:`.padEnd(11) + String(amount).padStart(width);
  const rule = paint('cyan', '-'.repeat(11 + width));
  const milliseconds = states.reduce((sum, state) => sum + numberIn(state, 'duration'), 0);
  const [time, unit] = milliseconds < 1000 ? [milliseconds, 'ms'] : [milliseconds / 1000, 's'];
  return [
    '',
    paint('cyan', `Summary for ${oneLine(device)}`),
    rule,
    paint('green', tally('Succeeded', states.length - failed)) + (details.length ? ` (${details.join(', ')})` : ''),
    paint(failed ? 'red' : 'cyan', tally('Failed', failed)),
    ...(warned ? [paint('yellow', tally('Warnings', warned))] : []),
    rule,
    paint('cyan', `Total states run: ${String(states.length).padStart(5)}`),
    paint('cyan', `Total run time: ${time.toFixed(3).padStart(7)} ${unit}`),
  ];
}
