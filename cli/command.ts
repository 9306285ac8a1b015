// What every command shares: flags, --help, --version, and how it fails.
import { existsSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { version } from '../package.json';
import { type LogLevel, logLevel } from '../states/config/log-level.ts';
import { defaultConfigDir } from '../states/config/paths.ts';
import { messageOf, PinchError } from '../states/errors.ts';
import { didYouMean } from '../states/suggest.ts';
import { completionScript } from './completion.ts';
import { printable } from './output/style.ts';

export interface Option {
  readonly short?: string;
  readonly aliases?: readonly string[];
  /** How the help names its value. Without one, it is a switch. */
  readonly value?: string;
  readonly choices?: readonly string[];
  readonly help: string;
}

export type Options = Readonly<Record<string, Option>>;
export type Flags<O extends Options> = {
  readonly [Name in keyof O]?: O[Name] extends { value: string } ? string : true;
};

export interface Command<O extends Options = Options> {
  readonly name: string;
  readonly summary: string;
  /** What follows the options. Without it, the command takes no further words. */
  readonly operands?: string;
  readonly options: O;
  readonly examples: readonly string[];
}

export interface Invocation<O extends Options> {
  readonly flags: Flags<O>;
  readonly words: readonly string[];
  readonly configDir: string;
  /** As given with `-l`. */
  readonly logLevel: LogLevel | undefined;
  /** Prints one line on stderr. */
  warn(message: string): void;
}

/** A mistake on the command line. */
export class UsageError extends PinchError {}

export const EXIT = { ok: 0, failed: 1, usage: 2, away: 3, interrupted: 130, closedPipe: 141 } as const;

const COMMON_OPTIONS = {
  'config-dir': { short: 'c', value: 'DIR', help: 'The folder with the config files' },
  'log-level': { short: 'l', value: 'LEVEL', help: 'debug, info, warning, error or quiet' },
  completion: { value: 'SHELL', choices: ['bash', 'zsh'], help: 'Print the completion script for a shell' },
  version: { short: 'V', help: 'Print the version' },
  help: { short: 'h', help: 'Print this help' },
} as const satisfies Options;

/** Runs `main`, whose result is the exit code. The process ends by itself, once its output is flushed. */
export async function runCommand<const O extends Options>(
  command: Command<O>,
  main: (invocation: Invocation<O>) => number | Promise<number>,
): Promise<void> {
  const options = withCommonOptions(command.options);
  let level: LogLevel | undefined;
  const report = (message: string): void => void process.stderr.write(`${command.name}: ${printable(message)}\n`);
  const warn = (message: string): void => {
    if (level !== 'error' && level !== 'silent') report(`warning: ${message}`);
  };
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code !== 'EPIPE' && stream === process.stdout) report(`cannot write the output: ${error.message}`);
      process.exit(error.code === 'EPIPE' ? EXIT.closedPipe : EXIT.failed);
    });
  }
  try {
    const { flags, words } = parseCommandLine({ ...command, options }, process.argv.slice(2));
    const common = flags as Flags<typeof COMMON_OPTIONS>;
    if (common.help) return print(helpText({ ...command, options }));
    if (common.version) return print(`${command.name} ${version}`);
    if (common.completion) return print(completionScript({ ...command, options }, common.completion));
    if (words.length > 0 && !command.operands) throw new UsageError(`unexpected argument '${words[0]}'`);
    level = readLogLevel(common['log-level']);
    const configDir = common['config-dir'] ?? defaultConfigDir();
    if (common['config-dir'] && !existsSync(`${configDir}/`))
      warn(`'${configDir}' is not a folder, so the default settings count`);
    process.exitCode = await main({ flags: flags as Flags<O>, words, configDir, logLevel: level, warn });
  } catch (error) {
    if (error instanceof UsageError) report(`${error.message}\nTry '${command.name} --help'.`);
    else report((level === 'debug' && error instanceof Error && error.stack) || messageOf(error));
    process.exitCode = error instanceof UsageError ? EXIT.usage : EXIT.failed;
  }
}

export function print(text: string): void {
  if (text !== '') process.stdout.write(`${text}\n`);
}

/** A command's own use of a letter wins, as `-l` lists keys in pinch-key. */
function withCommonOptions(own: Options): Options {
  const letters = Object.values(own).map((option) => option.short);
  const common = Object.entries<Option>(COMMON_OPTIONS).map(([name, option]) => [
    name,
    letters.includes(option.short) ? { ...option, short: undefined } : option,
  ]);
  return { ...own, ...Object.fromEntries(common) };
}

function parseCommandLine(
  { options, operands }: Command,
  args: string[],
): { flags: Record<string, string | true>; words: string[] } {
  const names = new Map<string, string>();
  const config: Record<string, { type: 'string' | 'boolean'; short?: string }> = {};
  for (const [name, { short, aliases = [], value }] of Object.entries(options)) {
    for (const spelling of [name, ...aliases]) {
      names.set(spelling, name);
      config[spelling] = { type: value ? 'string' : 'boolean', ...(short && { short }) };
    }
  }
  const { tokens, positionals } = parseArgs({ args, options: config, strict: false, tokens: true });
  const flags: Record<string, string | true> = {};
  for (const token of tokens) {
    if (token.kind !== 'option') continue;
    const { rawName, value } = token;
    const name = names.get(token.name) ?? '';
    const option = options[name];
    if (!option) {
      const known = Array.from(names.keys(), (each) => `--${each}`);
      const dashes = operands ? " (put -- before arguments that start with '-')" : '';
      const hint = rawName.startsWith('--') ? didYouMean(rawName, known) : dashes;
      throw new UsageError(`there is no option ${rawName}${hint}`);
    }
    const missing = value === undefined || (!token.inlineValue && /^-\D/.test(value));
    if (option.value && missing) throw new UsageError(`${rawName} needs a value: ${rawName} ${option.value}`);
    if (!option.value && value !== undefined) throw new UsageError(`${rawName} takes no value`);
    if (option.choices && !option.choices.includes(value ?? '')) {
      throw new UsageError(`${rawName} must be one of ${option.choices.join(', ')}, not '${value}'`);
    }
    flags[name] = value ?? true;
  }
  return { flags, words: positionals };
}

function readLogLevel(given: string | undefined): LogLevel | undefined {
  const level = given === undefined ? undefined : logLevel.read(given);
  if (given !== undefined && !level) throw new UsageError(`the log level must be ${logLevel.name}, not '${given}'`);
  return level;
}

function helpText({ name, summary, operands, options, examples }: Command): string {
  const rows = Object.entries(options).map(([long, { short, value, help }]) => {
    const spelling = `${short ? `-${short},` : '   '} --${long}${value ? ` ${value}` : ''}`;
    return `  ${spelling.padEnd(30)}  ${help}`;
  });
  const usage = `Usage: ${name} [options]${operands ? ` ${operands}` : ''}`;
  return [usage, '', summary, '', 'Options:', ...rows, '', 'Examples:', ...examples.map((line) => `  ${line}`)].join(
    '\n',
  );
}
