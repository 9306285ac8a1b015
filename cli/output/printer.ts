// Chooses how data is shown, from the output flags and the data's shape.
import { appendFileSync, writeFileSync } from 'node:fs';
import { dumpJson } from '../../states/formats/json.ts';
import { dumpYaml } from '../../states/formats/yaml-dump.ts';
import type { ArgsOf } from '../../states/params.ts';
import { type outputSettings, STATE_OUTPUTS } from '../../states/settings.ts';
import { str } from '../../states/values/print.ts';
import { type Dict, isDict, type Value } from '../../states/values/value.ts';
import { type Flags, type Options, print, UsageError } from '../command.ts';
import { compileErrors, type HighstateOptions, highstate, isStateResults } from './highstate.ts';
import { nested } from './nested.ts';
import { oneLine, type Paint, painter, printable, printableJson, splitLines } from './style.ts';
import { table } from './table.ts';

const FORMATS = ['nested', 'highstate', 'json', 'yaml', 'txt', 'raw', 'newline_values_only', 'quiet'];

export const outputOptions = {
  out: { aliases: ['output'], value: 'FORMAT', choices: FORMATS, help: 'json, yaml, txt, nested, highstate or quiet' },
  'out-indent': { aliases: ['output-indent'], value: 'N', help: 'Indent JSON by N spaces; -1 puts it on one line' },
  'out-file': { aliases: ['output-file'], value: 'FILE', help: 'Write the output to a file' },
  'no-color': { aliases: ['no-colour'], help: 'Never use colours' },
  'force-color': { aliases: ['force-colour'], help: 'Use colours even in a pipe' },
} as const satisfies Options;

export const stateOutputOptions = {
  ...outputOptions,
  'state-output': {
    aliases: ['state_output'],
    value: 'MODE',
    choices: STATE_OUTPUTS,
    help: 'full, terse, mixed (failures in full) or changes (changes too)',
  },
  'state-verbose': { aliases: ['state_verbose'], value: 'BOOL', help: 'False hides states that had nothing to do' },
} as const satisfies Options;

/** What is known about a device's return beside its value. */
export interface Origin {
  readonly fun: string;
  readonly failed: boolean;
}

export class Printer {
  readonly paint: Paint;
  /** Whether the output is laid out for people. */
  readonly forPeople: boolean;
  private readonly indent: number | undefined;
  private readonly stateOptions: HighstateOptions;

  constructor(
    private readonly flags: Flags<typeof stateOutputOptions>,
    settings: ArgsOf<typeof outputSettings>,
  ) {
    const { out = 'nested', 'out-file': file, 'out-indent': indent = '4', 'state-verbose': verbose } = flags;
    const terminal = process.stdout.isTTY && !file && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
    this.paint = painter(!flags['no-color'] && Boolean(flags['force-color'] || terminal));
    this.forPeople = out === 'nested' || out === 'highstate';
    if (!/^-?\d\d?$/.test(indent)) throw new UsageError(`--out-indent must be a small whole number, not '${indent}'`);
    this.indent = Number(indent) < 0 ? undefined : Number(indent);
    if (verbose !== undefined && !/^(?:true|false)$/i.test(verbose)) {
      throw new UsageError(`--state-verbose must be True or False, not '${verbose}'`);
    }
    this.stateOptions = {
      mode: flags['state-output'] ?? settings.state_output,
      verbose: verbose === undefined ? settings.state_verbose : verbose.toLowerCase() === 'true',
    };
    if (file) writeFileSync(file, '', { mode: 0o600 });
  }

  /** Lines that are already safe for a terminal. */
  lines(lines: readonly string[]): void {
    const file = this.flags['out-file'];
    if (lines.length === 0) return;
    if (file) appendFileSync(file, `${lines.join('\n')}\n`);
    else print(lines.join('\n'));
  }

  /** What devices returned, by ID. */
  returns(byDevice: Dict, originOf: (id: string) => Origin): void {
    if (!this.forPeople) this.data(byDevice);
    else for (const [id, value] of byDevice) this.lines(this.device(str(id), value, originOf(str(id))));
  }

  data(given: Value, view?: 'table' | 'text'): void {
    const value = withTextForBytes(given);
    if (!this.forPeople) this.lines(this.forPrograms(value));
    else if (view === 'text' && typeof value === 'string') this.lines(splitLines(value).map(printable));
    else if (view === 'table' && Array.isArray(value) && value.every(isDict)) this.lines(table(value, this.paint));
    else if (isDict(value) && [...value.values()].some(isStateResults)) {
      this.returns(value, () => ({ fun: '', failed: false }));
    } else this.lines(nested(value, this.paint));
  }

  private device(id: string, given: Value, { fun, failed }: Origin): string[] {
    const value = withTextForBytes(given);
    if (this.flags.out !== 'nested') {
      if (isStateResults(value)) return highstate(id, value, this.paint, this.stateOptions);
      if (failed && fun.startsWith('state.') && Array.isArray(value)) return compileErrors(id, value, this.paint);
    }
    if (!failed || typeof value !== 'string') return nested(new Map([[id, value]]), this.paint, 0, failed);
    return [`${oneLine(id)}:`, ...splitLines(value).map((line) => `    ${line}`)].map((line) =>
      this.paint('red', line),
    );
  }

  private forPrograms(value: Value): string[] {
    switch (this.flags.out) {
      case 'json':
        return [printableJson(dumpJson(value, { indent: this.indent, ascii: false }))];
      case 'yaml':
        return [printable(dumpYaml(value, { flow: false }).replace(/\n(?:\.\.\.\n)?$/, ''))];
      case 'txt':
        return (isDict(value) ? [...value].flatMap(([key, item]) => keyedLines(str(key), item)) : [str(value)]).map(
          printable,
        );
      case 'raw':
        return [printable(str(value))];
      case 'newline_values_only':
        return (isDict(value) ? [...value.values()] : [value]).flat().map((item) => printable(str(item)));
      default:
        return [];
    }
  }
}

function keyedLines(key: string, value: Value): string[] {
  return splitLines(str(value)).map((line) => `${oneLine(key)}: ${line}`);
}

function withTextForBytes(value: Value): Value {
  if (value instanceof Uint8Array) return new TextDecoder().decode(value);
  if (Array.isArray(value)) return value.map(withTextForBytes);
  return isDict(value) ? new Map(Array.from(value, ([key, item]) => [key, withTextForBytes(item)])) : value;
}
