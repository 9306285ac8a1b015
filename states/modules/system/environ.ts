// The environment of the run, which every later command inherits.
import { defineFunction, defineState, type Module } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { type ArgsOf, anything, defaulted, flag, listOf, mapping, optional, required, text } from '../../params.ts';
import { repr, str } from '../../values/print.ts';
import { type Dict, dict, isDict, type Value } from '../../values/value.ts';

/** By name; null unsets. */
type Settings = Map<string, string | null>;

const switches = {
  false_unsets: defaulted(flag, false, 'Makes False unset a variable, instead of emptying it.'),
  clear_all: defaulted(flag, false, 'Treats every other variable as False.'),
  update_minion: defaulted(flag, false, 'Gives a warning: a variable lasts for one job.'),
};

const ONE_JOB_ONLY = 'update_minion is not supported: the variables last until the end of this job';

function settingOf(name: string, value: Value, falseUnsets: boolean): string | null {
  if (!/^[^=\0]+$/.test(name)) throw new PinchError(`${repr(name)} cannot be the name of a variable`);
  if (value === false) return falseUnsets ? null : '';
  if (typeof value === 'string') return value;
  throw new PinchError(`the value of ${name} must be text or False: put it in quotes`);
}

function settingsOf(variables: Dict, { false_unsets, clear_all }: ArgsOf<typeof switches>): Settings {
  const others = clear_all ? Object.keys(process.env).map((name) => [name, false] as const) : [];
  return new Map(
    [...others, ...variables].map(([name, value]) => [str(name), settingOf(str(name), value, false_unsets)]),
  );
}

function setAll(settings: Settings): Dict {
  for (const [name, value] of settings) {
    if (value === null) delete process.env[name];
    else process.env[name] = value;
  }
  return settings;
}

const key = required(text, 'The name of the variable.');
const fallback = defaulted(anything, '', 'The answer for a variable that is not set.');

export const environ: Module = {
  states: [
    defineState({
      name: 'environ.setenv',
      doc: 'Sets environment variables for the rest of the run.',
      params: { name: key, value: required(anything, 'Text, False, or a mapping of several variables.'), ...switches },
      check(args, context) {
        const variables = isDict(args.value) ? args.value : dict({ [args.name]: args.value });
        const settings = settingsOf(variables, args);
        // As in Salt, empty text asks for no more than an unset variable gives.
        const current = (name: string): string | null => process.env[name] ?? (variables.get(name) === '' ? '' : null);
        const changes: Dict = new Map([...settings].filter(([name, value]) => current(name) !== value));
        const warnings = args.update_minion ? [ONE_JOB_ONLY] : [];
        if (changes.size === 0) return { comment: 'The variables are already set', warnings };
        const comment = 'The variables would be set';
        // Salt's dry run counts this state as a success, with changes.
        if (context.test) return { comment, changes, warnings };
        return {
          comment,
          changes,
          apply: () => ({ comment: 'The variables are set', changes: setAll(settings), warnings }),
        };
      },
    }),
  ],
  functions: [
    defineFunction({
      name: 'environ.get',
      doc: 'The value of an environment variable.',
      params: { key, default: fallback },
      run: (args) => process.env[args.key] ?? args.default,
    }),
    defineFunction({
      name: 'environ.has_value',
      doc: 'Whether an environment variable is set.',
      params: { key, value: optional(text, 'The value that it must have.') },
      run: ({ key, value }) => (value === undefined ? key in process.env : process.env[key] === value),
    }),
    defineFunction({
      name: 'environ.item',
      doc: 'Some environment variables, by name.',
      params: { keys: required(listOf(text), 'Their names.'), default: fallback },
      run: (args) => new Map(args.keys.map((name) => [name, process.env[name] ?? args.default])),
    }),
    defineFunction({
      name: 'environ.items',
      doc: 'Every environment variable.',
      params: {},
      run: () => dict(process.env),
    }),
    defineFunction({
      name: 'environ.setval',
      doc: 'Sets one environment variable for the rest of the job.',
      params: { key, val: required(anything, 'Text or False.'), false_unsets: switches.false_unsets },
      run: ({ key, val, false_unsets }) => setAll(new Map([[key, settingOf(key, val, false_unsets)]])).get(key) ?? null,
    }),
    defineFunction({
      name: 'environ.setenv',
      doc: 'Sets environment variables for the rest of the job.',
      params: { environ: required(mapping, 'The variables.'), ...switches },
      run(args, context) {
        if (args.update_minion) context.log.warn(ONE_JOB_ONLY);
        return setAll(settingsOf(args.environ, args));
      },
    }),
  ],
};
