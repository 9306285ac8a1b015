// Python's `re` module. Flags are letters out of "aimsx".
import { PinchError } from '../errors.ts';
import { withinCpuTime } from '../system/cpu-limit.ts';
import { CONTROL_ESCAPES, regexError, type Translation, translateRegex } from './regex-syntax.ts';

const MAX_CACHED = 500;
/** How much earlier text the search for a longer match keeps in view; all of it would take quadratic time. */
const LOOKBEHIND = 256;
/** One search may take this long, and more for a long text. */
const LEAST_SECONDS = 2;
const CHARACTERS_PER_SECOND = 100_000;
const HARMLESS_STEPS = 1e9;
const LARGEST_BATCH = 1024;
const compiled = new Map<string, Compiled>();

interface Compiled extends Translation {
  readonly pattern: string;
  steps(length: number): number;
  readonly anywhere: RegExp;
  readonly here: RegExp;
}

/** Throws if it is malformed. */
export function checkRegex(pattern: string, flags = ''): void {
  compile(pattern, flags);
}

/** Matches at the start of the text only. */
export function regexMatch(pattern: string, text: string, flags = ''): RegExpExecArray | null {
  const regex = compile(pattern, flags, text);
  return withinLimits(regex, text, () => execAt(regex.here, text, 0));
}

export function regexSearch(pattern: string, text: string, flags = ''): RegExpExecArray | null {
  const regex = compile(pattern, flags, text);
  return withinLimits(regex, text, () => execAt(regex.anywhere, text, 0));
}

/** Every match, as `finditer` gives them. */
export function* regexMatches(pattern: string, text: string, flags = ''): Generator<RegExpExecArray> {
  const regex = compile(pattern, flags, text);
  const nonEmpty = regex.mayPreferEmpty ? nonEmptyMatcher(regex) : undefined;
  const scan = (position: number, wanted: number): { matches: RegExpExecArray[]; next?: number } => {
    const matches: RegExpExecArray[] = [];
    while (matches.length < wanted) {
      const match = execAt(regex.anywhere, text, position);
      if (!match) return { matches };
      matches.push(match);
      position = match.index + match[0].length;
      if (match[0] !== '') continue;
      // After an empty match, Python looks for a longer one at the same place before it moves on.
      const longer = nonEmpty?.(text, position);
      if (longer) matches.push(longer);
      position += longer?.[0].length ?? ((text.codePointAt(position) ?? 0) > 0xffff ? 2 : 1);
    }
    return { matches, next: position };
  };
  // In growing batches, since watching the time costs more than a match.
  for (let position = 0, wanted = 1; ; wanted = Math.min(2 * wanted, LARGEST_BATCH)) {
    const { matches, next } = withinLimits(regex, text, () => scan(position, wanted));
    yield* matches;
    if (next === undefined) return;
    position = next;
  }
}

/** `replacement` is a Python template, with `\1` and `\g<name>`, or a function. A `count` of 0 replaces all. */
export function regexSub(
  pattern: string,
  replacement: string | ((match: RegExpExecArray) => string),
  text: string,
  { flags = '', count: limit = 0 }: { readonly flags?: string; readonly count?: number } = {},
): { text: string; count: number } {
  const replace =
    typeof replacement === 'string' ? compileTemplate(replacement, compile(pattern, flags, text)) : replacement;
  let result = '';
  let position = 0;
  let count = 0;
  for (const match of limit < 0 ? [] : regexMatches(pattern, text, flags)) {
    result += text.slice(position, match.index) + replace(match);
    position = match.index + match[0].length;
    if (++count === limit) break;
  }
  return { text: result + text.slice(position), count };
}

