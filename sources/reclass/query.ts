// Inventory queries: `$[ +AllEnvs exports:ip if exports:role == self:wanted and exports:rack != 3 ]`.
import { PinchError } from '../../states/errors.ts';
import { float, int, type Value } from '../../states/values/value.ts';
import { splitPath } from './references.ts';

export interface Test {
  /** How it joins the tests before it. There is no precedence: they are read from left to right. */
  readonly join: 'and' | 'or';
  readonly exported: readonly string[];
  readonly equal: boolean;
  /** A path in the parameters of the node that asks, or a literal. */
  readonly against: { readonly own: string } | { readonly literal: Value };
}

export interface Query {
  readonly text: string;
  readonly allEnvironments: boolean;
  readonly ignoreErrors: boolean;
  /** The export to collect by node. Without it, the answer is the list of matching nodes. */
  readonly exported?: readonly string[];
  readonly tests: readonly Test[];
}

function malformed(): PinchError {
  return new PinchError(
    "a query must read 'exports:KEY', 'if exports:KEY == VALUE' or both, with spaces around each operator " +
      '(write \\$[ for text that is no query)',
  );
}

export function parseQuery(text: string): Query {
  const [prefix = ''] = /^(?:\s*\+(?:AllEnvs|IgnoreErrors))*/i.exec(text) ?? [];
  const words: string[] = text.slice(prefix.length).match(/[=!]=|\S+/g) ?? [];
  const isWord = (word: string | undefined, wanted: string): boolean => word?.toLowerCase() === wanted;
  const exported = isWord(words[0], 'if') ? undefined : splitPath(words.shift() ?? '').slice(1);
  if (exported?.length === 0) throw malformed();
  const tests: Test[] = [];
  for (let at = 0; at < words.length; at += 4) {
    const [lead, left, operator, right] = words.slice(at, at + 4);
    const leads = at === 0 ? ['if'] : ['and', 'or'];
    if (!leads.some((each) => isWord(lead, each)) || !left || !right) throw malformed();
    if (operator !== '==' && operator !== '!=') throw malformed();
    const [ofExports, other] = isExport(left) ? [left, right] : [right, left];
    if (!isExport(ofExports) || isExport(other)) throw malformed();
    const join = isWord(lead, 'or') ? 'or' : 'and';
    tests.push({ join, exported: splitPath(ofExports).slice(1), equal: operator === '==', against: operand(other) });
  }
  return {
    text,
    allEnvironments: /AllEnvs/i.test(prefix),
    ignoreErrors: /IgnoreErrors/i.test(prefix),
    exported,
    tests,
  };
}

function isExport(word: string): boolean {
  return /^exports:/i.test(word);
}

function operand(word: string): Test['against'] {
  if (/^self:/i.test(word)) return { own: word.slice('self:'.length) };
  if (/^(true|false)$/i.test(word)) return { literal: word.toLowerCase() === 'true' };
  if (/^-?\d+$/.test(word)) return { literal: int(BigInt(word)) };
  return { literal: /^-?(\d+\.\d*|\.\d+)$/.test(word) ? float(Number(word)) : word };
}
