import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { defineFunction, defineState, type Module, type Outcome, type Plan } from '../../declare.ts';
import { type ArgsOf, defaulted, flag, listOf, optional, required, text } from '../../params.ts';
import { commandFailure, type RunResult, run, which } from '../../system/command.ts';
import { type Dict, dict } from '../../values/value.ts';
import { variables } from './kinds.ts';

const placeParams = {
  dir: optional(text, 'The project to install into; by default packages are global.'),
  user: optional(text, 'The user to run npm as.'),
  registry: optional(text, 'The registry to install from.'),
  env: optional(variables, 'Environment variables for npm.'),
};
type Place = ArgsOf<typeof placeParams>;

const { user: runas, ...functionParams } = placeParams;

interface Installed {
  readonly version?: string;
  /** Where it came from. */
  readonly resolved?: string;
}

function attemptNpm({ dir, user, registry, env }: Place, verb: string, words: readonly string[]): RunResult {
  const options = [dir ? `--prefix=${dir}` : '--global', ...(registry ? [`--registry=${registry}`] : [])];
  const quiet = ['--no-audit', '--no-fund', '--no-update-notifier'];
  return run(['npm', verb, '--json', ...quiet, ...options, '--', ...words], { cwd: dir ?? '/', runas: user, env });
}

function npm(place: Place, verb: string, words: readonly string[]): void {
  const result = attemptNpm(place, verb, words);
  if (result.status !== 0) throw commandFailure(['npm'], result);
}

/** The top-level packages, or those that fit a specifier. Without npm or the folder there are none. */
function list(place: Place, ...specifier: string[]): Map<string, Installed> {
  if (!which('npm', place.env?.PATH) || (place.dir && !existsSync(place.dir))) return new Map();
  // npm lists what it has even when it fails over a package that is missing or surplus.
  const result = attemptNpm({ ...place, env: { ...place.env, npm_config_depth: '0' } }, 'ls', specifier);
  if (!result.stdout.startsWith('{')) throw commandFailure(['npm'], result);
  const { dependencies = {} }: { dependencies?: Record<string, Installed> } = JSON.parse(result.stdout);
  return new Map(Object.entries(dependencies).filter(([, { version }]) => version !== undefined));
}

function splitSpecifier(specifier: string): { name: string; range?: string } {
  const [, name = specifier, range] = /^(@?[^@]+)@(.+)$/.exec(specifier) ?? [];
  return { name, range };
}

function isMet(place: Place, installed: ReadonlyMap<string, Installed>, specifier: string): boolean {
  const { name, range } = splitSpecifier(specifier);
  const version = installed.get(name)?.version;
  if (version === undefined)
    return [...installed.values()].some(({ resolved }) => resolved?.includes(specifier) && specifier.includes('://'));
  if (range === undefined || range === version) return true;
  // Only the registry knows what a tag such as `latest` means.
  return /^[\d<>=~^*]|^v\d/.test(range) && list(place, specifier).has(name);
}

function labelsOf(installed: ReadonlyMap<string, Installed>): string[] {
  return Array.from(installed, ([name, { version }]) => `${name}@${version}`);
}

/** Installs, and reports the top-level packages that went and came. */
function installAndCompare(place: Place, before: ReadonlyMap<string, Installed>, specifiers: readonly string[]): Dict {
  npm(place, 'install', specifiers);
  const [old, now] = [labelsOf(before), labelsOf(list(place))];
  const added = now.filter((each) => !old.includes(each));
  return added.length === 0 ? new Map() : dict({ old: old.filter((each) => !now.includes(each)), new: added });
}

export const npmModule: Module = {
  states: [
    defineState({
      name: 'npm.installed',
      doc: 'npm packages are installed.',
      params: {
        name: required(text, 'A package, or a specifier such as `node-red@^3`.'),
        pkgs: optional(listOf(text), 'Several in place of `name`.'),
        force_reinstall: defaulted(flag, false, 'Installs the packages even if they are there.'),
        ...placeParams,
      },
      check(args): Plan {
        const installed = list(args);
        const missing = (args.pkgs ?? [args.name]).filter(
          (each) => args.force_reinstall || !isMet(args, installed, each),
        );
        if (missing.length === 0) return { comment: 'All specified packages are already installed' };
        return {
          comment: `These packages would be installed: ${missing.join(', ')}`,
          changes: dict({ old: [], new: missing }),
          apply(): Outcome {
            const changes = installAndCompare(args, installed, missing);
            return {
              comment: `These packages were installed: ${missing.join(', ')}`,
              changes: args.force_reinstall ? undefined : changes,
            };
          },
        };
      },
    }),
    defineState({
      name: 'npm.removed',
      doc: 'An npm package is not installed.',
      params: { name: required(text, 'The package.'), ...placeParams },
      check(args): Plan {
        const { name } = splitSpecifier(args.name);
        if (!list(args).has(name)) return { comment: `${name} is not installed` };
        return {
          comment: `${name} would be removed`,
          changes: new Map([[name, 'Removed']]),
          apply(): Outcome {
            npm(args, 'uninstall', [name]);
            return { comment: `${name} was removed` };
          },
        };
      },
    }),
    defineState({
      name: 'npm.bootstrap',
      doc: "The dependencies in a project's package.json are installed.",
      params: {
        name: required(text, "The project's folder."),
        user: runas,
        registry: placeParams.registry,
        env: placeParams.env,
        silent: optional(flag, 'Has no effect.'),
      },
      check(args): Plan {
        const place = { ...args, dir: args.name };
        if (
          which('npm', args.env?.PATH) &&
          existsSync(join(args.name, 'package.json')) &&
          attemptNpm(place, 'ls', []).status === 0
        ) {
          return { comment: "The project's dependencies are already installed" };
        }
        return {
          comment: "The project's dependencies would be installed",
          changes: new Map([[args.name, 'Bootstrapped']]),
          apply(): Outcome {
            npm(place, 'install', []);
            return { comment: "The project's dependencies were installed" };
          },
        };
      },
    }),
  ],
  functions: [
    defineFunction({
      name: 'npm.install',
      doc: "Installs npm packages, or a project's dependencies, and returns those that went and came.",
      params: { pkg: optional(text, 'A package.'), pkgs: optional(listOf(text), 'Several.'), ...functionParams, runas },
      run(args): Dict {
        const place = { ...args, user: args.runas };
        return installAndCompare(place, list(place), args.pkg ? [args.pkg] : (args.pkgs ?? []));
      },
    }),
    defineFunction({
      name: 'npm.uninstall',
      doc: 'Removes an npm package.',
      params: { pkg: required(text, 'The package.'), ...functionParams, runas },
      run(args): true {
        npm({ ...args, user: args.runas }, 'uninstall', [args.pkg]);
        return true;
      },
    }),
    defineFunction({
      name: 'npm.list',
      doc: 'The installed npm packages, each with its `version`.',
      params: { pkg: optional(text, 'Only this one.'), ...functionParams, runas },
      run(args): Dict {
        const installed = list({ ...args, user: args.runas }, ...(args.pkg ? [args.pkg] : []));
        return new Map(Array.from(installed, ([name, { version }]) => [name, dict({ version })]));
      },
    }),
  ],
};