/** Python's `re.escape`. The result is a Python pattern. */
export function escapeRegex(text: string): string {
  return text.replace(/[()[\]{}?*+\-|^$\\.&~# \t-\r]/g, '\\$&');
}

function compile(pattern: string, flags: string, text?: string): Compiled {
  const asciiText = text !== undefined && /\\[bdw]/i.test(pattern) && !/[\u0080-\uffff]/.test(text);
  const key = `${asciiText}/${flags}/${pattern}`;
  let regex = compiled.get(key);
  if (regex) return regex;
  const translation = translateRegex(pattern, flags, asciiText);
  try {
    const anywhere = new RegExp(translation.source, `${translation.flags}g`);
    const here = new RegExp(anywhere, `${translation.flags}y`);
    regex = { ...translation, pattern, steps: stepsOf(pattern), anywhere, here };
  } catch {
    throw regexError(pattern, 'it is too large');
  }
  if (compiled.size >= MAX_CACHED) compiled.clear();
  compiled.set(key, regex);
  return regex;
}

/** A generous bound on the ways to try the pattern on a text of some length. */
function stepsOf(pattern: string): (length: number) => number {
  const syntax = pattern.replace(/\\.|\(\?/gs, '_');
  if (/\)\s*[*+{]/.test(syntax)) return () => Number.POSITIVE_INFINITY;
  const [repeats, choices] = [syntax.split(/[*+{]/).length - 1, syntax.split(/[?|]/).length - 1];
  return (length) => (length + 1) ** (repeats + 1) * 2 ** choices;
}

function withinLimits<T>(regex: Compiled, text: string, search: () => T): T {
  let found: T | undefined;
  try {
    const isQuick = regex.steps(text.length) < HARMLESS_STEPS;
    found = isQuick ? search() : withinCpuTime(LEAST_SECONDS + text.length / CHARACTERS_PER_SECOND, search);
  } catch {
    // V8 compiles a pattern at its first use, and may run out of stack in a long text.
    throw regexError(regex.pattern, 'it or the text is too large');
  }
  if (found === undefined) throw regexError(regex.pattern, 'it takes too long; do its repeats overlap?');
  return found;
}

function execAt(regex: RegExp, text: string, position: number): RegExpExecArray | null {
  regex.lastIndex = position;
  const match = regex.exec(text);
  // V8 can find an empty match between the two halves of one character.
  const splitsCharacter = match && (text.codePointAt(match.index - 1) ?? 0) > 0xffff;
  return splitsCharacter ? execAt(regex, text, match.index + 1) : match;
}

/** An extra first group holds the text before the match, and the match must not end where that text does. */
function nonEmptyMatcher({ source, flags }: Translation): (text: string, position: number) => RegExpExecArray | null {
  let regex: RegExp | undefined;
  return (text, position) => {
    const renumber = (_: string, group: string): string => `(?:\\${Number(group) + 1})`;
    regex ??= new RegExp(`(?<=([^]*))(?:${source.replace(/\(\?:\\(\d+)\)/g, renumber)})(?<!^\\1)`, `${flags}y`);
    const start = Math.max(position - LOOKBEHIND, 0);
    const match = execAt(regex, text.slice(start), position - start);
    match?.splice(1, 1);
    return match && Object.assign(match, { index: position, input: text });
  };
}

function compileTemplate(template: string, regex: Translation): (match: RegExpExecArray) => string {
  const fail = (reason: string): never => {
    throw new PinchError(`bad replacement text: ${reason}`);
  };
  const groupNumber = (name: string): number => {
    const number = /^\d+$/.test(name) ? Number(name) : regex.groupNames.get(name);
    if (number === undefined || number > regex.groupCount) return fail(`the pattern has no group '${name}'`);
    if (regex.forgetful.has(number))
      fail(`group '${name}' may be skipped or empty in a repetition, which is not supported`);
    return number;
  };
  const tokens = template.matchAll(/\\(?:g<([^>]*)>|(0[0-7]{0,2}|[0-7]{3})|(\d\d?)|(.?))|[^\\]+/gs);
  const parts = Array.from(tokens, ([token, name, octal, number, character]): string | number => {
    const group = name ?? number;
    if (group !== undefined) return groupNumber(group);
    if (octal)
      return octal > '377' && octal.length === 3
        ? fail(`${token} is out of range`)
        : String.fromCharCode(Number.parseInt(octal, 8));
    if (character === undefined) return token;
    if (character === '') return fail('it ends in a backslash');
    if (character === '\\') return character;
    return CONTROL_ESCAPES[character] ?? (/[a-zA-Z]/.test(character) ? fail(`${token} is not an escape`) : token);
  });
  return (match) => parts.map((part) => (typeof part === 'string' ? part : (match[part] ?? ''))).join('');
}
