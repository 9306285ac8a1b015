import type { Context } from '../../../context.ts';
import { defineFunction, defineState, type Module, type Outcome, type Plan } from '../../../declare.ts';
import { InputUnavailable, PinchError } from '../../../errors.ts';
import { type Kind, listOf, optional, required, text } from '../../../params.ts';
import { type Dict, dict } from '../../../values/value.ts';
import { commaList, refused } from '../kinds.ts';
import {
  canonical,
  findPip,
  installedPackages,
  optionParams,
  type Place,
  pendingPackages,
  pip,
  pipInstall,
  placeParams,
  type Request,
  requirementSources,
} from './client.ts';

/** The comma in `a>=1,<2` or `a[x,y]` is part of the specifier. */
const specifiers: Kind<string[]> = {
  name: commaList.name,
  read: (value) => (typeof value === 'string' ? value.split(/,(?=\s*\w)(?![^[]*\])/) : listOf(text).read(value)),
};

const editable = optional(commaList, 'Projects to install in editable mode.');

/** In a dry run, an earlier state may be about to provide pip, the environment or a file, so pip's failure is no fault. */
export function predict(context: Context, request: Request): string[] | PinchError {
  try {
    return pendingPackages(context, request);
  } catch (error) {
    if (context.test && error instanceof PinchError && !(error instanceof InputUnavailable)) return error;
    throw error;
  }
}

function planInstalled(request: Request, context: Context): Plan {
  const predicted = predict(context, request);
  const pending = Array.isArray(predicted) ? predicted : [];
  if (pending === predicted && pending.length === 0) return { comment: 'All specified packages are already installed' };
  const changes: Dict = request.requirements
    ? dict({ requirements: true })
    : new Map(pending.map((each) => [each, 'Installed']));
  return {
    comment: Array.isArray(predicted)
      ? `These packages would be installed: ${pending.join(', ')}`
      : `The packages would be installed, if this run first mends this: ${predicted.message}`,
    changes,
    apply(): Outcome {
      pipInstall(context, request);
      return { comment: `These packages were installed: ${pending.join(', ')}` };
    },
  };
}

function nameIn(specifier: string): string {
  return canonical(/^[\w.-]*/.exec(specifier.trim())?.[0] ?? '');
}

function uninstall(place: Place, names: readonly string[]): string {
  return pip(place, ['uninstall', '--yes', '--', ...names]);
}

function succeeded(stdout: string): Dict {
  return dict({ retcode: 0, stdout: stdout.trimEnd(), stderr: '' });
}

export const pipModule: Module = {
  states: [
    defineState({
      name: 'pip.installed',
      doc: 'Python packages are installed. Debian protects its own Python, so `bin_env` usually names a virtual environment.',
      params: {
        name: required(
          text,
          'A package, a specifier such as `flask>=2`, or a URL. Only a label beside `requirements` or `editable`.',
        ),
        pkgs: optional(listOf(text), 'Several in place of `name`.'),
        editable,
        ...placeParams,
        ...optionParams,
      },
      sources: requirementSources,
      check(args, context): Plan {
        if (args.pkgs?.length === 0) return { comment: 'No packages were named' };
        const named = args.requirements || args.editable ? [] : [args.name];
        return planInstalled({ ...args, pkgs: args.pkgs ?? named }, context);
      },
    }),
    defineState({
      name: 'pip.removed',
      doc: 'A Python package is not installed.',
      params: {
        name: required(text, 'The package.'),
        requirements: refused('requirements', 'name the packages'),
        ...placeParams,
      },
      check(args): Plan {
        const installed = findPip(args) ? [...installedPackages(args).keys()] : [];
        const found = installed.find((each) => canonical(each) === nameIn(args.name));
        if (found === undefined) return { comment: `${args.name} is not installed` };
        return {
          comment: `${args.name} would be removed`,
          changes: new Map([[args.name, 'Removed']]),
          apply(): Outcome {
            const said = uninstall(args, [found]);
            // pip ends well even where it declines, as it does for a package that apt installed.
            if (!said.includes('Successfully uninstalled'))
              throw new PinchError(`pip did not remove it: ${said.trim()}`);
            return { comment: `${args.name} was removed` };
          },
        };
      },
    }),
  ],
  functions: [
    defineFunction({
      name: 'pip.install',
      doc: 'Installs Python packages.',
      params: { pkgs: optional(specifiers, 'The packages.'), ...optionParams, editable, ...placeParams },
      run: (args, context) => succeeded(pipInstall(context, args)),
    }),
    defineFunction({
      name: 'pip.uninstall',
      doc: 'Removes Python packages.',
      params: { pkgs: required(commaList, 'The packages.'), ...placeParams },
      run: (args) => succeeded(uninstall(args, args.pkgs)),
    }),
    defineFunction({
      name: 'pip.list',
      doc: 'The installed Python packages and their versions.',
      params: { prefix: optional(text, 'Only names that start with this.'), ...placeParams },
      run: (args) =>
        new Map(
          [...installedPackages(args)].filter(([name]) => canonical(name).startsWith(canonical(args.prefix ?? ''))),
        ),
    }),
    defineFunction({
      name: 'pip.freeze',
      doc: 'The installed Python packages as lines for a requirement file.',
      params: placeParams,
      run: (args) => pip(args, ['freeze', '--all']).split('\n').filter(Boolean),
    }),
    defineFunction({
      name: 'pip.version',
      doc: "pip's version.",
      params: placeParams,
      run: (args) => pip(args, ['--version']).split(' ')[1] ?? '',
    }),
  ],
};
