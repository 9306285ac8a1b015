// What one state does to another before the run: extend, exclude, use and the `_in` requisites.
import { didYouMean } from '../suggest.ts';
import { globMatch } from '../text/glob.ts';
import { str } from '../values/print.ts';
import { type Dict, isDict, type Value } from '../values/value.ts';
import { allDeclarations, argumentsOf, type Block, type Declaration, type High, hasArgument } from './high.ts';
import { REQUISITES, REVERSE_REQUISITES } from './keywords.ts';
import { addTo, describeReference, faultOfEntry, type Reference, readReferences } from './references.ts';

type Declared = readonly [Block, Declaration];

const APPENDED = new Set<string>([...REQUISITES, 'prerequired', 'listen']);
const LINKS = new Set([...REVERSE_REQUISITES, 'prereq', 'use', 'use_in']);
const NOT_INHERITED = new Set([...LINKS, 'name', 'names', 'require', 'watch', 'onfail', 'onfail_stop', 'onchanges']);

/** Finds declarations by ID, or else by name, or else by the value of any argument. It indexes them on first need. */
class Finder {
  private index: Map<string, Declared[]> | undefined;

  constructor(private readonly high: High) {}

  find({ kind, target }: Reference): Declared[] {
    if (kind === 'sls') return this.lookUp('sls', target);
    const block = this.high.blocks.get(target);
    const declaration = kind === 'id' ? block?.declarations.values().next().value : block?.declarations.get(kind);
    if (block && declaration) return [[block, declaration]];
    const named = this.lookUp('name', target);
    if (kind === 'id') return named.slice(0, 1);
    const ofModule = ([, { module }]: Declared): boolean => module === kind;
    return (named.some(ofModule) ? named : this.lookUp('value', target)).filter(ofModule);
  }

  /** Explains why `find` did not give exactly one. */
  whyNotOne(reference: Reference): string {
    const ids = this.find(reference).map(([{ id }]) => `'${id}'`);
    if (ids.length > 1) return `it could mean ${ids.join(' or ')}; use the ID`;
    const modules = [...(this.high.blocks.get(reference.target)?.declarations.keys() ?? [])];
    if (modules.length > 0) return `that ID has no '${reference.kind}' state, only ${modules.join(', ')}`;
    return `no state of this run has that ID or name${didYouMean(reference.target, this.high.blocks.keys()) || '; is an include missing?'}`;
  }

  private lookUp(by: 'sls' | 'name' | 'value', text: string): Declared[] {
    if (!this.index) {
      this.index = new Map();
      for (const declared of allDeclarations(this.high)) {
        const keys = new Set([`sls ${declared[0].sls}`]);
        for (const [key, value] of argumentsOf(declared[1])) {
          if (typeof value === 'string') keys.add(`${key === 'name' ? 'name' : 'value'} ${value}`);
        }
        for (const key of keys) addTo(this.index, key, declared);
      }
    }
    return this.index.get(`${by} ${text}`) ?? [];
  }
}

export function applyExtensions(high: High): void {
  const finder = new Finder(high);
  for (const extension of high.extensions.splice(0)) {
    const [kind = 'id'] = extension.declarations.keys();
    const reference = { kind, target: extension.id };
    const byId = high.blocks.get(extension.id);
    const [block, rival] = byId ? [byId] : finder.find(reference).map(([found]) => found);
    if (!block || rival) {
      const reason = `SLS '${extension.sls}' cannot extend '${extension.id}': ${finder.whyNotOne(reference)}`;
      high.problems.push({ reason, location: extension.location });
    } else if (!isExcludedSls(high, extension.sls)) {
      for (const [module, addition] of extension.declarations) {
        const declaration = block.declarations.get(module);
        if (!declaration) block.declarations.set(module, addition);
        else for (const item of addition.items) extend(declaration, item);
      }
    }
  }
}

