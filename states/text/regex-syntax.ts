// Translates Python's regular expressions into JavaScript's, for the `u` flag.
import { PinchError } from '../errors.ts';

export interface Translation {
  readonly source: string;
  readonly flags: string;
  readonly groupCount: number;
  readonly groupNames: ReadonlyMap<string, number>;
  /** Groups that the last round of a repetition may skip or leave empty, where Python and JavaScript keep different text. */
  readonly forgetful: ReadonlySet<number>;
  /** Whether it may match nothing at a place where it could also match something. */
  readonly mayPreferEmpty: boolean;
}

export const CONTROL_ESCAPES: Readonly<Record<string, string>> = {
  a: '\x07',
  b: '\b',
  f: '\f',
  n: '\n',
  r: '\r',
  t: '\t',
  v: '\v',
};

const SPACE = String.raw`\t-\r\x1c-\x20\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000`;
const MAX_NESTING = 200;

/** `asciiText` promises that only ASCII will be searched, which spares the engine its slow Unicode tables. */
export function translateRegex(pattern: string, flags: string, asciiText: boolean): Translation {
  let all = flags;
  for (;;) {
    // A flag such as `(?i)` governs the whole pattern, wherever it stands.
    const translator = new Translator(pattern, asciiText);
    const translation = translator.translate(all);
    const added = [...translator.inlineFlags].filter((flag) => !all.includes(flag));
    if (added.length === 0) return translation;
    all += added.join('');
  }
}

export function regexError(pattern: string, reason: string): PinchError {
  return new PinchError(`bad regular expression '${pattern}': ${reason}`);
}

class Translator {
  inlineFlags = '';
  private position = 0;
  private groupCount = 0;
  /** Counts the lazy repetitions, and the alternatives that can match nothing before others are tried. */
  private emptyPreferences = 0;
  /** Whether the piece that was read last can match nothing. */
  private canBeEmpty = false;
  private readonly groupNames = new Map<string, number>();
  private readonly forgetful = new Set<number>();
  private readonly emptyGroups = new Set<number>();
  /** The groups that are sure to have matched at this point of the pattern. */
  private certain: number[] = [];
  /** Node 18 has no `(?i:…)`, so such a pattern gets both cases of its letters spelled out. */
  private readonly spellsCases: boolean;

  constructor(
    private readonly pattern: string,
    private readonly asciiText: boolean,
  ) {
    this.spellsCases = /\(\?[-amsux]*i[-amsux]*:/.test(pattern);
  }

  translate(flags: string): Translation {
    const leading = /^\(\?([aimsux]+)\)/.exec(this.pattern)?.[1] ?? '';
    const source = this.alternatives(flags + leading, 0);
    if (this.position < this.pattern.length) this.fail("a ')' closes no group");
    const { groupCount, groupNames, forgetful } = this;
    const mayPreferEmpty = this.emptyPreferences > 0;
    const ignoresCase = flags.includes('i') && !this.spellsCases;
    return { source, flags: ignoresCase ? 'iu' : 'u', groupCount, groupNames, forgetful, mayPreferEmpty };
  }

  private fail(reason: string): never {
    throw regexError(this.pattern, reason);
  }

  private take(token: RegExp): RegExpExecArray | null {
    token.lastIndex = this.position;
    const match = token.exec(this.pattern);
    if (match) this.position = token.lastIndex;
    return match;
  }

  private character(): string {
    return this.take(/./suy)?.[0] ?? this.fail('it ends too early');
  }

  private alternatives(flags: string, depth: number): string {
    if (depth > MAX_NESTING) this.fail(`groups nest more than ${MAX_NESTING} levels deep`);
    const before = this.certain.length;
    let source = this.sequence(flags, depth);
    let { canBeEmpty } = this;
    while (this.take(/\|/y)) {
      if (canBeEmpty) this.emptyPreferences += 1;
      this.certain.length = before;
      source += `|${this.sequence(flags, depth)}`;
      this.certain.length = before;
      canBeEmpty ||= this.canBeEmpty;
    }
    this.canBeEmpty = canBeEmpty;
    return source;
  }

  private skipComments(flags: string): void {
    const comment = flags.includes('x') ? /[\t-\r ]+|#[^\n]*|\(\?#[^)]*\)/y : /\(\?#[^)]*\)/y;
    while (this.take(comment));
  }

  private sequence(flags: string, depth: number): string {
    let source = '';
    let canBeEmpty = true;
    for (;;) {
      this.skipComments(flags);
      if (this.position >= this.pattern.length || this.take(/(?=[|)])/y)) break;
      this.canBeEmpty = true;
      const inline = this.take(/\(\?([aimsux]+)\)/y);
      if (inline) this.inlineFlags += inline[1];
      else source += this.anchor(flags) ?? this.repeated(flags, depth);
      canBeEmpty &&= this.canBeEmpty;
    }
    this.canBeEmpty = canBeEmpty;
    return source;
  }

