// YAML as Salt reads it. js-yaml parses; the values are built here from its events.
import {
  type AliasEvent,
  CHOMPING_MODE,
  EVENT_ID,
  type Event,
  getScalarValue,
  type MappingEvent,
  parseEvents,
  SCALAR_STYLE,
  type ScalarEvent,
  type SequenceEvent,
  YAMLException,
} from 'js-yaml';
import { PinchError } from '../errors.ts';
import { str } from '../values/print.ts';
import { type Dict, isDict, isKey, type Key, keyFor, type Value } from '../values/value.ts';
import { Lines } from './yaml-lines.ts';
import { tightenYaml } from './yaml-loose.ts';
import { pastingFault } from './yaml-pasted.ts';
import { readBoolean, readFloat, readInteger, readPlainScalar } from './yaml-scalars.ts';

export interface YamlOptions {
  /** Reads as plain PyYAML does: `0644` is octal, and a repeated key replaces the earlier one. */
  readonly pyyaml?: boolean;
}

export const MAX_DEPTH = 100;
/** How many values the aliases of one document may stand for. Text counts once more for every 32 characters. */
const MAX_ALIASED_VALUES = 1_000_000;
const ABSENT = -1;
const FIRST_ON_LINE = /(?<=^[ -]*)/my;

type NodeEvent = ScalarEvent | SequenceEvent | MappingEvent;

/** Its errors never quote a value, since the text may be pillar. */
export function loadYaml(text: string, file: string, options: YamlOptions = {}): Value {
  const source = text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
  return new Builder(parse(source, file), file, options.pyyaml ?? false).document();
}

/** The line of a key or item in a mapping or list that `loadYaml` returned. */
export function lineOf(container: Dict | Value[], key: Key): number | undefined {
  return Lines.find(container, key);
}

interface Parsed {
  readonly source: string;
  readonly events: readonly Event[];
}

function parse(written: string, file: string, tightened = false): Parsed {
  try {
    const source = tightened ? tightenYaml(written) : written;
    return { source, events: parseEvents(source, { maxDepth: MAX_DEPTH }) };
  } catch (error) {
    if (error instanceof RangeError) throw new PinchError('invalid YAML: a value is too long', { file });
    if (!(error instanceof YAMLException)) throw error;
    if (!tightened) return parse(written, file, true);
    const line = (error.mark?.line ?? 0) + 1;
    // The parser may notice only on the next line.
    for (const [index, text] of written.split('\n', line).entries()) {
      const fault = index >= line - 2 && pastingFault(text);
      if (fault) throw new PinchError(`invalid YAML: ${fault}`, { file, line: index + 1 });
    }
    // The few reasons that quote the input are all about tags.
    const reason = /\btag\b/.test(error.reason) ? "a malformed tag (quote a value that starts with '!')" : error.reason;
    throw new PinchError(`invalid YAML: ${reason}`, { file, line });
  }
}

function isBare(event: Event): boolean {
  return event.type === EVENT_ID.SCALAR && event.style === SCALAR_STYLE.PLAIN && event.tagStart === ABSENT;
}

class Builder {
  private readonly source: string;
  private readonly events: readonly Event[];
  private readonly anchors = new Map<string, { value: Value; size: number; height: number }>();
  private next = 0;
  private line = 1;
  private lineEnd: number;
  private built = 0;
  private aliased = 0;
  /** The greatest depth reached inside the anchored node that is being built. */
  private deepest = 0;

  constructor(
    parsed: Parsed,
    private readonly file: string,
    private readonly pyyaml: boolean,
  ) {
    this.source = parsed.source;
    this.events = parsed.events;
    this.lineEnd = this.source.indexOf('\n');
  }

  document(): Value {
    if (this.events.length === 0) return null;
    this.next = 1;
    const value = this.node(0);
    if (this.next + 1 < this.events.length) {
      this.next += 2;
      this.locate();
      this.fail('a second document starts here, but only one is allowed');
    }
    return value;
  }

  private fail(reason: string, line = this.line): never {
    throw new PinchError(`invalid YAML: ${reason}`, { file: this.file, line });
  }

  /** Moves `line` on to the next event, and returns that event. */
  private locate(): NodeEvent | AliasEvent {
    const event = this.events[this.next] as NodeEvent | AliasEvent;
    let offset = event.anchorStart;
    if (event.type === EVENT_ID.SCALAR) offset = event.valueStart;
    else if (event.type !== EVENT_ID.ALIAS) offset = event.start;
    while (this.lineEnd !== ABSENT && this.lineEnd < offset) {
      this.line += 1;
      this.lineEnd = this.source.indexOf('\n', this.lineEnd + 1);
    }
    return event;
  }

  private atEnd(): boolean {
    if (this.events[this.next]?.type !== EVENT_ID.POP) return false;
    this.next += 1;
    return true;
  }

  private node(depth: number): Value {
    const event = this.locate();
    this.next += 1;
    if (event.type === EVENT_ID.ALIAS) return this.alias(event, depth);
    if (event.anchorStart === ABSENT) return this.content(event, depth);
    const name = this.source.slice(event.anchorStart, event.anchorEnd);
    if (!/^[\w-]+$/.test(name)) this.fail("a malformed anchor (quote a value that starts with '&')");
    if (this.anchors.has(name)) this.fail('this anchor is defined twice');
    const { deepest } = this;
    const before = this.built + this.aliased;
    this.deepest = depth;
    const value = this.content(event, depth);
    this.anchors.set(name, { value, size: this.built + this.aliased - before, height: this.deepest - depth });
    this.deepest = Math.max(deepest, this.deepest);
    return value;
  }

