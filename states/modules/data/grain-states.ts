import type { Context } from '../../context.ts';
import { defineState, type Module, type Plan } from '../../declare.ts';
import { anything, defaulted, flag, required, text } from '../../params.ts';
import { withNewItems } from '../../values/merge.ts';
import { str } from '../../values/print.ts';
import { traverse } from '../../values/traverse.ts';
import { type Dict, dict, truthy, type Value } from '../../values/value.ts';
import { contains, type Edit, listAt, planReplace, planSet, type Refusal, store } from './grain-edits.ts';
import { delimiterParam as delimiter } from './lookup.ts';

const name = required(text, 'The grain, or a path into it.');
const force = defaulted(flag, false, 'Allows a list or a mapping to replace a value, or to be replaced.');
const members = required(anything, 'A value, or a list of them.');

/** `outcome` completes "The grain … was". `reported` reshapes what was stored into the changes of a real run. */
function plan(
  context: Context,
  path: string,
  edit: Edit | Refusal,
  outcome: string,
  changes: Dict,
  reported?: (stored: Dict) => Dict,
): Plan {
  if (typeof edit === 'string') return { result: false, comment: edit };
  return {
    comment: `The grain '${path}' would be ${outcome}`,
    changes,
    apply() {
      const stored = store(context, edit);
      return { comment: `The grain '${path}' was ${outcome}`, changes: reported?.(stored) ?? changes };
    },
  };
}

function replaceList({ grains }: Context, args: { name: string; delimiter: string }, list: Value[]): Edit | Refusal {
  return planReplace(grains, args.name, list, { force: false, delimiter: args.delimiter });
}

function asList(value: Value): Value[] {
  return Array.isArray(value) ? value : [value];
}

export const grainStatesModule: Module = {
  states: [
    defineState({
      name: 'grains.exists',
      doc: 'Fails unless a grain exists.',
      params: { name, delimiter },
      check(args, { grains }) {
        const result = traverse(grains, args.name, args.delimiter) !== undefined;
        return { result, comment: `The grain '${args.name}' ${result ? 'exists' : 'does not exist'}` };
      },
    }),
    defineState({
      name: 'grains.present',
      doc: 'A grain has this value.',
      params: { name, value: required(anything, 'The value.'), delimiter, force },
      check(args, context) {
        const edit = planSet(context.grains, args.name, args.value, { ...args, destructive: false });
        if (edit === undefined) return { comment: `The grain '${args.name}' has this value already` };
        const isNew = traverse(context.grains, args.name, args.delimiter) === undefined;
        const changes = dict(isNew ? { new: args.name } : { changed: new Map([[args.name, args.value]]) });
        return plan(context, args.name, edit, `set to ${str(args.value)}`, changes, (stored) => stored);
      },
    }),
    defineState({
      name: 'grains.absent',
      doc: 'A grain is `None`, or gone.',
      params: {
        name,
        destructive: defaulted(flag, false, 'Removes the grain instead of setting it to `None`.'),
        delimiter,
        force,
      },
      check(args, context) {
        const exists = traverse(context.grains, args.name, args.delimiter) !== undefined;
        const edit = exists ? planSet(context.grains, args.name, null, args) : undefined;
        if (edit === undefined) return { comment: `The grain '${args.name}' has no value` };
        return args.destructive
          ? plan(context, args.name, edit, 'removed', dict({ deleted: args.name }))
          : plan(context, args.name, edit, 'set to None', dict({ grain: args.name, value: null }));
      },
    }),
    defineState({
      name: 'grains.list_present',
      doc: 'A grain is a list that holds these values.',
      params: { name, value: members, delimiter },
      check(args, context) {
        const found = traverse(context.grains, args.name, args.delimiter);
        const list = truthy(found) ? listAt(context.grains, args.name, args.delimiter) : [];
        if (typeof list === 'string') return { result: false, comment: list };
        const longer = withNewItems(list, asList(args.value));
        if (longer.length === list.length)
          return { comment: `The grain '${args.name}' holds ${str(args.value)} already` };
        const edit = replaceList(context, args, longer);
        return plan(context, args.name, edit, `given ${str(args.value)}`, dict({ new: found ?? '' }), (stored) =>
          dict({ new: stored }),
        );
      },
    }),
    defineState({
      name: 'grains.list_absent',
      doc: 'A grain that is a list holds none of these values.',
      params: { name, value: members, delimiter },
      check(args, context) {
        const found = traverse(context.grains, args.name, args.delimiter);
        const list = truthy(found) ? listAt(context.grains, args.name, args.delimiter) : [];
        if (typeof list === 'string') return { result: false, comment: list };
        const deleted = asList(args.value).filter((value) => contains(list, value));
        if (deleted.length === 0) return { comment: `The grain '${args.name}' does not hold ${str(args.value)}` };
        const edit = replaceList(
          context,
          args,
          list.filter((item) => !contains(deleted, item)),
        );
        return plan(context, args.name, edit, `rid of ${deleted.map(str).join(', ')}`, dict({ deleted }));
      },
    }),
    defineState({
      name: 'grains.append',
      doc: 'A grain that exists as a list holds this value.',
      params: {
        name,
        value: members,
        convert: defaulted(flag, false, 'Turns a single value into a list first.'),
        delimiter,
      },
      check(args, context) {
        const found = traverse(context.grains, args.name, args.delimiter);
        if (found === undefined) return { result: false, comment: `The grain '${args.name}' does not exist` };
        const list = listAt(context.grains, args.name, args.delimiter, args.convert);
        if (typeof list === 'string') return { result: false, comment: list };
        const longer = withNewItems(list, asList(args.value));
        if (list === found && longer.length === list.length)
          return { comment: `The grain '${args.name}' holds ${str(args.value)} already` };
        return plan(
          context,
          args.name,
          replaceList(context, args, longer),
          `given ${str(args.value)}`,
          dict({ added: args.value }),
        );
      },
    }),
  ],
};
