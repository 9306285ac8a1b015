import { PinchError } from '../../errors.ts';
import { MAX_DIGITS } from '../../formats/yaml-scalars.ts';
import { repr } from '../../values/print.ts';
import { float, int, type Value } from '../../values/value.ts';
import type { SyntaxOptions } from './options.ts';

export interface Token {
  /** `print` opens `{{`, `tag` opens `{%`, and `close` ends either. */
  readonly type: 'text' | 'print' | 'tag' | 'close' | 'name' | 'string' | 'number' | 'operator' | 'end';
  readonly text: string;
  readonly line: number;
}

const WORD = new RegExp(
  [
    /((?<!\.)\d(?:_?\d)*(?:(?:\.\d(?:_?\d)*)?[eE][+-]?\d(?:_?\d)*|\.\d(?:_?\d)*)|0[bB](?:_?[01])+|0[oO](?:_?[0-7])+|0[xX](?:_?[\da-fA-F])+|[1-9](?:_?\d)*|0(?:_?0)*)/,
    /([a-zA-Z_\xaa\xb5\xba\xc0-\u1fff\u3040-\ud7ff][\w\xaa\xb5\xba\xc0-\u1fff\u3040-\ud7ff]*)/,
    /("[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*')/,
    /\/\/|\*\*|[=!<>]=|[-+/*%~[\](){}<>=.:|,;]/,
  ]
    .map((part) => part.source)
    .join('|'),
  'sy',
);
const SPACE = /\s+/y;
const LINE_END = /\s*(?:\n|$)/y;
const REST_OF_LINE = /[^\n]*/y;
const CLOSERS: Readonly<Record<string, string>> = { '(': ')', '[': ']', '{': '}' };
const ESCAPES: Readonly<Record<string, string>> = {
  ...{ a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' },
  ...{ '\n': '', '\\': '\\', "'": "'", '"': '"' },
};

type Opener = 'raw' | 'print' | 'tag' | 'comment' | 'lineTag' | 'lineComment';

/** The patterns that depend on the options. */
class Delimiters {
  /** Each opener has two groups: all of it, and its `-` or `+`. */
  readonly opener: RegExp;
  readonly kinds: Opener[];
  readonly printEnd: RegExp;
  readonly tagEnd: RegExp;
  readonly commentEnd: RegExp;
  readonly rawEnd: RegExp;

  constructor(options: SyntaxOptions) {
    const literal = (text: string): string => text.replace(/[^\w\s]/g, '\\$&');
    const ending = (text: string): string =>
      `(?:\\+${literal(text)}|-${literal(text)}\\s*|${literal(text)}${options.trim_blocks ? '\\n?' : ''})`;
    const [tagStart, tagEnd] = [literal(options.block_start_string), literal(options.block_end_string)];
    const candidates: [Opener, string, string][] = [
      ['print', options.variable_start_string, ''],
      ['lineTag', options.line_statement_prefix, '(?<![^\\n])[ \\t\\v]*'],
      ['lineComment', options.line_comment_prefix, '(?<![^\\S\\n])[^\\S\\n]*'],
      ['comment', options.comment_start_string, ''],
      ['tag', options.block_start_string, ''],
    ];
    const openers = candidates.filter(([, text]) => text !== '').sort((a, b) => b[1].length - a[1].length);
    const raw = `(${tagStart}([-+]?)\\s*raw\\s*(?:-${tagEnd}\\s*|${tagEnd}))`;
    const others = openers.map(([, text, before]) => `(${before}${literal(text)}([-+]?))`);
    this.kinds = ['raw', ...openers.map(([kind]) => kind)];
    this.opener = new RegExp([raw, ...others].join('|'), 'g');
    const printEnd = literal(options.variable_end_string);
    this.printEnd = new RegExp(`-${printEnd}\\s*|${printEnd}`, 'y');
    this.tagEnd = new RegExp(ending(options.block_end_string), 'y');
    this.commentEnd = new RegExp(ending(options.comment_end_string), 'g');
    this.rawEnd = new RegExp(`${tagStart}([-+]?)\\s*endraw\\s*${ending(options.block_end_string)}`, 'g');
  }
}

const delimitersByOptions = new WeakMap<SyntaxOptions, Delimiters>();

export function tokenize(text: string, file: string, options: SyntaxOptions): Token[] {
  const delimiters = delimitersByOptions.get(options) ?? new Delimiters(options);
  delimitersByOptions.set(options, delimiters);
  const source = text.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n');
  const dropNewline = source.endsWith('\n') && !options.keep_trailing_newline;
  return new Lexer(dropNewline ? source.slice(0, -1) : source, file, options, delimiters).run();
}

/** The value of a `number` token. */
export function numberLiteral(text: string): Value {
  const digits = text.replaceAll('_', '');
  return /^\d+[.e]/i.test(digits) ? float(Number(digits)) : int(BigInt(digits));
}

class Lexer {
  private readonly tokens: Token[] = [];
  private position = 0;
  private line = 1;
  private nextNewline: number;

  constructor(
    private readonly source: string,
    private readonly file: string,
    private readonly options: SyntaxOptions,
    private readonly delimiters: Delimiters,
  ) {
    this.nextNewline = source.indexOf('\n');
  }

  run(): Token[] {
    const { opener, kinds } = this.delimiters;
    for (let match = this.find(opener); match; match = this.find(opener)) {
      let index = 0;
      while (match[2 * index + 1] === undefined) index += 1;
      const kind = kinds[index] as Opener;
      this.textBefore(match, match[2 * index + 2], kind !== 'print');
      this.inside(kind);
    }
    this.pushText(this.source.slice(this.position));
    this.advance(this.source.length);
    this.push('end', '');
    return this.tokens;
  }

  private inside(kind: Opener): void {
    const { printEnd, tagEnd, commentEnd, rawEnd } = this.delimiters;
    if (kind === 'print') this.code('print', printEnd);
    else if (kind === 'tag') this.code('tag', tagEnd);
    else if (kind === 'lineTag') this.code('tag', LINE_END);
    else if (kind === 'lineComment') this.skip(REST_OF_LINE);
    else if (kind === 'comment') this.skip(commentEnd) || this.fail('this comment is never closed');
    else {
      const match = this.find(rawEnd) ?? this.fail("this 'raw' has no 'endraw'");
      this.textBefore(match, match[1], true);
    }
  }

  /** Emits the text up to a delimiter, less the white space that the delimiter strips, and moves past both. */
  private textBefore(delimiter: RegExpExecArray, sign: string | undefined, isBlock: boolean): void {
    let text = this.source.slice(this.position, delimiter.index);
    if (sign === '-') text = text.trimEnd();
    else if (sign !== '+' && isBlock && this.options.lstrip_blocks) {
      const lineStart = text.lastIndexOf('\n') + 1;
      const startsLine = lineStart > 0 || this.position === 0 || this.source[this.position - 1] === '\n';
      if (startsLine && text.slice(lineStart).trim() === '') text = text.slice(0, lineStart);
    }
    this.pushText(text);
    this.advance(delimiter.index + delimiter[0].length);
  }

  private code(type: 'print' | 'tag', end: RegExp): void {
    const opened = this.line;
    const awaited: string[] = [];
    this.push(type, '');
    while (awaited.length > 0 || !this.find(end)) {
      if (this.position >= this.source.length)
        this.fail(`this ${awaited.length > 0 ? 'bracket' : 'tag'} is never closed`, opened);
      if (!this.skip(SPACE)) this.word(awaited, opened);
    }
    this.push('close', '');
    this.skip(end);
  }

  private word(awaitedBrackets: string[], opened: number): void {
    const [text, number, name, string] = this.find(WORD) ?? this.failAtCharacter(opened);
    if (number && text.length > MAX_DIGITS) this.fail(`a number can have at most ${MAX_DIGITS} digits`);
    if (number) this.push('number', text);
    else if (name) this.push('name', text);
    else if (string) this.push('string', this.unescape(this.withNewlines(text.slice(1, -1))));
    else {
      const closer = CLOSERS[text];
      if (closer) awaitedBrackets.push(closer);
      else if (')]}'.includes(text)) {
        const awaited = awaitedBrackets.pop();
        if (awaited !== text)
          this.fail(awaited ? `expected '${awaited}', found '${text}'` : `'${text}' closes nothing`);
      }
      this.push('operator', text);
    }
    this.advance(this.position + text.length);
  }

  private unescape(text: string): string {
    if (!text.includes('\\')) return text;
    const escapes = /\\(?:([0-7]{1,3})|(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4})|(.))/gs;
    return text.replace(escapes, (whole: string, octal: string | undefined, hex: string | undefined, other: string) => {
      if (octal) return String.fromCodePoint(Number.parseInt(octal, 8));
      if (hex) return String.fromCodePoint(Number.parseInt(hex.slice(1), 16));
      if (other === 'N') this.fail('\\N{…} escapes are not supported; write the character or \\uXXXX');
      if ('xuU'.includes(other)) this.fail(`the escape \\${other} lacks its hexadecimal digits`);
      return ESCAPES[other] ?? whole;
    });
  }

  private withNewlines(text: string): string {
    return this.options.newline_sequence === '\n' ? text : text.replaceAll('\n', this.options.newline_sequence);
  }

  private pushText(text: string): void {
    if (text !== '') this.push('text', this.withNewlines(text));
  }

  private push(type: Token['type'], text: string): void {
    this.tokens.push({ type, text, line: this.line });
  }

  private find(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.position;
    return pattern.exec(this.source);
  }

  private skip(pattern: RegExp): boolean {
    pattern.lastIndex = this.position;
    const found = pattern.test(this.source);
    if (found) this.advance(pattern.lastIndex);
    return found;
  }

  private advance(position: number): void {
    while (this.nextNewline >= 0 && this.nextNewline < position) {
      this.line += 1;
      this.nextNewline = this.source.indexOf('\n', this.nextNewline + 1);
    }
    this.position = position;
  }

  private failAtCharacter(opened: number): never {
    const character = this.source.charAt(this.position);
    const fault = `'"`.includes(character) ? 'this string is never closed' : `unexpected character ${repr(character)}`;
    this.fail(opened === this.line ? fault : `${fault}, in the tag that is open since line ${opened}`);
  }

  private fail(reason: string, line: number = this.line): never {
    throw new PinchError(`Jinja syntax error: ${reason}`, { file: this.file, line });
  }
}