/** A function or an argument replaces the one that is there, but requisites add up. */
function extend({ items }: Declaration, item: Value): void {
  if (typeof item === 'string') {
    const at = items.findIndex((other) => typeof other === 'string');
    items[at === -1 ? items.length : at] = item;
  }
  if (!isDict(item)) return;
  for (const [key, value] of item) {
    const at = items.findLastIndex((other) => isDict(other) && other.has(key));
    const old = items[at];
    const earlier = isDict(old) && APPENDED.has(str(key)) ? old.get(key) : undefined;
    const joined = Array.isArray(earlier) && Array.isArray(value) ? [...earlier, ...value] : value;
    items[at === -1 ? items.length : at] = new Map(isDict(old) ? old : []).set(key, joined);
  }
  const names = item.has('name') ? items.findIndex((other) => isDict(other) && other.has('names')) : -1;
  if (names !== -1) items.splice(names, 1);
}

/** Turns the `_in` requisites into plain ones on their targets, and copies arguments for `use`. */
export function applyLinks(high: High): void {
  const finder = new Finder(high);
  // Applied at the end, so that every link sees the declarations as they were written.
  const additions = new Map<Declaration, Dict>();
  const addedTo = (declaration: Declaration): Dict => {
    const added = additions.get(declaration) ?? new Map();
    additions.set(declaration, added);
    return added;
  };
  const link = ([, from]: Declared, requisite: string, [{ id }, { module }]: Declared): void => {
    addTo(addedTo(from) as Map<string, Value[]>, requisite, new Map([[module, id]]));
  };
  const inherit = ([, heir]: Declared, [, model]: Declared): void => {
    for (const [key, value] of argumentsOf(model)) {
      if (!NOT_INHERITED.has(key) && !hasArgument(heir, key))
        addedTo(heir).set(key, Array.isArray(value) ? [...value] : value);
    }
  };

  for (const self of allDeclarations(high)) {
    for (const [key, value] of argumentsOf(self[1])) {
      if (!LINKS.has(key)) continue;
      for (const other of linkTargets(high, finder, self, key, value)) {
        if (key === 'use') inherit(self, other);
        else if (key === 'use_in') inherit(other, self);
        else if (key === 'prereq') link(other, 'prerequired', self);
        else if (!isExcludedSls(high, self[0].sls)) link(other, key.replace(/_in$/, ''), self);
        if (key === 'prereq_in') link(self, 'prerequired', other);
      }
    }
  }
  for (const [declaration, added] of additions) extend(declaration, added);
}

function linkTargets(
  high: High,
  finder: Finder,
  [{ id, sls }, { location }]: Declared,
  key: string,
  value: Value,
): Declared[] {
  const about = (reason: string): string => `'${key}' of ID '${id}' in SLS '${sls}': ${reason}`;
  if (!Array.isArray(value) && !isDict(value)) {
    if (value !== null) high.warnings.push({ reason: about('it has no effect, since it is not a list'), location });
    return [];
  }
  for (const entry of Array.isArray(value) ? value : [value]) {
    const fault = isDict(entry) && faultOfEntry(entry);
    if (fault) high.problems.push({ reason: about(fault), location });
  }
  return readReferences(value).flatMap((reference) => {
    const found = finder.find(reference);
    const needsOne = REVERSE_REQUISITES.includes(key) && reference.kind !== 'sls' && reference.kind !== 'id';
    // A `prereq` that finds nothing fails its own state when it runs.
    if (needsOne ? found.length !== 1 : found.length === 0 && key !== 'prereq') {
      const why = reference.kind === 'sls' ? 'this run has no states from it' : finder.whyNotOne(reference);
      const reason = about(`cannot find '${describeReference(reference)}': ${why}`);
      (needsOne ? high.problems : high.warnings).push({ reason, location });
    }
    return found;
  });
}

function isExcludedSls({ excludes }: High, sls: string): boolean {
  return excludes.some((entry) => {
    const pattern = isDict(entry) ? entry.get('sls') : entry;
    return pattern !== undefined && globMatch(str(pattern), sls);
  });
}

export function applyExcludes(high: High): void {
  for (const entry of high.excludes)
    if (isDict(entry) && entry.has('id')) high.blocks.delete(str(entry.get('id') ?? null));
  for (const { id, sls } of high.blocks.values()) if (isExcludedSls(high, sls)) high.blocks.delete(id);
}
