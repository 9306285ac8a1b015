// Writes YAML byte for byte as Salt's PyYAML does, so that a file that Salt wrote does not change under Pinch.
import { PinchError } from '../errors.ts';
import { compare } from '../values/compare.ts';
import { repr } from '../values/print.ts';
import { type Dict, isDict, isFloat, type Key, Opaque, type Value } from '../values/value.ts';
import { MAX_DEPTH } from './yaml.ts';
import { readsAsText } from './yaml-scalars.ts';

export interface DumpOptions {
  /** Brackets everywhere (true), nowhere (false), or for collections of scalars only (null, the default). */
  readonly flow?: boolean | null;
  /** True unless given. */
  readonly sortKeys?: boolean;
  /** Mappings that keep their order even so. */
  readonly keepsOrder?: (mapping: Dict) => boolean;
  readonly indent?: number;
  readonly width?: number;
  /** Writes characters beyond ASCII as they are, unless it is false. */
  readonly allowUnicode?: boolean;
  /** Starts with `---`. */
  readonly explicitStart?: boolean;
  /** Ends with `...`. */
  readonly explicitEnd?: boolean;
}

interface Place {
  /** The column that continuation lines of the enclosing collection start at; -1 at the top. */
  readonly margin: number;
  readonly depth: number;
  readonly inFlow: boolean;
  /** A key without `?`, which has to stay on one line. */
  readonly isKey?: boolean;
  readonly inMapping?: boolean;
}

