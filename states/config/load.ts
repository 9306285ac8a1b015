import { readdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { codeOf, describeLocation, type Location, messageOf, PinchError } from '../errors.ts';
import { lineOf, loadYaml } from '../formats/yaml.ts';
import { type ArgsOf, flag, listOf, optional, type Param, type Params, readParam, text } from '../params.ts';
import { didYouMean } from '../suggest.ts';
import { globMatch } from '../text/glob.ts';
import { decodeUtf8 } from '../text/utf8.ts';
import { merge } from '../values/merge.ts';
import { repr, str } from '../values/print.ts';
import { type Dict, isDict, type Key, typeName, type Value } from '../values/value.ts';
import type { Role } from './paths.ts';
import { isSaltKey } from './salt-keys.ts';

export interface Config<P extends Params> {
  readonly settings: ArgsOf<P>;
  /** Every key as written, users' own too, and the defaults of those that are not. */
  readonly opts: Dict;
}

const INCLUDES = ['default_include', 'include'];
const includePatterns = optional(listOf(text), 'Further config files.');

/** Reads `DIR/ROLE`, `DIR/ROLE.d/*.conf` and what they include. */
export function loadConfig<P extends Params>(
  dir: string,
  role: Role,
  settings: P,
  warn: (message: string) => void,
): Config<P> {
  const file = resolve(dir, role);
  const reader = new ConfigReader(warn);
  const opts = reader.read(file, `${role}.d/*.conf`);

  const known = Object.keys(settings);
  for (const [key, location] of reader.origins) {
    const remark = Object.hasOwn(settings, str(key)) ? undefined : remarkOnUnknown(str(key), known);
    if (remark) warn(`${describeLocation(location)}: ${remark}`);
  }

  // Every command must find the same data, whichever folder it is started in.
  const rootDir = opts.get('root_dir');
  if (typeof rootDir === 'string') opts.set('root_dir', resolve(dir, expandHome(rootDir)));

  const values: Record<string, unknown> = {};
  for (const [name, param] of Object.entries(settings)) {
    values[name] = at(reader.origins.get(name) ?? { file }, () => readSetting(opts, name, param));
  }
  opts.set('conf_file', file).set('config_dir', dirname(file));
  return { settings: values as ArgsOf<P>, opts };
}

/** A YAML file that holds a mapping. One that is missing or empty is an empty mapping. */
export function readYamlMapping(file: string): Dict {
  let bytes: Buffer;
  try {
    bytes = readFileSync(file);
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return new Map();
    throw new PinchError(`cannot be read (${messageOf(error)})`, { file });
  }
  const data = loadYaml(decodeUtf8(bytes, file), file) ?? new Map();
  if (isDict(data)) return data;
  throw new PinchError(`expected lines of the form 'key: value', found a ${typeName(data)}`, { file, line: 1 });
}

/** As in Salt, included files merge deeply with each other, and their keys replace those of the including file. */
class ConfigReader {
  /** Where each key was last set. */
  readonly origins = new Map<Key, Location>();
  private readonly reading = new Set<string>();

  constructor(private readonly warn: (message: string) => void) {}

  read(file: string, defaultInclude?: string): Dict {
    if (this.reading.has(file)) throw new PinchError('it includes itself', { file });
    this.reading.add(file);
    const own = readYamlMapping(file);
    const result: Dict = new Map();
    for (const [key, value] of own) {
      if (INCLUDES.includes(str(key))) continue;
      result.set(key, value);
      this.origins.set(key, { file, line: lineOf(own, key) });
    }
    for (const key of INCLUDES) {
      const location = { file, line: lineOf(own, key) };
      const given = own.get(key) ?? (key === 'default_include' ? defaultInclude : undefined);
      const patterns = at(location, () => readParam(key, includePatterns, given)) ?? [];
      for (const [name, value] of this.readIncluded(patterns, location, key === 'include')) result.set(name, value);
    }
    this.reading.delete(file);
    return result;
  }

  private readIncluded(patterns: readonly string[], from: Location, expected: boolean): Dict {
    let merged: Dict = new Map();
    for (const pattern of patterns) {
      const files = expandGlob(resolve(dirname(from.file), expandHome(pattern)));
      if (expected && files.length === 0) this.warn(`${describeLocation(from)}: no file matches '${pattern}'`);
      for (const file of files) merged = merge(merged, this.read(file), { mergeLists: true });
    }
    return merged;
  }
}

function expandHome(path: string): string {
  return path.startsWith('~/') ? join(homedir(), path.slice(2)) : path;
}

function expandGlob(pattern: string): string[] {
  const parent = dirname(pattern);
  const name = pattern.slice(parent.length).replace(/^\//, '');
  const folders = /[*?[]/.test(parent) ? expandGlob(parent) : [parent];
  return folders.flatMap((folder) =>
    namesIn(folder)
      .filter((each) => globMatch(name, each) && (name.startsWith('.') || !each.startsWith('.')))
      .map((each) => join(folder, each)),
  );
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder).sort();
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return [];
    throw new PinchError(`cannot be read (${messageOf(error)})`, { file: folder });
  }
}

/** Also leaves in `opts` what readers of the raw value need: the default, or a switch as a real boolean. */
function readSetting(opts: Dict, name: string, param: Param<unknown>): unknown {
  const given = opts.get(name) ?? param.fallback;
  if (given !== undefined) opts.set(name, param.kind === flag && given !== null ? readSwitch(name, given) : given);
  return readParam(name, param, opts.get(name));
}

function readSwitch(name: string, value: Value): boolean {
  if (/^(?:true|yes|on|1)$/i.test(str(value))) return true;
  if (/^(?:false|no|off|0)$/i.test(str(value))) return false;
  throw new PinchError(`'${name}' must be true or false, not ${repr(value)}`);
}

function remarkOnUnknown(key: string, known: readonly string[]): string | undefined {
  // Typing errors seldom hit the first letter, whereas users' own short keys often differ from ours just there.
  const alike = known.filter((name) => name[0] === key[0]?.toLowerCase());
  const suggestion = didYouMean(key, alike);
  if (isSaltKey(key)) return `Salt's setting '${key}' has no effect in Pinch`;
  return suggestion ? `'${key}' is not a setting${suggestion}` : undefined;
}

function at<T>(location: Location, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof PinchError && !error.location ? new PinchError(error.reason, location) : error;
  }
}
