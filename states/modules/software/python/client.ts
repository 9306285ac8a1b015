// Runs pip, and asks it what it would do: only pip knows its specifiers and requirement files.
import { basename, join } from 'node:path';
import type { Context } from '../../../context.ts';
import { PinchError } from '../../../errors.ts';
import { type ArgsOf, anything, defaulted, flag, listOf, number, optional, text } from '../../../params.ts';
import { type RunOptions, runOrFail, which } from '../../../system/command.ts';
import { inspect } from '../../../system/paths.ts';
import { str } from '../../../values/print.ts';
import { isDict } from '../../../values/value.ts';
import { readSource, treeSources } from '../../files/source.ts';
import { commaList, refused, variables } from '../kinds.ts';
import { withScratchFile } from '../scratch.ts';

export const placeParams = {
  bin_env: optional(text, 'A virtual environment, or the path of a pip or python.'),
  pip_bin: optional(text, 'An older name for `bin_env`.'),
  user: optional(text, 'The user to run pip as.'),
  cwd: optional(text, 'The folder to run pip in.'),
  env_vars: optional(variables, 'Environment variables for pip and for builds.'),
};
export type Place = Partial<ArgsOf<typeof placeParams>>;

/** Each becomes the option of the same name. */
const passedOn = {
  index_url: optional(text, 'The package index.'),
  extra_index_url: optional(commaList, 'Further indexes.'),
  find_links: optional(commaList, 'Folders or pages with packages.'),
  trusted_host: optional(commaList, 'Hosts that need no valid certificate.'),
  no_binary: optional(commaList, 'Packages to build from source.'),
  proxy: optional(text, 'A proxy server.'),
  cert: optional(text, 'A file of certificates to trust.'),
  cache_dir: optional(text, "pip's cache."),
  src: optional(text, 'Where editable projects are checked out.'),
  exists_action: optional(text, 'What to do if a checkout exists: s, i, w or b.'),
  timeout: optional(number, 'Seconds of silence after which a download fails.'),
  no_index: optional(flag, 'Looks only in `find_links`.'),
  no_deps: optional(flag, 'Leaves out dependencies.'),
  no_cache_dir: optional(flag, 'Keeps no cache.'),
  upgrade: optional(flag, 'Brings the packages to their newest versions.'),
  force_reinstall: optional(flag, 'Installs the packages even if they are there.'),
  ignore_installed: optional(flag, 'Installs over what is there.'),
};

export const optionParams = {
  requirements: optional(commaList, 'Requirement files: `salt://` URLs or local paths.'),
  ...passedOn,
  pre_releases: defaulted(flag, false, 'Accepts pre-releases.'),
  extra_args: optional(listOf(anything), 'Further options, each as a word or as `option: value`.'),
  use_wheel: optional(flag, 'Has no effect: pip prefers wheels.'),
  target: refused('target', 'use a virtual environment'),
  install_options: refused('install_options', 'pip has dropped it'),
  global_options: refused('global_options', 'pip has dropped it'),
};

export interface Request extends Place, Partial<ArgsOf<typeof optionParams>> {
  readonly pkgs?: readonly string[];
  readonly editable?: readonly string[];
}

export function requirementSources({ requirements = [] }: Pick<Request, 'requirements'>): string[] {
  return requirements.flatMap((source) => treeSources({ source }));
}

/** Nothing if that pip is not there. */
export function findPip({ bin_env, pip_bin }: Place): string[] | undefined {
  const given = bin_env ?? pip_bin;
  const isFolder = given !== undefined && inspect(given, true)?.isDirectory();
  const program = which(isFolder ? join(given, 'bin/python') : (given ?? 'pip3'));
  return program === undefined
    ? undefined
    : [program, ...(basename(program).startsWith('python') ? ['-m', 'pip'] : [])];
}

export function pip(place: Place, words: readonly string[]): string {
  const command = findPip(place);
  if (!command) {
    const given = place.bin_env ?? place.pip_bin;
    throw new PinchError(
      given ? `there is no pip at ${given}` : 'pip is not installed: it is in the package python3-pip',
    );
  }
  const options: RunOptions = { runas: place.user, cwd: place.cwd ?? '/', env: place.env_vars };
  return runOrFail([...command, '--disable-pip-version-check', '--no-input', ...words], options);
}

/** The form in which Python compares names. */
export function canonical(name: string): string {
  return name.toLowerCase().replace(/[-_.]+/g, '-');
}

/** Versions by name. */
export function installedPackages(place: Place): Map<string, string> {
  const listed: { name: string; version: string }[] = JSON.parse(pip(place, ['list', '--format=json']));
  return new Map(listed.map(({ name, version }) => [name, version]));
}

interface Report {
  readonly install: readonly {
    readonly is_direct: boolean;
    readonly metadata: { readonly name: string; readonly version: string };
  }[];
}

/** What an install would bring, each as `name==version`. A satisfied request needs no network. */
export function pendingPackages(context: Context, request: Request): string[] {
  const { install }: Report = JSON.parse(pipInstall(context, request, ['--quiet', '--dry-run', '--report', '-']));
  // pip installs a URL or a folder every time, even at the same version.
  const mayRepeat = install.some(({ is_direct }) => is_direct) && !request.force_reinstall;
  const present = mayRepeat ? installedPackages(request) : undefined;
  return install
    .filter(({ metadata }) => present?.get(metadata.name) !== metadata.version)
    .map(({ metadata }) => `${metadata.name}==${metadata.version}`);
}

export function pipInstall(context: Context, request: Request, more: readonly string[] = []): string {
  const { pkgs = [], editable = [], requirements = [] } = request;
  const words = ['install', ...more, ...optionsOf(request), ...editable.flatMap((project) => ['--editable', project])];
  const withFiles = ([source, ...others]: readonly string[], files: readonly string[]): string => {
    if (source === undefined) return pip(request, [...words, ...files.flatMap((file) => ['-r', file]), '--', ...pkgs]);
    if (!source.startsWith('salt://')) return withFiles(others, [...files, source]);
    const file = { name: 'requirements.txt', content: readSource(context, { source }), owner: request.user };
    return withScratchFile(file, (path) => withFiles(others, [...files, path]));
  };
  return withFiles(requirements, []);
}

function optionsOf(request: Request): string[] {
  const named = (Object.keys(passedOn) as (keyof typeof passedOn)[]).flatMap((key) => {
    const option = `--${key.replaceAll('_', '-')}`;
    return [request[key] ?? false]
      .flat()
      .flatMap((value) => (value === false ? [] : value === true ? option : `${option}=${value}`));
  });
  const extra = (request.extra_args ?? []).flatMap((item) => (isDict(item) ? [...item].flat().map(str) : str(item)));
  return [...named, ...(request.pre_releases ? ['--pre'] : []), ...extra];
}
