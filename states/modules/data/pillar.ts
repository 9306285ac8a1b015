import { bindCall } from '../../call.ts';
import type { Context } from '../../context.ts';
import { defineFunction, type Module } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { anything, defaulted, flag, mapping, optional, type Rest, required, text } from '../../params.ts';
import { merge, mergeInto, withNewItems } from '../../values/merge.ts';
import { str } from '../../values/print.ts';
import { traverse } from '../../values/traverse.ts';
import { type Dict, deepCopy, isDict, truthy, typeName, type Value } from '../../values/value.ts';
import {
  asMapping,
  choicesParam,
  defaultParam,
  delimiterParam,
  filterBy,
  filterParams,
  keyParam,
  keyPath,
  pick,
} from './lookup.ts';

const environmentParams = {
  pillarenv: optional(text, 'Reads the pillar of this environment instead.'),
  saltenv: optional(text, 'Stands for `pillarenv` if `pillarenv_from_saltenv` is set.'),
};

const itemParams = {
  default: defaultParam,
  delimiter: delimiterParam,
  pillar: optional(mapping, 'Values to merge over the pillar.'),
  ...environmentParams,
};

const ITEM_ARGUMENTS = 'Keys or paths, and the keywords `default`, `delimiter`, `pillar`, `pillarenv` and `saltenv`.';

function pillarOf(context: Context, { pillarenv, saltenv }: { pillarenv?: string; saltenv?: string }): Dict {
  const environment = pillarenv ?? (truthy(context.opts.get('pillarenv_from_saltenv')) ? saltenv : undefined);
  return environment === undefined ? context.pillar : context.host.pillarFrom(environment);
}

/** The named keys, or else everything. */
function select(name: string, context: Context, { positional, keywords }: Rest): Dict {
  const { args } = bindCall({ name, params: itemParams }, [], keywords);
  const pillar = merge(pillarOf(context, args), args.pillar ?? new Map());
  return positional.length > 0 ? pick(pillar, positional, args.default, args.delimiter) : deepCopy(pillar);
}

function obfuscate(value: Value): Value {
  if (Array.isArray(value)) return value.map(obfuscate);
  if (isDict(value)) return new Map(Array.from(value, ([key, item]) => [key, obfuscate(item)]));
  return `<${value === null ? 'NoneType' : typeName(value)}>`;
}

function missing(key: Value): never {
  throw new PinchError(`pillar has no key '${str(key)}'`);
}

export const pillarModule: Module = {
  functions: [
    defineFunction({
      name: 'pillar.get',
      aliases: ['pillar.fetch'],
      doc: 'One value from pillar.',
      params: {
        key: keyParam,
        default: optional(anything, 'The result for a key that is absent; empty text unless given.'),
        merge: defaulted(flag, false, 'Merges the value over a default that is a mapping or a list too.'),
        merge_nested_lists: optional(
          flag,
          'Joins the lists inside merged mappings; `pillar_merge_lists` unless given.',
        ),
        delimiter: delimiterParam,
        ...environmentParams,
      },
      run(args, context) {
        const { default: fallback } = args;
        const found = traverse(pillarOf(context, args), args.key, args.delimiter);
        if (args.merge && isDict(fallback) && (found === undefined || isDict(found))) {
          const mergeLists = args.merge_nested_lists ?? truthy(context.opts.get('pillar_merge_lists'));
          return mergeInto(deepCopy(fallback), found ?? new Map(), mergeLists);
        }
        if (args.merge && Array.isArray(fallback) && (found === undefined || Array.isArray(found))) {
          return withNewItems(deepCopy(fallback), found ?? []);
        }
        if (found !== undefined) return found;
        if (fallback !== undefined) return fallback;
        return truthy(context.opts.get('pillar_raise_on_missing')) ? missing(args.key) : '';
      },
    }),
    defineFunction({
      name: 'pillar.items',
      aliases: ['pillar.data'],
      doc: 'The whole pillar, or the named keys.',
      params: {},
      rest: ITEM_ARGUMENTS,
      run: (_, context, rest) => select('pillar.items', context, rest),
    }),
    defineFunction({
      name: 'pillar.item',
      doc: 'The named keys with their values.',
      params: {},
      rest: ITEM_ARGUMENTS,
      run: (_, context, rest) => (rest.positional.length > 0 ? select('pillar.item', context, rest) : new Map()),
    }),
    defineFunction({
      name: 'pillar.obfuscate',
      doc: 'Like `pillar.items`, with the type of each value in its place.',
      params: {},
      rest: ITEM_ARGUMENTS,
      run: (_, context, rest) => obfuscate(select('pillar.obfuscate', context, rest)),
    }),
    defineFunction({
      name: 'pillar.ls',
      doc: 'The top-level keys.',
      params: {},
      rest: ITEM_ARGUMENTS,
      run: (_, context, rest) => [...select('pillar.ls', context, rest).keys()],
    }),
    defineFunction({
      name: 'pillar.raw',
      doc: 'The whole pillar, or the value of one top-level key.',
      params: { key: optional(text, 'The key.') },
      run: ({ key }, { pillar }) => (!key ? new Map(pillar) : pillar.has(key) ? (pillar.get(key) ?? null) : new Map()),
    }),
    defineFunction({
      name: 'pillar.keys',
      doc: 'The keys of a mapping in pillar.',
      params: { key: keyParam, delimiter: delimiterParam },
      run({ key, delimiter }, { pillar }) {
        const found = traverse(pillar, key, delimiter);
        return [...asMapping(found === undefined ? missing(key) : found, `the pillar '${str(key)}'`).keys()];
      },
    }),
    defineFunction({
      name: 'pillar.filter_by',
      doc: 'Chooses from a mapping by a pillar value.',
      params: { lookup_dict: choicesParam, pillar: required(keyPath, 'The pillar key to choose by.'), ...filterParams },
      run: (args, { pillar }) => filterBy(args.lookup_dict, traverse(pillar, args.pillar), args),
    }),
  ],
};
