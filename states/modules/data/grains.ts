// Only the functions that mean every grain walk `context.grains`: the master watches which ones pillar reads.
import { bindCall } from '../../call.ts';
import type { Context } from '../../context.ts';
import { defineFunction, type Module } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { anything, defaulted, flag, integer, mapping, required, text } from '../../params.ts';
import { compare, equals } from '../../values/compare.ts';
import { str } from '../../values/print.ts';
import { traverse } from '../../values/traverse.ts';
import { type Dict, dict, type Value } from '../../values/value.ts';
import { contains, type Edit, listAt, planReplace, planSet, type Refusal, store } from './grain-edits.ts';
import {
  choicesParam,
  defaultParam,
  delimiterParam,
  filterBy,
  filterParams,
  keyParam,
  keyPath,
  lookUp,
  pick,
} from './lookup.ts';
import { randomText } from './random.ts';

const key = required(text, 'The grain, or a path into it.');
const val = required(anything, 'The value.');
const force = defaulted(flag, false, 'Allows a list or a mapping to replace a value, or to be replaced.');
const destructive = defaulted(flag, false, 'Makes a value of `None` remove the grain.');
const sanitize = defaulted(flag, false, 'Hides names and most of the serial number.');
const refresh_pillar = defaulted(flag, true, 'Has no effect: the master compiles pillar when grains change.');

const STAND_INS: Readonly<Record<string, string>> = {
  domain: 'DOMAINNAME',
  fqdn: 'MINION.DOMAINNAME',
  id: 'MINION.DOMAINNAME',
  host: 'MINION',
  localhost: 'MINION',
  nodename: 'MINION',
};

function sanitized(grains: Dict): Dict {
  for (const [name, standIn] of Object.entries(STAND_INS)) if (grains.has(name)) grains.set(name, standIn);
  const serial = grains.get('serialnumber');
  if (typeof serial === 'string')
    grains.set('serialnumber', serial.slice(0, serial.length * 0.75).padEnd(serial.length, 'X'));
  return grains;
}

function setAll(context: Context, values: Dict, removesNone: boolean): Dict {
  for (const [name, value] of values)
    store(context, { grain: str(name), value: value === null && removesNone ? undefined : value });
  return values;
}

function setList(context: Context, path: string, delimiter: string, list: Value[]): Value {
  const edit = planReplace(context.grains, path, list, { force: false, delimiter });
  return typeof edit === 'string' ? edit : store(context, edit);
}

function report(context: Context, edit: Edit | Refusal | undefined): Dict {
  if (typeof edit === 'object') return dict({ comment: '', changes: store(context, edit), result: true });
  return dict({ comment: edit ?? 'Nothing needs to change', changes: new Map(), result: edit === undefined });
}

