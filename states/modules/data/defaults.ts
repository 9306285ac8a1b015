import type { Context } from '../../context.ts';
import { defineFunction, type Module } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { loadJson } from '../../formats/json.ts';
import { loadYaml } from '../../formats/yaml.ts';
import { anything, defaulted, flag, required, text } from '../../params.ts';
import { readTemplate } from '../../render/sls.ts';
import { mergeInto } from '../../values/merge.ts';
import { type Dict, deepCopy, type Value } from '../../values/value.ts';
import { asMapping, defaultParam, lookUp } from './lookup.ts';

const switches = {
  in_place: defaulted(flag, true, 'Changes `dest` itself instead of a copy.'),
  convert_none: defaulted(flag, true, 'Takes `None` as an empty mapping.'),
};

interface Switches {
  readonly in_place: boolean;
  readonly convert_none: boolean;
}

function readable(value: Value, name: string, { convert_none }: Switches): Dict {
  return asMapping(value === null && convert_none ? new Map() : value, `'${name}'`);
}

function writable(dest: Value, args: Switches): Dict {
  if (args.in_place && dest === null) throw new PinchError("'dest' is None, so it cannot be changed in place");
  return args.in_place ? asMapping(dest, "'dest'") : deepCopy(readable(dest, 'dest', args));
}

function loadDefaults(context: Context, formula: string): Value {
  for (const [extension, load] of Object.entries({ yaml: loadYaml, json: loadJson })) {
    const source = readTemplate(context, `${formula}/defaults.${extension}`);
    if (source) return load(source.text, source.file) ?? new Map();
  }
  return null;
}

export const defaultsModule: Module = {
  functions: [
    defineFunction({
      name: 'defaults.get',
      doc: "A value from a formula's `defaults.yaml` or `defaults.json`.",
      params: { key: required(text, "The formula's folder, then a path: `nginx:server:port`."), default: defaultParam },
      run(args, context) {
        const [formula = '', ...path] = args.key.split(':');
        return lookUp(loadDefaults(context, formula), path, args.default);
      },
    }),
    defineFunction({
      name: 'defaults.merge',
      doc: 'Merges one mapping into another, at every depth.',
      params: {
        dest: required(anything, 'The weaker mapping.'),
        src: required(anything, 'The stronger mapping.'),
        merge_lists: defaulted(flag, false, 'Joins lists instead of replacing them.'),
        ...switches,
      },
      run: (args) => mergeInto(writable(args.dest, args), readable(args.src, 'src', args), args.merge_lists),
    }),
    defineFunction({
      name: 'defaults.update',
      doc: 'Merges the same defaults beneath every value of a mapping.',
      params: {
        dest: required(anything, 'A mapping of mappings.'),
        defaults: required(anything, 'The defaults.'),
        merge_lists: defaulted(flag, true, 'Joins lists instead of replacing them.'),
        ...switches,
      },
      run(args) {
        const nodes = writable(args.dest, args);
        const defaults = readable(args.defaults, 'defaults', args);
        for (const [name, node] of nodes)
          nodes.set(name, mergeInto(deepCopy(defaults), readable(node, String(name), args), args.merge_lists));
        return nodes;
      },
    }),
    defineFunction({
      name: 'defaults.deepcopy',
      doc: 'A copy that shares nothing with the original.',
      params: { source: required(anything, 'The value.') },
      run: ({ source }) => deepCopy(source),
    }),
  ],
};
