import type { Context } from '../../../context.ts';
import { defineFunction, defineState, type Module } from '../../../declare.ts';
import { PinchError } from '../../../errors.ts';
import { defaulted, flag, optional, required, text } from '../../../params.ts';
import { dict } from '../../../values/value.ts';
import { absolutePath, commaList } from '../kinds.ts';
import { planAction } from '../plan.ts';
import { Git, user } from './client.ts';

class GitConfig {
  private readonly git: Git;
  private readonly scope: string;

  constructor(context: Context, repo: string | undefined, { global, user }: { global: boolean; user?: string }) {
    if (!global && repo === undefined) throw new PinchError("name a repository, or say 'global: True'");
    // A service has no HOME, which git needs for --global. Naming our own user supplies it.
    const runas = user ?? (process.env.HOME ? undefined : String(process.getuid?.()));
    this.git = new Git(context, global ? '/' : (repo ?? '/'), { user: runas });
    this.scope = global ? '--global' : '--local';
  }

  values(key: string): string[] {
    return this.query('--get-all', '--', key);
  }

  matches(keyPattern: string, valuePattern?: string): Map<string, string[]> {
    const found = new Map<string, string[]>();
    for (const entry of this.query('--get-regexp', '--', keyPattern, ...listed(valuePattern))) {
      const [key = '', ...value] = entry.split('\n');
      found.set(key, [...(found.get(key) ?? []), value.join('\n')]);
    }
    return found;
  }

  set(key: string, values: readonly string[], add = false): void {
    for (const [index, value] of values.entries()) {
      this.git.run('config', this.scope, add || index > 0 ? '--add' : '--replace-all', '--', key, value);
    }
  }

  unset(key: string, valuePattern: string | undefined, all: boolean): void {
    this.git.run('config', this.scope, all ? '--unset-all' : '--unset', '--', key, ...listed(valuePattern));
  }

  private query(...args: string[]): string[] {
    return (this.git.ask('config', this.scope, '--null', ...args) ?? '').split('\0').slice(0, -1);
  }
}

function listed(item: string | undefined): string[] {
  return item === undefined ? [] : [item];
}

function wantedValues({ value, multivar }: { value?: string; multivar?: string[] }): string[] {
  if ((value === undefined) === (multivar === undefined)) throw new PinchError("give either 'value' or 'multivar'");
  return multivar ?? listed(value);
}

const key = required(text, 'The key, such as user.name.');
const repo = optional(absolutePath, 'The repository.');
const scope = { user, global: defaulted(flag, false, "Means the user's own configuration instead of a repository's.") };
const values = { value: optional(text, 'The value.'), multivar: optional(commaList(text), 'Several values.') };
const value_regex = optional(text, 'Means only the values that match.');
const all = defaulted(flag, false, 'Means every value of a key that has several.');

export const gitConfig: Module = {
  states: [
    defineState({
      name: 'git.config_set',
      doc: "Sets a key of git's configuration.",
      params: { name: key, ...values, repo, ...scope },
      check(args, context) {
        const config = new GitConfig(context, args.repo, args);
        const [old, wanted] = [config.values(args.name), wantedValues(args)];
        const change = dict({ old: old.length > 0 ? old : null, new: wanted });
        const differs = old.join('\0') !== wanted.join('\0') || old.length !== wanted.length;
        const changes = context.test ? change : dict({ [args.name]: change });
        return planAction(args.name, 'set', changes, differs && (() => config.set(args.name, wanted)));
      },
    }),
    defineState({
      name: 'git.config_unset',
      doc: "Removes keys from git's configuration.",
      params: { name: required(text, 'A regular expression for whole keys.'), value_regex, repo, ...scope, all },
      check(args, context) {
        const config = new GitConfig(context, args.repo, args);
        const found = config.matches(`^${args.name.replace(/^\^|\$$/g, '')}$`, args.value_regex);
        for (const [name, values] of args.all ? [] : found) {
          if (values.length > 1) throw new PinchError(`${name} has several values; 'all: True' would remove them all`);
        }
        const unset = (): void => {
          for (const name of found.keys()) config.unset(name, args.value_regex, true);
        };
        return planAction(args.name, 'unset', found, found.size > 0 && unset);
      },
    }),
  ],
  functions: [
    defineFunction({
      name: 'git.config_get',
      doc: "The value of a key of git's configuration, or None.",
      params: { key, cwd: repo, ...scope, all },
      run(args, context) {
        const found = new GitConfig(context, args.cwd, args).values(args.key);
        return args.all && found.length > 0 ? found : (found.at(-1) ?? null);
      },
    }),
    defineFunction({
      name: 'git.config_get_regexp',
      aliases: ['git.config_get_regex'],
      doc: 'The values of the keys that match a regular expression.',
      params: { key, value_regex, cwd: repo, ...scope },
      run: (args, context) => new GitConfig(context, args.cwd, args).matches(args.key, args.value_regex),
    }),
    defineFunction({
      name: 'git.config_set',
      doc: "Sets a key of git's configuration, and returns its values.",
      params: { key, ...values, cwd: repo, ...scope, add: defaulted(flag, false, 'Keeps the values that it has.') },
      run(args, context) {
        const config = new GitConfig(context, args.cwd, args);
        config.set(args.key, wantedValues(args), args.add);
        return config.values(args.key);
      },
    }),
    defineFunction({
      name: 'git.config_unset',
      doc: "Removes a key from git's configuration.",
      params: { key, value_regex, cwd: repo, ...scope, all },
      run(args, context) {
        new GitConfig(context, args.cwd, args).unset(args.key, args.value_regex, args.all);
        return true;
      },
    }),
  ],
};