export const grainsModule: Module = {
  functions: [
    defineFunction({
      name: 'grains.get',
      aliases: ['grains.fetch'],
      doc: 'One grain.',
      params: {
        key: keyParam,
        default: defaultParam,
        delimiter: delimiterParam,
        ordered: defaulted(flag, true, 'Has no effect: mappings always keep their order.'),
      },
      run: (args, { grains }) => lookUp(grains, args.key, args.default, args.delimiter),
    }),
    defineFunction({
      name: 'grains.has_value',
      doc: 'Whether a grain exists.',
      params: { key: keyParam },
      run: (args, { grains }) => traverse(grains, args.key) !== undefined,
    }),
    defineFunction({
      name: 'grains.equals',
      doc: 'Whether a grain prints as this value does.',
      params: { key: keyParam, value: val },
      run: (args, { grains }) => str(lookUp(grains, args.key, '')) === str(args.value),
    }),
    defineFunction({
      name: 'grains.items',
      doc: 'Every grain.',
      params: { sanitize },
      run: (args, { grains }) => (args.sanitize ? sanitized(new Map(grains)) : new Map(grains)),
    }),
    defineFunction({
      name: 'grains.item',
      doc: 'The named grains with their values.',
      params: {},
      rest: 'Names or paths, and the keywords `default`, `delimiter` and `sanitize`.',
      run(_, { grains }, { positional, keywords }) {
        const params = { default: defaultParam, delimiter: delimiterParam, sanitize };
        const { args } = bindCall({ name: 'grains.item', params }, [], keywords);
        const picked = pick(grains, positional, args.default, args.delimiter);
        return args.sanitize ? sanitized(picked) : picked;
      },
    }),
    defineFunction({
      name: 'grains.ls',
      doc: 'The names of all grains, sorted.',
      params: {},
      run: (_, { grains }) => Array.from(grains.keys(), str).sort(compare),
    }),
    defineFunction({
      name: 'grains.filter_by',
      doc: 'Chooses from a mapping by a grain.',
      params: {
        lookup_dict: choicesParam,
        grain: defaulted(keyPath, 'os_family', 'The grain to choose by.'),
        ...filterParams,
      },
      run: (args, { grains }) => filterBy(args.lookup_dict, traverse(grains, args.grain), args),
    }),
    defineFunction({
      name: 'grains.setval',
      doc: 'Stores a top-level grain.',
      params: { key: required(text, 'The grain.'), val, destructive, refresh_pillar },
      run: (args, context) => setAll(context, new Map([[args.key, args.val]]), args.destructive),
    }),
    defineFunction({
      name: 'grains.setvals',
      doc: 'Stores several top-level grains.',
      params: { grains: required(mapping, 'The values by name.'), destructive, refresh_pillar },
      run: (args, context) => setAll(context, args.grains, args.destructive),
    }),
    defineFunction({
      name: 'grains.set',
      doc: 'Stores a grain, which may be nested.',
      params: { key, val: defaulted(anything, '', 'The value.'), force, destructive, delimiter: delimiterParam },
      run: (args, context) => report(context, planSet(context.grains, args.key, args.val, args)),
    }),
    defineFunction({
      name: 'grains.delval',
      doc: 'Sets a grain to `None`.',
      params: { key, destructive, force },
      run: (args, context) => report(context, planSet(context.grains, args.key, null, { ...args, delimiter: ':' })),
    }),
    defineFunction({
      name: 'grains.delkey',
      doc: 'Removes a grain.',
      params: { key, force },
      run: (args, context) =>
        report(context, planSet(context.grains, args.key, null, { ...args, destructive: true, delimiter: ':' })),
    }),
    defineFunction({
      name: 'grains.append',
      doc: 'Adds a value, or each of a list, to a grain that is a list.',
      params: {
        key,
        val,
        convert: defaulted(flag, false, 'Turns a single value into a list first.'),
        delimiter: delimiterParam,
      },
      run(args, context) {
        const list = listAt(context.grains, args.key, args.delimiter, args.convert);
        if (typeof list === 'string') return list;
        if (contains(list, args.val)) return `The grain '${args.key}' already holds ${str(args.val)}`;
        return setList(context, args.key, args.delimiter, list.concat(args.val));
      },
    }),
    defineFunction({
      name: 'grains.remove',
      doc: 'Takes a value out of a grain that is a list.',
      params: { key, val, delimiter: delimiterParam },
      run(args, context) {
        const list = listAt(context.grains, args.key, args.delimiter);
        if (typeof list === 'string') return list;
        const place = list.findIndex((item) => equals(item, args.val));
        if (place < 0) return `The grain '${args.key}' does not hold ${str(args.val)}`;
        return setList(
          context,
          args.key,
          args.delimiter,
          list.filter((_, index) => index !== place),
        );
      },
    }),
    defineFunction({
      name: 'grains.get_or_set_hash',
      doc: 'A grain that is set to random text on first use. Grains are readable on the broker, so this is no place for a password.',
      params: {
        name: key,
        length: defaulted(integer, 8, 'How many characters.'),
        chars: defaulted(text, 'abcdefghijklmnopqrstuvwxyz0123456789!@#$%^&*(-_=+)', 'The characters to draw from.'),
      },
      run({ name, length, chars }, context) {
        const known = lookUp(context.grains, name, null);
        if (known !== null) return known;
        const value = randomText(length, chars);
        const edit = planReplace(context.grains, name, value, { force: false, delimiter: ':' });
        if (typeof edit === 'string') throw new PinchError(edit);
        store(context, edit);
        return value;
      },
    }),
  ],
};
