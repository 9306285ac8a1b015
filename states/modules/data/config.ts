import type { Context } from '../../context.ts';
import { defineFunction, type Module } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { anything, defaulted, flag, optional, required, text } from '../../params.ts';
import { globMatch } from '../../text/glob.ts';
import { merge } from '../../values/merge.ts';
import { str } from '../../values/print.ts';
import { traverse } from '../../values/traverse.ts';
import { type Dict, deepCopy, dict, isDict, type Key, truthy, type Value } from '../../values/value.ts';
import { defaultParam, delimiterParam, keyParam } from './lookup.ts';

const omit_opts = defaulted(flag, false, 'Leaves out the configuration.');
const omit_grains = defaulted(flag, false, 'Leaves out grains.');
const omit_pillar = defaulted(flag, false, 'Leaves out pillar.');
const omit_master = defaulted(flag, false, 'Leaves out the `master` key of pillar.');

type Omissions = Partial<Record<'omit_opts' | 'omit_grains' | 'omit_pillar' | 'omit_master' | 'omit_all', boolean>>;

const SYSTEM_FILES = { 'hosts.file': '/etc/hosts', 'aliases.file': '/etc/aliases' };

/** The path of a file of the system, which the configuration or pillar may move. */
export function systemFile({ opts, pillar }: Context, key: keyof typeof SYSTEM_FILES): string {
  return str(opts.get(key) ?? pillar.get(key) ?? SYSTEM_FILES[key]);
}

/** The strongest first. */
function layersOf({ opts, grains, pillar }: Context, omit: Omissions): Dict[] {
  const layers = [
    omit.omit_opts ? null : opts,
    omit.omit_grains ? null : grains,
    omit.omit_pillar ? null : pillar,
    omit.omit_master ? null : pillar.get('master'),
    dict(SYSTEM_FILES),
  ];
  return omit.omit_all ? [] : layers.filter(isDict);
}

function firstFound(layers: readonly Dict[], path: string | Key[], delimiter: string): Value | undefined {
  for (const layer of layers) {
    const found = traverse(layer, path, delimiter);
    if (found !== undefined) return found;
  }
  return undefined;
}

/** Merges only the top-level key that the path starts with, so that no other grain is read. */
function mergedLayer(layers: readonly Dict[], top: Key, strategy: string): Dict {
  return layers.reduceRight((merged, layer) => {
    const value = layer.get(top);
    return value === undefined ? merged : merge(merged, new Map([[top, deepCopy(value)]]), { strategy });
  }, new Map());
}

function entriesWhere(layers: readonly Dict[], isWanted: (key: string) => boolean): Dict {
  return new Map([...layers].reverse().flatMap((layer) => [...layer].filter(([key]) => isWanted(str(key)))));
}

function combine(first: Value, next: Value): Value {
  if (isDict(first) && isDict(next)) return new Map([...next, ...first]);
  return Array.isArray(first) && Array.isArray(next) ? [...first, ...next] : (first ?? next);
}

export const configModule: Module = {
  functions: [
    defineFunction({
      name: 'config.get',
      doc: 'A value from the configuration, or else from grains, or else from pillar.',
      params: {
        key: keyParam,
        default: defaultParam,
        delimiter: delimiterParam,
        merge: optional(text, '`recurse` or `overwrite`: merges what they all say instead of taking the first.'),
        omit_opts,
        omit_pillar,
        omit_master,
        omit_grains,
      },
      run(args, context) {
        const { key, delimiter } = args;
        let layers = layersOf(context, args);
        if (args.merge !== undefined) {
          const [top = null] = typeof key === 'string' ? key.split(delimiter) : key;
          const strategy = args.merge === 'overwrite' ? 'overwrite' : 'recurse';
          layers = [mergedLayer(layers, top, strategy)];
        }
        const found = firstFound(layers, key, delimiter);
        if (typeof found === 'string' && found.startsWith('sdb://')) {
          throw new PinchError(`'${str(key)}' is an sdb:// address, and sdb is not supported`);
        }
        return found === undefined ? args.default : found;
      },
    }),
    defineFunction({
      name: 'config.option',
      doc: 'Like `config.get`, for a top-level key, which may hold colons.',
      params: {
        value: required(text, 'The key.'),
        default: optional(anything, 'The result for a key that is absent; empty unless given.'),
        omit_opts,
        omit_grains,
        omit_pillar,
        omit_master,
        omit_all: defaulted(flag, false, 'Leaves out all four.'),
        wildcard: defaulted(flag, false, 'Takes the key as a glob, and returns a mapping of all that match.'),
      },
      run(args, context) {
        const layers = layersOf(context, args);
        if (args.wildcard) {
          const found = entriesWhere(layers, (key) => globMatch(args.value, key));
          return truthy(found) ? found : (args.default ?? found);
        }
        const layer = layers.find((each) => each.has(args.value));
        return layer ? (layer.get(args.value) ?? null) : (args.default ?? '');
      },
    }),
    defineFunction({
      name: 'config.merge',
      doc: 'A top-level key of the configuration and of pillar, with lists joined and mappings merged one level deep.',
      params: { value: required(text, 'The key.'), default: defaultParam, omit_opts, omit_master, omit_pillar },
      run(args, context) {
        const only = (omit: Omissions): Dict[] => layersOf(context, { ...args, omit_grains: true, ...omit });
        const layers = [...only({ omit_pillar: true }), ...only({ omit_opts: true, omit_master: true })];
        return layers.map((layer) => layer.get(args.value) ?? null).reduce(combine, null) ?? args.default;
      },
    }),
    defineFunction({
      name: 'config.dot_vals',
      doc: 'The configuration keys that start with a name and a dot.',
      params: { value: required(text, 'The name.') },
      run: ({ value }, context) =>
        entriesWhere(layersOf(context, { omit_grains: true, omit_pillar: true }), (key) => key.startsWith(`${value}.`)),
    }),
    defineFunction({
      name: 'config.items',
      doc: 'The whole configuration.',
      params: {},
      run: (_, { opts }) => new Map(opts),
    }),
  ],
};
