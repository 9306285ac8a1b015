import { defineFunction, type FunctionDeclaration, type Module } from '../../declare.ts';
import { matchesThisDevice } from '../../match/this-device.ts';
import {
  anything,
  defaulted,
  flag,
  type Kind,
  listOf,
  mapping,
  optional,
  type Params,
  required,
  text,
} from '../../params.ts';
import { str } from '../../values/print.ts';
import type { Dict, Key } from '../../values/value.ts';
import { delimiterParam, mergeOver } from './lookup.ts';

const target: Kind<string | string[]> = {
  name: 'a target',
  read: (value) => (Array.isArray(value) ? listOf(text).read(value) : text.read(value)),
};

const tgt = required(target, 'The target.');
const minion_id = optional(text, "An ID to test instead of this device's.");
const tgt_type = defaulted(text, 'compound', 'The kind of the targets.');

function matchFunction(type: string, what: string, extra: Params): FunctionDeclaration {
  return defineFunction({
    name: `match.${type}`,
    doc: `Whether this device matches ${what}.`,
    params: { tgt, ...extra },
    run: (args: { tgt: string | string[]; minion_id?: string; delimiter?: string }, context) =>
      matchesThisDevice(context, args.tgt, type, { id: args.minion_id, delimiter: args.delimiter }),
  });
}

export const matchModule: Module = {
  functions: [
    matchFunction('glob', 'a glob of IDs', { minion_id }),
    matchFunction('pcre', 'a regular expression of IDs', { minion_id }),
    matchFunction('list', 'a list of IDs', { minion_id }),
    matchFunction('compound', 'a compound target', { minion_id }),
    matchFunction('grain', '`grain:glob`', { delimiter: delimiterParam }),
    matchFunction('grain_pcre', '`grain:regex`', { delimiter: delimiterParam }),
    matchFunction('pillar', '`key:glob` in pillar', { delimiter: delimiterParam }),
    matchFunction('pillar_pcre', '`key:regex` in pillar', { delimiter: delimiterParam }),
    matchFunction('ipcidr', 'an address or a network', {}),
    defineFunction({
      name: 'match.filter_by',
      doc: 'The value of the first target that matches this device.',
      params: {
        lookup: required(mapping, 'Values by target.'),
        tgt_type,
        minion_id,
        merge: optional(anything, 'A mapping to merge over the value of a target that matches.'),
        merge_lists: defaulted(flag, false, 'Joins lists in that merge.'),
        default: defaulted(anything, 'default', 'The key of the value to take when no target matches.'),
      },
      run(args, context) {
        for (const [key, value] of args.lookup) {
          if (matchesThisDevice(context, str(key), args.tgt_type, { id: args.minion_id }))
            return mergeOver(value, args.merge, args.merge_lists);
        }
        return args.lookup.get(args.default as Key) ?? null;
      },
    }),
    defineFunction({
      name: 'match.search_by',
      doc: 'The keys that list a target that matches this device, or `None`.',
      params: { lookup: required(mapping, 'Lists of targets by key.'), tgt_type, minion_id },
      run(args, context) {
        const found = [...args.lookup].flatMap(([key, targets]) =>
          (Array.isArray(targets) ? targets : [targets])
            .filter((each) => matchesThisDevice(context, str(each), args.tgt_type, { id: args.minion_id }))
            .map(() => key),
        );
        return found.length > 0 ? found : null;
      },
    }),
    defineFunction({
      name: 'mine.get',
      doc: 'What the matching devices last reported for a mine function, by ID.',
      params: {
        tgt,
        fun: required(target, 'The mine function. With several, the result is by function and then by ID.'),
        tgt_type: defaulted(text, 'glob', 'The kind of the target.'),
        exclude_minion: defaulted(flag, false, 'Leaves out this device.'),
        expr_form: optional(text, 'The older name of `tgt_type`.'),
      },
      run(args, { host, opts }) {
        const type = args.expr_form ?? args.tgt_type;
        const written = typeof args.tgt === 'string' ? args.tgt : args.tgt.join(type === 'list' ? ',' : ' ');
        const read = (name: string): Dict =>
          new Map([...host.mine(written, type, name)].filter(([id]) => !args.exclude_minion || id !== opts.get('id')));
        if (typeof args.fun === 'string' && !args.fun.includes(',')) return read(args.fun);
        const names = typeof args.fun === 'string' ? args.fun.split(',') : args.fun;
        return new Map(names.map((name) => [name, read(name)] as const).filter(([, found]) => found.size > 0));
      },
    }),
  ],
};