  private alias(event: AliasEvent, depth: number): Value {
    const anchor = this.anchors.get(this.source.slice(event.anchorStart, event.anchorEnd));
    if (!anchor) this.fail("this alias follows no complete anchor of its name (quote a value that starts with '*')");
    this.aliased += anchor.size;
    this.deepest = Math.max(this.deepest, depth + anchor.height);
    if (this.aliased > MAX_ALIASED_VALUES) this.fail(`aliases expand to more than ${MAX_ALIASED_VALUES} values`);
    if (this.deepest > MAX_DEPTH) this.fail(`aliases nest more than ${MAX_DEPTH} levels deep`);
    return anchor.value;
  }

  private content(event: NodeEvent, depth: number): Value {
    this.built += 1;
    if (depth > this.deepest) this.deepest = depth;
    const tag = event.tagStart === ABSENT ? '!' : this.tagOf(event);
    if (event.type === EVENT_ID.SCALAR) return this.scalar(event, tag);
    const isList = event.type === EVENT_ID.SEQUENCE;
    if (tag !== '!' && !(isList ? tag === '!!seq' : tag === '!!map' || tag === '!!omap')) this.refuseTag(tag);
    return isList ? this.sequence(depth + 1) : this.mapping(depth + 1);
  }

  private tagOf(event: NodeEvent): string {
    return this.source.slice(event.tagStart, event.tagEnd).replace(/^!<tag:yaml\.org,2002:(.*)>$/, '!!$1');
  }

  private refuseTag(tag: string): never {
    const isStandard = /^!!(?:str|int|float|bool|null|binary|seq|map|omap|set|pairs|python\/\w+)$/.test(tag);
    this.fail(
      isStandard
        ? `the tag ${tag} cannot be used on this value`
        : "an unknown tag (quote a value that starts with '!')",
    );
  }

  private scalar(event: ScalarEvent, tag: string): Value {
    const text = this.textOf(event);
    this.built += text.length >> 5;
    if (event.tagStart === ABSENT && event.style !== SCALAR_STYLE.PLAIN) return text;
    if (event.style === SCALAR_STYLE.PLAIN && text.includes('\u00a0')) this.refuseNoBreakSpace(event);
    switch (tag) {
      case '!':
        return text === '' && event.tagStart !== ABSENT ? text : readPlainScalar(text, this.pyyaml);
      case '!!str':
      case '!!python/unicode':
      case '!!timestamp':
        return text;
      case '!!null':
        return null;
      case '!!binary':
        return Buffer.from(text, 'base64');
      case '!!bool':
        return readBoolean(text) ?? this.refuseTag(tag);
      case '!!int':
        return readInteger(text.trim(), this.pyyaml) ?? this.refuseTag(tag);
      case '!!float':
        return readFloat(text.trim()) ?? this.refuseTag(tag);
      default:
        return this.refuseTag(tag);
    }
  }

  /** It would make a key and its value one text, or move a key to another level. */
  private refuseNoBreakSpace({ valueStart, valueEnd }: ScalarEvent): void {
    FIRST_ON_LINE.lastIndex = valueStart;
    const fault = FIRST_ON_LINE.test(this.source) && pastingFault(this.source.slice(valueStart, valueEnd));
    if (fault) this.fail(fault);
  }

  private textOf(event: ScalarEvent): string {
    const { source } = this;
    const text = getScalarValue(source, event);
    const isBlock = event.style === SCALAR_STYLE.LITERAL_BLOCK || event.style === SCALAR_STYLE.FOLDED_BLOCK;
    // js-yaml supplies the newline that a block at the very end of the text lacks. PyYAML does not.
    const lacksNewline = isBlock && event.valueEnd === source.length && !source.endsWith('\n');
    return lacksNewline && event.chomping !== CHOMPING_MODE.STRIP ? text.replace(/\n$/, '') : text;
  }

  private sequence(depth: number): Value[] {
    const items: Value[] = [];
    const places: Key[] = [];
    while (!this.atEnd()) {
      this.locate();
      places.push(items.length, this.line);
      items.push(this.node(depth));
    }
    new Lines(items, places);
    return items;
  }

  private mapping(depth: number): Dict {
    let entries: Dict = new Map();
    const places: Key[] = [];
    let inherited: Dict[] | undefined;
    while (!this.atEnd()) {
      const event = this.locate();
      const { line } = this;
      const key = keyFor(entries, this.key(this.node(depth), line));
      const value = this.node(depth);
      if (key === '<<' && isBare(event)) {
        const sources = Array.isArray(value) ? [...value].reverse() : [value];
        if (!sources.every(isDict)) this.fail("'<<' takes a mapping or a list of mappings", line);
        inherited = [...(inherited ?? []), ...sources];
        continue;
      }
      if (!this.pyyaml && entries.has(key)) this.fail(`the key '${str(key)}' appears twice in one mapping`, line);
      entries.set(key, value);
      places.push(key, line);
    }
    if (inherited) entries = this.inherit(inherited, entries);
    new Lines(entries, places);
    return entries;
  }

  private key(value: Value, line: number): Key {
    if (isKey(value)) return value;
    return this.fail('a key must be a single value (is this a {{ … }} that Jinja did not render?)', line);
  }

  /** Merged keys come first. */
  private inherit(sources: readonly Dict[], own: Dict): Dict {
    const entries: Dict = new Map();
    for (const source of sources) {
      for (const [key, value] of source) {
        if (!this.pyyaml && own.has(key)) continue;
        if (!this.pyyaml && entries.has(key)) this.fail(`'<<' brings in the key '${str(key)}' twice`);
        entries.set(key, value);
      }
    }
    for (const [key, value] of own) entries.set(key, value);
    return entries;
  }
}
