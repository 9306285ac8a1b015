// What a finished command means for its state.
import type { Context } from '../../../context.ts';
import type { Outcome, Plan } from '../../../declare.ts';
import { PinchError } from '../../../errors.ts';
import { loadJson } from '../../../formats/json.ts';
import { type ArgsOf, defaulted, flag, type Kind } from '../../../params.ts';
import { splitWords } from '../../../text/shell.ts';
import { str } from '../../../values/print.ts';
import { type Dict, isDict, type Value } from '../../../values/value.ts';
import { pairs } from '../kinds.ts';
import { commandParams, type Finished, report } from './execute.ts';

/** Characters of each stream that a state's result keeps. */
const KEPT_OUTPUT = 256 * 1024;

const statefulness: Kind<{ readonly testName?: string } | false> = {
  name: 'true, false, or a list with test_name',
  read(value) {
    if (!Array.isArray(value) && !isDict(value)) return value === true && {};
    const testName = pairs.read(value)?.get('test_name');
    return { testName: testName ? str(testName) : undefined };
  },
};

export const stateParams = {
  ...commandParams,
  stateful: defaulted(
    statefulness,
    false,
    'The command says whether it changed anything: as JSON, or on a last line such as `changed=yes comment="..."`. ' +
      '`- test_name: COMMAND` gives a command that answers in a dry run.',
  ),
  ignore_timeout: defaulted(flag, false, 'Counts running out of time as success.'),
};

type StateArgs = ArgsOf<typeof stateParams> & { readonly name: string };

export function planCommand(args: StateArgs, context: Context, start: (name: string) => Finished): Plan {
  const apply = (name = args.name): Outcome => outcomeOf(name, start(name), args);
  const testName = args.stateful ? args.stateful.testName : undefined;
  if (!context.test || testName === undefined) {
    return { comment: `Command "${args.name}" would run`, changes: new Map(), apply: () => apply() };
  }
  const predicted = apply(testName);
  if (!predicted.result || !predicted.changes?.size) return predicted;
  return { comment: predicted.comment, changes: predicted.changes, apply: () => apply() };
}

function outcomeOf(name: string, finished: Finished, args: StateArgs): Outcome {
  const retcode = finished.timedOut && args.ignore_timeout ? 0 : finished.retcode;
  const changesWith = (stdout: string): Dict =>
    report({ ...finished, retcode, stdout: shorten(stdout), stderr: shorten(finished.stderr) }, args);
  const result = !retcode;
  if (!args.stateful || finished.timedOut) {
    const ending = finished.timedOut ? `timed out after ${args.timeout} seconds` : 'run';
    return { result, comment: `Command "${name}" ${ending}`, changes: changesWith(finished.stdout) };
  }
  if (finished.stdout === '') return { result, comment: str(changesWith('').get('stderr') ?? ''), changes: new Map() };
  const said = readStatement(finished.stdout);
  const changed = str(said?.fields.get('changed') ?? 'no').toLowerCase();
  if (!said || !/^(true|yes|1|false|no|0)$/.test(changed)) {
    const comment = 'A stateful command must print a JSON object, or end with a line such as changed=yes';
    return { result: false, comment, changes: changesWith(finished.stdout) };
  }
  const comment = str(said.fields.get('comment') ?? '');
  said.fields.delete('comment');
  if (!/^(true|yes|1)$/.test(changed)) return { result, comment, changes: new Map() };
  return { result, comment, changes: new Map([...changesWith(said.before), ...said.fields]) };
}

/** The fields that a stateful command printed, and the output that came before them. */
function readStatement(stdout: string): { fields: Dict; before: string } | undefined {
  const json = unlessMalformed(() => loadJson(stdout, 'stdout'));
  if (json !== undefined) return isDict(json) ? { fields: json, before: '' } : undefined;
  const lastLine = stdout.trimEnd().lastIndexOf('\n') + 1;
  const words = unlessMalformed(() => splitWords(stdout.slice(lastLine)));
  if (!words?.every((word) => word.includes('='))) return undefined;
  const fields: Dict = new Map(words.map((word) => word.split(/=(.*)/s, 2) as [string, Value]));
  return { fields, before: stdout.slice(0, Math.max(0, lastLine - 1)) };
}

function unlessMalformed<T>(parse: () => T): T | undefined {
  try {
    return parse();
  } catch (error) {
    if (error instanceof PinchError) return undefined;
    throw error;
  }
}

function shorten(output: string): string {
  if (output.length <= KEPT_OUTPUT) return output;
  const notice = `\n[${output.length - KEPT_OUTPUT} characters left out]\n`;
  return output.slice(0, KEPT_OUTPUT / 2) + notice + output.slice(-KEPT_OUTPUT / 2);
}
