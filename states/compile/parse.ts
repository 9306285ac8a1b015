// Reads one rendered SLS file, in every spelling of a declaration.
import type { Location } from '../errors.ts';
import type { Locate } from '../render/origin.ts';
import { repr, str } from '../values/print.ts';
import { type Dict, isDict, type Key, truthy, typeName, type Value } from '../values/value.ts';
import type { Block, Declaration, High } from './high.ts';

export interface Origin {
  readonly sls: string;
  readonly saltenv: string;
  readonly file: string;
  readonly locate: Locate;
}

export interface Include {
  readonly saltenv: string;
  /** Possibly relative, or a glob. */
  readonly name: string;
  readonly location: Location;
}

/** Adds the file's states, extensions and exclusions to `high`. */
export function parseSls(high: High, data: Value, origin: Origin): { blocks: Block[]; includes: Include[] } {
  const { file, sls, locate } = origin;
  const parsed: ReturnType<typeof parseSls> = { blocks: [], includes: [] };
  if (!truthy(data)) return parsed;
  if (!isDict(data)) {
    const reason = `SLS '${sls}' must map IDs to states, but it is a ${typeName(data)}`;
    high.problems.push({ reason, location: { file } });
    return parsed;
  }
  for (const [key, body] of data) {
    const location = locate(data, key);
    const mustBe = (kind: string): void => {
      high.problems.push({ reason: `'${key}' in SLS '${sls}' must be ${kind}, not ${typeName(body)}`, location });
    };
    if (key === 'include') {
      if (Array.isArray(body)) parsed.includes = readIncludes(body, origin);
      else mustBe('a list');
    } else if (key === 'exclude') {
      if (Array.isArray(body)) high.excludes.push(...body);
      else mustBe('a list');
    } else if (key === 'extend') {
      if (!isDict(body)) mustBe('a mapping of IDs');
      else for (const id of body.keys()) high.extensions.push(readBlock(high, body, id, origin));
    } else if (!str(key).startsWith('__')) {
      parsed.blocks.push(readBlock(high, data, key, origin));
    }
  }
  for (const block of parsed.blocks) addBlock(high, block);
  return parsed;
}

function readIncludes(items: Value[], { saltenv, locate }: Origin): Include[] {
  return items.flatMap((item, index) => {
    const location = locate(items, index);
    if (!isDict(item)) return [{ saltenv, name: str(item), location }];
    return Array.from(item, ([other, name]) => ({ saltenv: str(other), name: str(name), location }));
  });
}

function addBlock({ blocks, problems }: High, block: Block): void {
  const other = blocks.get(block.id);
  if (!other) {
    blocks.set(block.id, block);
    return;
  }
  const places = [other, block].map(({ saltenv, sls }) => `'${saltenv}:${sls}'`).join(' and ');
  const reason = `the ID '${block.id}' is declared in both ${places}; each ID may occur once in a run`;
  problems.push({ reason, location: block.location });
}

function readBlock(high: High, parent: Dict, key: Key, { sls, saltenv, locate }: Origin): Block {
  const location = locate(parent, key);
  const block: Block = { id: str(key), sls, saltenv, location, declarations: new Map() };
  const body = parent.get(key) ?? null;
  const complain = (reason: string, at: Location = location): void => {
    high.problems.push({ reason: `ID '${block.id}' in SLS '${sls}' ${reason}`, location: at });
  };
  if (typeof key !== 'string') complain(`is a ${typeName(key)}; put it in quotes`);

  if (typeof body === 'string' && body.includes('.')) {
    const declaration = declare(body, [], location);
    block.declarations.set(declaration.module, declaration);
  } else if (!isDict(body)) {
    const shown = Array.isArray(body) ? 'a list' : repr(body);
    complain(`must hold a state such as 'file.managed', not ${shown}`);
  } else {
    // Salt numbers the `pkg: [installed]` spelling ahead of `pkg.installed` under the same ID.
    const entries = [...body].sort(([a], [b]) => Number(str(a).includes('.')) - Number(str(b).includes('.')));
    for (const [nameKey, items] of entries) {
      const name = str(nameKey);
      if (name.startsWith('__')) continue;
      const at = locate(body, nameKey);
      const declaration = declare(name, Array.isArray(items) ? items : [], at);
      const { module } = declaration;
      if (items === null) complain(`has no arguments after '${name}:'; leave out the colon, or write []`, at);
      else if (!Array.isArray(items)) complain(`needs a list after '${name}:', with a dash before each argument`, at);
      else if (block.declarations.has(module)) complain(`has two '${module}' states; give each its own ID`, at);
      else block.declarations.set(module, declaration);
    }
  }
  return block;
}

/** The list is copied, since a YAML anchor may share it between states. */
function declare(name: string, items: readonly Value[], location: Location): Declaration {
  const [module = '', fun] = name.split('.');
  return { module, items: fun === undefined ? [...items] : [...items, fun], location };
}
