// The grammar of compound targets: words joined by `and`, `or`, `not` and brackets.
import { PinchError } from '../errors.ts';
import { didYouMean } from '../suggest.ts';
import { str } from '../values/print.ts';
import type { Dict } from '../values/value.ts';

type Test<T> = (subject: T) => boolean;

const OPERATORS = ['and', 'or', 'not', '(', ')'];
const MAX_NESTING = 100;
const MAX_WORDS = 100_000;

export function wordsOf(target: string | readonly string[]): readonly string[] {
  return typeof target === 'string' ? (target.match(/\S+/g) ?? []) : target;
}

/** Evaluation stops as soon as the answer is known, so a word that cannot matter reads no grain. */
export function compileCompound<T>(
  written: readonly string[],
  nodegroups: Dict,
  compileWord: (word: string) => Test<T>,
): Test<T> {
  const words = expand(written, nodegroups, []);
  let position = 0;

  const fail = (reason: string): never => {
    throw new PinchError(`the target '${written.join(' ')}' is malformed: ${reason}`);
  };
  const accept = (word: string): boolean => {
    const found = words[position] === word;
    if (found) position += 1;
    return found;
  };
  const unexpected = (): never =>
    fail(
      position < words.length
        ? `'${words[position]}' is out of place (join words with 'and' or 'or', and put spaces around brackets)`
        : 'it ends too early',
    );
  const any = (depth: number): Test<T> => {
    const tests = [all(depth)];
    while (accept('or')) tests.push(all(depth));
    return (subject) => tests.some((test) => test(subject));
  };
  const all = (depth: number): Test<T> => {
    const tests = [one(depth)];
    // `a not b` means `a and not b`.
    while (accept('and') || words[position] === 'not') tests.push(one(depth));
    return (subject) => tests.every((test) => test(subject));
  };
  const one = (depth: number): Test<T> => {
    if (depth > MAX_NESTING) fail(`it nests more than ${MAX_NESTING} levels deep`);
    if (accept('not')) {
      if (words[position] === 'not') unexpected();
      const test = one(depth + 1);
      return (subject) => !test(subject);
    }
    if (accept('(')) {
      const test = any(depth + 1);
      return accept(')') ? test : unexpected();
    }
    const word = words[position];
    if (word === undefined || OPERATORS.includes(word)) return unexpected();
    position += 1;
    return compileWord(word);
  };

  const test = any(0);
  return position === words.length ? test : unexpected();
}

/** Puts each nodegroup's definition, in brackets, in place of `N@name`. */
function expand(words: readonly string[], nodegroups: Dict, trail: readonly string[]): string[] {
  const expanded = words.flatMap((word) => {
    if (!/^N@./.test(word)) return word;
    const name = word.slice(2);
    if (trail.includes(name)) throw new PinchError(`the nodegroup '${name}' contains itself`);
    return ['(', ...expand(definitionOf(name, nodegroups), nodegroups, [...trail, name]), ')'];
  });
  if (expanded.length > MAX_WORDS) throw new PinchError(`a target may have at most ${MAX_WORDS} words`);
  return expanded;
}

function definitionOf(name: string, nodegroups: Dict): readonly string[] {
  const definition = nodegroups.get(name);
  if (definition === undefined) {
    throw new PinchError(`there is no nodegroup '${name}'${didYouMean(name, Array.from(nodegroups.keys(), str))}`);
  }
  if (typeof definition !== 'string' && !Array.isArray(definition)) {
    throw new PinchError(`the nodegroup '${name}' must be a target or a list`);
  }
  const words = wordsOf(typeof definition === 'string' ? definition : definition.map(str));
  if (words.some((word) => OPERATORS.includes(word) || /\*|^[A-Z]@|^[GPIJ].@/.test(word))) return words;
  // Bare words are IDs, or else a regular expression.
  return [`${words.some((word) => /[()[\]{}\\?]/.test(word)) ? 'E' : 'L'}@${words.join(',') || ','}`];
}
