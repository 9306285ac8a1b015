// Help, from the declarations.
import type { Context, RegistryTable } from '../../context.ts';
import { defineFunction, type FunctionDeclaration } from '../../declare.ts';
import { type Declared, describeForTerminal } from '../../describe.ts';
import type { Rest } from '../../params.ts';
import { globMatch, isGlob } from '../../text/glob.ts';
import { str } from '../../values/print.ts';
import { type Dict, dict, type Value } from '../../values/value.ts';

type Selected = readonly (readonly [string, Declared])[];

/** A pattern is a module, a whole name or a glob. Without one, everything is selected. */
function select({ registry }: Context, kind: RegistryTable, { positional }: Rest): Selected {
  const patterns = positional.map(str);
  const matches = (name: string, pattern: string): boolean =>
    isGlob(pattern) ? globMatch(pattern, name) : name === pattern || name.startsWith(pattern.replace(/\.?$/, '.'));
  return [...registry[kind]]
    .filter(([name]) => patterns.length === 0 || patterns.some((pattern) => matches(name, pattern)))
    .sort(([a], [b]) => (a < b ? -1 : 1));
}

function argspec({ params, ...declared }: Declared): Dict {
  const defaults = Object.values(params).flatMap(({ required, fallback = null }) => (required ? [] : [fallback]));
  const takesMore = 'rest' in declared ? declared.rest !== undefined : 'check' in declared;
  return dict({
    args: Object.keys(params),
    defaults: defaults.length > 0 ? defaults : null,
    varargs: null,
    kwargs: takesMore || null,
  });
}

function pair(
  names: readonly [string, string],
  doc: string,
  show: (selected: Selected) => Value,
): FunctionDeclaration[] {
  return (['functions', 'states'] as const).map((kind, index) =>
    defineFunction({
      name: `sys.${names[index]}`,
      doc: doc.replace('%', kind === 'states' ? 'states' : 'execution functions'),
      params: {},
      rest: 'Modules, whole names or globs. Without any, all.',
      run: (_args, context, rest) => show(select(context, kind, rest)),
    }),
  );
}

export const sysFunctions: readonly FunctionDeclaration[] = [
  ...pair(
    ['doc', 'state_doc'],
    'The documentation of %.',
    (selected) => new Map(selected.map(([name, each]) => [name, describeForTerminal(each)])),
  ),
  ...pair(['list_functions', 'list_state_functions'], 'The names of %.', (selected) => selected.map(([name]) => name)),
  ...pair(['list_modules', 'list_state_modules'], 'The modules that hold %.', (selected) => [
    ...new Set(selected.map(([name]) => name.slice(0, name.indexOf('.')))),
  ]),
  ...pair(
    ['argspec', 'state_argspec'],
    'The arguments of %, with their defaults.',
    (selected) => new Map(selected.map(([name, each]) => [name, argspec(each)])),
  ),
];
