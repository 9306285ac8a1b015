import { existsSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import type { Context } from '../../../context.ts';
import { defineFunction, defineState, type Module, type Outcome, type Plan } from '../../../declare.ts';
import { PinchError } from '../../../errors.ts';
import { type ArgsOf, defaulted, flag, listOf, optional, required, text } from '../../../params.ts';
import { runOrFail } from '../../../system/command.ts';
import { type Dict, dict } from '../../../values/value.ts';
import {
  installedPackages,
  optionParams,
  pipInstall,
  placeParams,
  type Request,
  requirementSources,
} from './client.ts';
import { predict } from './pip.ts';

const creationParams = {
  python: defaulted(text, 'python3', 'The interpreter.'),
  system_site_packages: defaulted(flag, false, "Lets a new environment see the system's packages."),
  clear: defaulted(flag, false, 'Empties the environment and makes it anew, on every run.'),
  prompt: optional(text, "The environment's name in a shell's prompt."),
  venv_bin: optional(text, "A virtualenv program to use in place of Python's own venv."),
  user: placeParams.user,
};

const { upgrade, ignore_installed, exists_action, no_cache_dir, cache_dir, ...pipParams } = optionParams;
const params = {
  name: required(text, "The environment's folder."),
  ...creationParams,
  pip_pkgs: optional(listOf(text), 'Packages to install.'),
  ...pipParams,
  pip_upgrade: upgrade,
  pip_ignore_installed: ignore_installed,
  pip_exists_action: exists_action,
  pip_no_cache_dir: no_cache_dir,
  pip_cache_dir: cache_dir,
  cwd: placeParams.cwd,
  env_vars: placeParams.env_vars,
};

/** Returns the version of its Python. */
function create(folder: string, args: ArgsOf<typeof creationParams>): string {
  if (!isAbsolute(folder)) throw new PinchError(`'${folder}' is not an absolute path`);
  const { venv_bin, python } = args;
  const isVirtualenv = venv_bin !== undefined && !/(^|\/)(py)?venv$/.test(venv_bin);
  const options = [
    ...(args.system_site_packages ? ['--system-site-packages'] : []),
    ...(args.clear && existsSync(join(folder, 'bin/python')) ? ['--clear'] : []),
    ...(args.prompt ? [`--prompt=${args.prompt}`] : []),
  ];
  const program = isVirtualenv ? [venv_bin, `--python=${python}`] : [python, '-m', 'venv'];
  runOrFail([...program, ...options, folder], { runas: args.user, cwd: '/' });
  return runOrFail([join(folder, 'bin/python'), '--version'], { runas: args.user, cwd: '/' }).trim();
}

function requestOf(args: ArgsOf<typeof params>): Request | undefined {
  if (!args.requirements && !args.pip_pkgs?.length) return undefined;
  return {
    ...args,
    bin_env: args.name,
    pkgs: args.pip_pkgs,
    upgrade: args.pip_upgrade,
    ignore_installed: args.pip_ignore_installed,
    exists_action: args.pip_exists_action,
    no_cache_dir: args.pip_no_cache_dir,
    cache_dir: args.pip_cache_dir,
  };
}

function installInto(context: Context, request: Request): Dict {
  const listed = (): string[] => Array.from(installedPackages(request), (each) => each.join('=='));
  const before = listed();
  pipInstall(context, request);
  const after = listed();
  const [added, gone] = [
    after.filter((each) => !before.includes(each)),
    before.filter((each) => !after.includes(each)),
  ];
  return dict({ new: added.length > 0 ? added : '', old: gone.length > 0 ? gone : '' });
}

function planManaged(args: ArgsOf<typeof params>, context: Context): Plan {
  // The activation script is written last, so an environment that was cut short is made again.
  const isNew = args.clear || !['bin/python', 'bin/activate'].every((file) => existsSync(join(args.name, file)));
  const request = requestOf(args);
  const pending = request && !isNew ? predict(context, request) : [];
  if (!isNew && Array.isArray(pending) && pending.length === 0)
    return { comment: 'The virtual environment is as specified' };
  const done = isNew ? 'created' : 'updated';
  return {
    comment: `The virtual environment would be ${done}`,
    changes: isNew
      ? dict({ new: args.name })
      : dict({ packages: dict({ new: Array.isArray(pending) ? pending : '', old: '' }) }),
    apply(): Outcome {
      const changes = dict({ new: isNew ? create(args.name, args) : undefined });
      try {
        if (request) changes.set('packages', installInto(context, request));
        return { comment: `The virtual environment was ${done}`, changes };
      } catch (error) {
        if (!(error instanceof PinchError)) throw error;
        return { result: false, comment: error.message, changes };
      }
    },
  };
}

export const virtualenvModule: Module = {
  states: [
    defineState({
      name: 'virtualenv.managed',
      aliases: ['virtualenv.manage'],
      doc: 'A Python virtual environment exists, with its packages. It needs the package python3-venv.',
      params,
      sources: requirementSources,
      check: planManaged,
    }),
  ],
  functions: [
    defineFunction({
      name: 'virtualenv.create',
      doc: 'Makes a Python virtual environment.',
      params: { path: params.name, ...creationParams },
      run: (args) => dict({ retcode: 0, stdout: create(args.path, args), stderr: '' }),
    }),
  ],
};