  private anchor(flags: string): string | undefined {
    const token = this.take(/[$^]|\\[AZbB]/y)?.[0];
    if (token === undefined) return undefined;
    if (token === '^') return flags.includes('m') ? '(?<=^|\\n)' : '^';
    if (token === '$') return flags.includes('m') ? '(?=\\n|$)' : '(?=\\n?$)';
    if (token === '\\A') return '^';
    if (token === '\\Z') return '$';
    const word = `[${this.category('w', flags)}]`;
    const boundary = word === '[\\w]' ? '\\b' : `(?:(?<=${word})(?!${word})|(?<!${word})(?=${word}))`;
    return token === '\\b' ? boundary : `(?!${boundary}|^$)`;
  }

  private quantifier(): { least: number; most: number } | undefined {
    const [token, low, comma, high] = this.take(/[*+?]|\{(?!\})(\d*)(?:(,)(\d*))?\}/y) ?? [];
    if (token === undefined) return undefined;
    if (low === undefined) return { least: token === '+' ? 1 : 0, most: token === '?' ? 1 : Infinity };
    return { least: Number(low), most: comma ? Number(high || Infinity) : Number(low) };
  }

  private repeated(flags: string, depth: number): string {
    if (this.quantifier()) this.fail('a repetition follows nothing that can be repeated');
    const firstGroup = this.groupCount + 1;
    const before = this.certain.length;
    const { emptyPreferences } = this;
    const atom = this.atom(flags, depth);
    this.skipComments(flags);
    const count = this.quantifier();
    if (!count) return atom;
    if (count.least > count.most) this.fail("a repetition's minimum is above its maximum");
    if (this.take(/\+/y)) this.fail('possessive repetition is not supported');
    const lazy = this.take(/\?/y)?.[0] ?? '';
    // Python ends a repetition with a round that matches nothing. JavaScript forbids such a round.
    const mayEndEmpty = this.canBeEmpty && count.most > Math.max(count.least, 1);
    if (mayEndEmpty && !lazy && this.emptyPreferences > emptyPreferences)
      this.fail('repeating a group that prefers to match nothing is not supported');
    if (lazy) this.emptyPreferences += 1;
    for (let group = firstGroup; count.most > 1 && group <= this.groupCount; group += 1) {
      if (mayEndEmpty || !this.certain.includes(group)) this.forgetful.add(group);
    }
    if (count.least === 0) {
      this.certain.length = before;
      if (this.canBeEmpty && count.most === 1) return lazy ? `(?:|${atom})` : `(?:${atom}|)`;
      this.canBeEmpty = true;
    }
    return `${atom}{${count.least},${count.most === Infinity ? '' : count.most}}${lazy}`;
  }

  private atom(flags: string, depth: number): string {
    const character = this.character();
    if (character === '(') return this.group(flags, depth + 1);
    this.canBeEmpty = false;
    if (character === '[') return this.set(flags);
    if (character === '.') return flags.includes('s') ? '[\\s\\S]' : '[^\\n]';
    if (character !== '\\') return this.literal(character, flags);
    const letter = this.take(/[dswDSW]/y)?.[0];
    if (letter) return `[${letter < 'a' ? '^' : ''}${this.category(letter, flags)}]`;
    const number = this.take(/(?![0-7]{3})[1-9]\d?/y)?.[0];
    return number ? this.reference(Number(number), flags) : this.literal(this.escaped(), flags);
  }

  private literal(character: string, flags: string): string {
    const others = this.otherCases(character, character, flags);
    return others ? `[${spell(character)}${others}]` : spell(character);
  }

  private otherCases(low: string, high: string, flags: string): string {
    if (!this.spellsCases || !flags.includes('i')) return '';
    let others = '';
    for (let code = codeOf(low); code <= Math.min(codeOf(high), 0x1e943); code += 1) {
      const character = String.fromCodePoint(code);
      for (const other of [character.toLowerCase(), character.toUpperCase()]) {
        if (other !== character && other.length === character.length) others += spell(other);
      }
    }
    return others;
  }

  /** The members of `\d`, `\s` or `\w`. */
  private category(letter: string, flags: string): string {
    const ascii = flags.includes('a');
    if (letter === 's' || letter === 'S') return ascii ? '\\t-\\r ' : SPACE;
    if (ascii || this.asciiText) return `\\${letter.toLowerCase()}`;
    return letter === 'd' || letter === 'D' ? '\\p{Nd}' : '\\p{L}\\p{N}_';
  }

  /** The character that the escape after a backslash stands for. */
  private escaped(): string {
    const [, hex, octal] = this.take(/(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8})|([0-7]{1,3})/y) ?? [];
    if (hex ?? octal) {
      const code = hex ? Number.parseInt(hex.slice(1), 16) : Number.parseInt(octal ?? '', 8);
      return code > (hex ? 0x10ffff : 0o377)
        ? this.fail(`\\${hex ?? octal} is out of range`)
        : String.fromCodePoint(code);
    }
    const character = this.character();
    if (!/[a-zA-Z\d]/.test(character)) return character;
    return CONTROL_ESCAPES[character] ?? this.fail(`the escape \\${character} is not supported`);
  }

  private reference(group: number | undefined, flags: string): string {
    if (group === undefined || group > this.groupCount) this.fail('it refers to a group that is not defined before');
    // Python fails on a group without a match, where JavaScript would match nothing and go on.
    if (!this.certain.includes(group)) this.fail('a reference to a group that may not have matched is not supported');
    if (this.spellsCases && flags.includes('i')) this.fail('a group reference beside (?i:…) is not supported');
    if (this.forgetful.has(group))
      this.fail('a reference to a group that a repetition may leave empty is not supported');
    this.canBeEmpty = this.emptyGroups.has(group);
    return `(?:\\${group})`;
  }

  private group(flags: string, depth: number): string {
    const body = (inner: string): string => {
      const source = this.alternatives(inner, depth);
      return this.take(/\)/y) ? source : this.fail("a '(' is never closed");
    };
    const capture = this.take(/\?P<([^>]*)>|(?!\?)/y);
    if (capture) {
      const [, name] = capture;
      const number = ++this.groupCount;
      if (name !== undefined) this.nameGroup(name, number);
      const source = `(${name === undefined ? '' : `?<${name}>`}${body(flags)})`;
      this.certain.push(number);
      if (this.canBeEmpty) this.emptyGroups.add(number);
      return source;
    }
    const named = this.take(/\?P=([^)]*)\)/y);
    if (named) return this.reference(this.groupNames.get(named[1] ?? ''), flags);
    const look = this.take(/\?<?[=!]/y)?.[0];
    if (look) {
      const before = this.certain.length;
      const source = `(?:(${look}${body(flags)}))`;
      this.canBeEmpty = true;
      if (look.endsWith('!')) this.certain.length = before;
      return source;
    }
    const [scoped, on = '', off = ''] = this.take(/\?([aimsux]*)(?:-([imsx]+))?:/y) ?? [];
    if (scoped) return `(?:${body([...flags, ...on].filter((flag) => !off.includes(flag)).join(''))})`;
    if (this.take(/\?\(/y)) this.fail('conditional groups are not supported');
    return this.fail(this.take(/\?>/y) ? 'atomic groups are not supported' : "'(?' starts no known kind of group");
  }

  private nameGroup(name: string, number: number): void {
    if (!/^[\p{L}_][\p{L}\p{Nd}_]*$/u.test(name)) this.fail(`'${name}' cannot name a group`);
    if (this.groupNames.has(name)) this.fail(`two groups are named '${name}'`);
    this.groupNames.set(name, number);
  }

  private set(flags: string): string {
    const negated = this.take(/\^/y) !== null;
    let members = '';
    // `\W` and its kind are complements, which a JavaScript set cannot hold beside other members.
    let complements = '';
    const member = (): string => (this.take(/\\/y) ? this.escaped() : this.character());
    do {
      if (this.position >= this.pattern.length) this.fail("a '[' is never closed");
      const letter = this.take(/\\([dswDSW])/y)?.[1];
      if (letter) {
        if (this.take(/-(?!\])/y)) this.fail(`a range cannot start at \\${letter}`);
        if (letter < 'a') complements += `|[^${this.category(letter, flags)}]`;
        else members += this.category(letter, flags);
        continue;
      }
      const low = member();
      const high = this.take(/-(?!\])/y) ? member() : low;
      if (codeOf(high) < codeOf(low)) this.fail(`the range ${low}-${high} runs backwards`);
      members += (low === high ? spell(low) : `${spell(low)}-${spell(high)}`) + this.otherCases(low, high, flags);
    } while (!this.take(/\]/y));
    if (complements === '') return `[${negated ? '^' : ''}${members}]`;
    return `(?:(?${negated ? '!' : '='}[${members}]${complements})[\\s\\S])`;
  }
}

function codeOf(character: string): number {
  return character.codePointAt(0) ?? 0;
}

function spell(character: string): string {
  return /\w/.test(character) ? character : `\\u{${codeOf(character).toString(16)}}`;
}
