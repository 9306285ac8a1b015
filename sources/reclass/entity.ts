// One file of the inventory: a class or a node.
import { type Location, PinchError } from '../../states/errors.ts';
import { lineOf, loadYaml } from '../../states/formats/yaml.ts';
import { str } from '../../states/values/print.ts';
import { type Dict, isDict, type Value } from '../../states/values/value.ts';
import { type Branch, readParameters } from './parameters.ts';

export interface ClassUse {
  /** Absolute, but possibly with references. */
  readonly name: string;
  readonly location: Location;
}

export interface Entity {
  readonly file: string;
  readonly classes: readonly ClassUse[];
  readonly applications: readonly string[];
  /** The applications written with `~`. */
  readonly removed: readonly string[];
  readonly parameters: Branch;
  readonly exports: Branch;
  readonly environment?: string;
  /** The parameters as they stand in the file. */
  readonly written: Dict;
}

export function readEntity(name: string, text: string, file: string): Entity {
  const data = loadYaml(text, file, { pyyaml: true }) ?? new Map();
  if (!isDict(data)) throw new PinchError("a class or node must be a mapping, with keys such as 'classes'", { file });
  return entityOf(name, data, file);
}

export function entityOf(name: string, data: Dict, file: string): Entity {
  function names(key: string): ClassUse[] {
    const list: Value = data.get(key) ?? [];
    if (!Array.isArray(list)) throw new PinchError(`'${key}' must be a list`, { file, line: lineOf(data, key) });
    return list.map((item, index) => {
      const location = { file, line: lineOf(list, index) };
      if (typeof item !== 'string' || item === '') throw new PinchError(`'${key}' must list names`, location);
      return { name: item, location };
    });
  }
  function section(key: string): Dict {
    const mapping = data.get(key) ?? new Map();
    if (!isDict(mapping)) throw new PinchError(`'${key}' must be a mapping`, { file, line: lineOf(data, key) });
    return mapping;
  }

  const applications = new Set<string>();
  const removed: string[] = [];
  for (const { name: application } of names('applications')) {
    if (application.startsWith('~')) {
      applications.delete(application.slice(1));
      removed.push(application.slice(1));
    } else applications.add(application);
  }
  const classes = names('classes').map(({ name: used, location }) => {
    if (/[ /]/.test(used)) throw new PinchError(`the class name '${used}' holds a space or a slash`, location);
    return { name: absoluteName(used, name), location };
  });
  const environment = data.get('environment') ?? null;
  const written = section('parameters');
  return {
    file,
    classes,
    applications: [...applications],
    removed,
    parameters: readParameters(written, file),
    exports: readParameters(section('exports'), file),
    environment: environment === null ? undefined : str(environment),
    written,
  };
}

/** The parameters that every node has. Its name stays text, whatever it holds. */
export function automaticEntity(node: string, environment: string): Entity {
  const name: Dict = new Map().set('full', node).set('short', node.split('.', 1)[0]);
  const written: Dict = new Map().set('_reclass_', new Map().set('name', name).set('environment', environment));
  const file = 'automatic_parameters';
  return { file, classes: [], applications: [], removed: [], parameters: written, exports: new Map(), written };
}

/** Each leading dot goes up one level from the name of the class that says it. */
function absoluteName(used: string, user: string): string {
  const dots = used.search(/[^.]|$/);
  return dots === 0 ? used : [...user.split('.').slice(0, -dots), used.slice(dots)].join('.');
}

/** Where a key is given, and as what. */
export interface Origin {
  readonly source: string;
  readonly line?: number;
  readonly value: Value;
  readonly constant?: boolean;
}

/** What the entities say about a key. A reference above the key counts, since it may bring the key in. */
export function originsIn(entities: readonly Entity[], keys: readonly string[]): Origin[] {
  function search(source: string, mapping: Dict, [first, ...rest]: readonly string[]): Origin[] {
    return [...mapping].flatMap(([key, value]) => {
      if (str(key).replace(/^[~=]/, '') !== first) return [];
      if (rest.length > 0 && isDict(value)) return search(source, value, rest);
      const counts = rest.length === 0 || Array.isArray(value) || (typeof value === 'string' && /^\$[{[]/.test(value));
      return counts ? [{ source, line: lineOf(mapping, key), value, constant: str(key).startsWith('=') }] : [];
    });
  }
  return entities.flatMap(({ file, written }) => search(file, written, keys));
}