const BREAK = /[\n\r\x85\u2028\u2029]/;
const UNPRINTABLE = /[^\n -~\xa0-\ud7ff\ue000-\ufefe\uff00-\ufffd]/u;
const NEVER_PLAIN = /^(?:---|\.\.\.|[ #,[\]{}&*!|>'"%@`]|[-?](?: |$))|:(?: |$)| #| $/;
const ESCAPES: Readonly<Record<string, string>> = {
  '\0': '0',
  '\x07': 'a',
  '\b': 'b',
  '\t': 't',
  '\n': 'n',
  '\v': 'v',
  '\f': 'f',
  '\r': 'r',
  '\x1b': 'e',
  '"': '"',
  '\\': '\\',
  '\x85': 'N',
  '\xa0': '_',
  '\u2028': 'L',
  '\u2029': 'P',
};
const MAX_KEY_BYTES = 128;

export function dumpYaml(value: Value, options: DumpOptions = {}): string {
  return new Writer(options).document(value);
}

class Writer {
  private output = '';
  private column = 0;
  private afterSpace = true;
  /** Whether the line holds nothing but indentation and the `-`, `?` or `:` of block entries. */
  private inMargin = true;
  private readonly step: number;
  private readonly width: number;
  private readonly needsEscape: RegExp;

  constructor(private readonly options: DumpOptions) {
    const { indent = 2, width = 80, allowUnicode = true } = options;
    this.step = indent > 1 && indent < 10 ? indent : 2;
    this.width = width < 0 ? Infinity : width > 2 * this.step ? width : 80;
    this.needsEscape = allowUnicode ? UNPRINTABLE : /[^\n -~]/;
  }

  document(value: Value): string {
    if (this.options.explicitStart) this.word('---');
    this.node(value, { margin: -1, depth: 0, inFlow: false });
    this.moveTo(0);
    return this.options.explicitEnd ? `${this.output}...\n` : this.output;
  }

  private put(text: string): void {
    this.output += text;
    this.column += text.length;
    this.afterSpace = false;
    this.inMargin = false;
  }

  private word(text: string): void {
    this.put(this.afterSpace ? text : ` ${text}`);
  }

  private endLine(character = '\n'): void {
    this.output += character;
    this.column = 0;
    this.inMargin = true;
  }

  private moveTo(margin: number): void {
    if (!this.inMargin || this.column > margin || (this.column === margin && margin > 0 && !this.afterSpace))
      this.endLine();
    this.put(' '.repeat(margin - this.column));
    this.afterSpace = true;
    this.inMargin = true;
  }

  private entryMark(mark: string, margin: number): void {
    this.moveTo(margin);
    this.put(mark);
    this.inMargin = true;
  }

  private node(value: Value, place: Place): void {
    if (place.depth > 2 * MAX_DEPTH)
      throw new PinchError('the value contains itself, or nests too deeply to write as YAML');
    const margin = Math.max(place.margin, 0) + this.step;
    if (typeof value === 'string') this.text(value, margin, place);
    else if (value instanceof Uint8Array) this.bytes(value, margin, place);
    else if (!Array.isArray(value) && !isDict(value)) this.word(spell(value));
    else if (place.inFlow || this.prefersFlow(value))
      this.flowCollection(value, { margin, depth: place.depth + 1, inFlow: true });
    else {
      // A list that is a key's value stands level with that key.
      const level = Array.isArray(value) && place.inMapping && !this.inMargin;
      const inner = place.margin < 0 ? 0 : level ? place.margin : margin;
      this.blockCollection(value, { margin: inner, depth: place.depth + 1, inFlow: false });
    }
  }

  private prefersFlow(collection: Value[] | Dict): boolean {
    const items = [...collection.values()];
    const isScalar = (item: Value): boolean => !(Array.isArray(item) || isDict(item) || item instanceof Uint8Array);
    return items.length === 0 || (this.options.flow ?? items.every(isScalar));
  }

  private entries(mapping: Dict): [Key, Value][] {
    const entries = [...mapping];
    if (entries.length < 2 || this.options.sortKeys === false || this.options.keepsOrder?.(mapping)) return entries;
    const kinds = new Set(entries.map(([key]) => (key === null ? null : typeof key === 'string')));
    // Keys that Python cannot compare stay in their order.
    return kinds.size > 1 ? entries : entries.sort(([a], [b]) => compare(a, b));
  }

  private blockCollection(collection: Value[] | Dict, place: Place): void {
    if (Array.isArray(collection)) {
      for (const item of collection) {
        this.entryMark('-', place.margin);
        this.node(item, place);
      }
      return;
    }
    for (const [key, value] of this.entries(collection)) {
      const isKey = isShortKey(key);
      if (isKey) this.moveTo(place.margin);
      else this.entryMark('?', place.margin);
      this.node(key, { ...place, isKey });
      if (isKey) this.put(':');
      else this.entryMark(':', place.margin);
      this.node(value, { ...place, inMapping: true });
    }
  }

  private flowCollection(collection: Value[] | Dict, place: Place): void {
    const isList = Array.isArray(collection);
    const wrap = (): void => {
      if (this.column > this.width) this.moveTo(place.margin);
    };
    this.word(isList ? '[' : '{');
    this.afterSpace = true;
    let first = true;
    for (const [key, value] of isList ? collection.entries() : this.entries(collection)) {
      if (!first) this.put(',');
      first = false;
      wrap();
      if (!isList) {
        const isKey = isShortKey(key);
        if (!isKey) this.word('?');
        this.node(key, { ...place, isKey });
        if (!isKey) wrap();
        this.put(isKey || this.afterSpace ? ':' : ' :');
      }
      this.node(value, place);
    }
    this.put(isList ? ']' : '}');
  }

  private bytes(value: Uint8Array, margin: number, place: Place): void {
    const lines =
      Buffer.from(value)
        .toString('base64')
        .match(/.{1,76}/g) ?? [];
    this.word('!!binary');
    if (place.inFlow || lines.length === 0) {
      this.word(`"${lines.map((line) => `${line}\\n`).join('')}"`);
      return;
    }
    this.word('|');
    for (const line of lines) {
      this.moveTo(margin);
      this.put(line);
    }
  }

  private text(text: string, margin: number, { inFlow, isKey }: Place): void {
    const isMultiline = BREAK.test(text);
    let quote = '';
    if (this.needsEscape.test(text) || / [\n\u2028\u2029]|[\n\u2028\u2029] /.test(text)) quote = '"';
    else if (isMultiline || NEVER_PLAIN.test(text) || (inFlow && /[,?[\]{}:]/.test(text)) || !readsAsText(text))
      quote = "'";
    this.word(quote);
    const characters = Array.from(text);
    for (const [index, character] of characters.entries()) {
      const before = characters[index - 1];
      const after = characters[index + 1];
      const isInner = before !== undefined && before !== ' ' && after !== undefined;
      if (character === ' ' && isInner && !isKey && this.column > this.width && (after !== ' ' || quote === '"')) {
        this.moveTo(margin);
        if (after === ' ') this.put('\\');
      } else if (quote === '"') {
        this.put(this.escape(character));
      } else if (isMultiline && BREAK.test(character)) {
        // A single newline would be folded into a space.
        if (character === '\n' && !BREAK.test(before ?? '')) this.endLine();
        this.endLine(character);
        if (!BREAK.test(after ?? '')) this.moveTo(margin);
      } else {
        this.put(character === quote ? "''" : character);
      }
    }
    this.put(quote);
  }

  private escape(character: string): string {
    if (!this.needsEscape.test(character) && !BREAK.test(character) && !/["\\]/.test(character)) return character;
    return escapeYaml(character);
  }
}

/** How a character is written inside double quotes. */
export function escapeYaml(character: string): string {
  const hex = (character.codePointAt(0) ?? 0).toString(16).toUpperCase();
  const [letter, width] = hex.length <= 2 ? ['x', 2] : hex.length <= 4 ? ['u', 4] : ['U', 8];
  return `\\${ESCAPES[character] ?? letter + hex.padStart(width, '0')}`;
}

function isShortKey(key: Key): boolean {
  return typeof key !== 'string' || (!BREAK.test(key) && Buffer.byteLength(key) <= MAX_KEY_BYTES);
}

function spell(value: Value): string {
  if (value instanceof Opaque) return 'NULL';
  if (value === null || typeof value === 'boolean') return String(value);
  return isFloat(value)
    ? repr(value)
        .replace(/inf|nan/, '.$&')
        .replace(/^(-?\d)e/, '$1.0e')
    : repr(value);
}
