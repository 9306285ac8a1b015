// A declaration in words, for `sys.doc` and the reference page.
import type { FunctionDeclaration, StateDeclaration } from './declare.ts';
import type { Param } from './params.ts';
import { repr } from './values/print.ts';

export type Declared = FunctionDeclaration | StateDeclaration;

/** Such as `text, required` or `a number, default 30`. */
export function describeParam({ kind, required, fallback }: Param<unknown>, quote = ''): string {
  if (required) return `${kind.name}, required`;
  return fallback === undefined ? kind.name : `${kind.name}, default ${quote}${repr(fallback)}${quote}`;
}

/** The sentences that follow the summary. */
export function remarksOn(declared: Declared): string[] {
  const more = 'check' in declared ? declared.extra : declared.rest;
  return [
    ...(declared.aliases?.length ? [`Also named ${declared.aliases.map((name) => `\`${name}\``).join(', ')}.`] : []),
    ...('check' in declared && declared.onWatch ? ['Reacts to `watch` and `listen`.'] : []),
    ...(more ? [`Further arguments: ${more}`] : []),
  ];
}

export function describeForTerminal(declared: Declared): string {
  const params = Object.entries(declared.params).map(
    ([name, param]) => `${name} (${describeParam(param)})\n    ${param.doc}`,
  );
  return [[declared.doc, ...remarksOn(declared)].join('\n'), params.join('\n')].filter(Boolean).join('\n\n');
}
