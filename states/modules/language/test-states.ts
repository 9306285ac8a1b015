// States that change nothing, for trying out requisites and for stopping a run with a message.
import { defineState, type Outcome, type Plan, type StateContext, type StateDeclaration } from '../../declare.ts';
import { anything, defaulted, flag, type Kind, listOf, optional, required, text } from '../../params.ts';
import { str } from '../../values/print.ts';
import { traverse } from '../../values/traverse.ts';
import { type Dict, dict, isDict, isInt, truthy, type Value } from '../../values/value.ts';

const name = required(text, 'Any name.');

const switchOrRandom: Kind<boolean> = {
  name: 'True, False or Random',
  read(value) {
    if (typeof value === 'boolean') return value;
    return str(value).toLowerCase() === 'random' ? Math.random() < 0.5 : undefined;
  },
};

function pretend(result: boolean, changed: boolean, comment: string, warnings?: readonly string[]): Plan {
  if (!changed) return { result, comment, warnings };
  const changes = dict({ testing: dict({ old: 'Unchanged', new: 'Something pretended to change' }) });
  return { comment, changes, apply: () => ({ result, comment, changes, warnings }) };
}

/** The runner lists the states that caused the reaction under `__changed__`. */
function onWatch(_args: unknown, { low }: StateContext): Outcome {
  const given = low.get('changes');
  const listed: Dict = dict({ 'Requisites with changes': low.get('__changed__') ?? [] });
  return {
    result: truthy(low.get('result') ?? true),
    comment: str(low.get('comment') ?? 'A watched state changed'),
    changes: isDict(given) ? given : given === false ? undefined : listed,
  };
}

function fixed(fun: string, doc: string, result: boolean, changed: boolean): StateDeclaration {
  return defineState({
    name: `test.${fun}`,
    doc,
    params: { name, comment: defaulted(anything, result ? 'Success!' : 'Failure!', "The result's comment.") },
    check: ({ comment }) =>
      pretend(result, changed, Array.isArray(comment) ? comment.map(str).join('\n') : str(comment)),
    onWatch,
  });
}

const PILLAR_KINDS = {
  present: ['anything', () => true],
  boolean: ['true or false', (value) => typeof value === 'boolean'],
  integer: ['a whole number', (value) => isInt(value) || typeof value === 'boolean'],
  string: ['text', (value) => typeof value === 'string'],
  listing: ['a list', Array.isArray],
  dictionary: ['a mapping', isDict],
} satisfies Record<string, [string, (value: Value) => boolean]>;

type PillarKind = keyof typeof PILLAR_KINDS;

const pillarKeys = (kind: PillarKind): ReturnType<typeof defaulted<string[]>> =>
  defaulted(listOf(text), [], `Keys that must hold ${PILLAR_KINDS[kind][0]}.`);

export const testStates: readonly StateDeclaration[] = [
  { ...fixed('nop', 'Does nothing. Other states can `use` its arguments.', true, false), extra: 'They are ignored.' },
  fixed('succeed_without_changes', 'Succeeds.', true, false),
  fixed('succeed_with_changes', 'Succeeds, and reports a change.', true, true),
  fixed('fail_without_changes', 'Fails.', false, false),
  fixed('fail_with_changes', 'Fails, and reports a change.', false, true),
  defineState({
    name: 'test.configurable_test_state',
    doc: 'Ends as its arguments say.',
    params: {
      name,
      changes: defaulted(switchOrRandom, true, 'Whether it reports a change.'),
      result: defaulted(switchOrRandom, true, 'Whether it succeeds. A dry run never fails.'),
      comment: defaulted(text, '', "The result's comment."),
      warnings: optional(listOf(text), "The result's warnings."),
    },
    check: (args, { test }) => pretend(args.result || test, args.changes, args.comment, args.warnings),
    onWatch,
  }),
  defineState({
    name: 'test.show_notification',
    doc: 'Shows a text as its comment.',
    params: { name, text: required(anything, 'The text.') },
    check: (args) => ({ comment: Array.isArray(args.text) ? args.text.map(str).join('\n') : str(args.text) }),
    onWatch,
  }),
  defineState({
    name: 'test.check_pillar',
    doc: 'Fails unless pillar keys are there and hold the right kind of value.',
    params: {
      name,
      present: pillarKeys('present'),
      boolean: pillarKeys('boolean'),
      integer: pillarKeys('integer'),
      string: pillarKeys('string'),
      listing: pillarKeys('listing'),
      dictionary: pillarKeys('dictionary'),
      verbose: defaulted(flag, false, 'Lists the keys that passed too.'),
    },
    check(args, { pillar }) {
      const lines: string[] = [];
      let result = true;
      for (const [kind, [wanted, fits]] of Object.entries(PILLAR_KINDS)) {
        for (const key of args[kind as PillarKind]) {
          const value = traverse(pillar, key) ?? null;
          const fault = value === null ? 'is missing' : fits(value) ? undefined : `is not ${wanted}`;
          if (fault || args.verbose) lines.push(`The pillar key '${key}' ${fault ?? 'is fine'}`);
          result &&= fault === undefined;
        }
      }
      return { result, comment: lines.join('\n') };
    },
    onWatch,
  }),
];
