// Any value as an indented outline: the default at a terminal.
import { str } from '../../states/values/print.ts';
import { type Dict, isDict, type Value } from '../../states/values/value.ts';
import { type Colour, oneLine, type Paint, splitLines } from './style.ts';

export const RULE = '----------';

export function nested(value: Value, paint: Paint, indent = 0, failed = false): string[] {
  const lines: string[] = [];
  const keyColour = failed ? 'red' : 'cyan';
  const add = (depth: number, colour: Colour, text: string, suffix = ''): void => {
    lines.push(' '.repeat(depth) + paint(colour, text) + suffix);
  };

  function addScalar(scalar: Value, depth: number, bullet: string): void {
    const texts = splitLines(str(scalar));
    for (const [index, text] of (texts.length === 0 && bullet ? [''] : texts).entries()) {
      add(depth, typeof scalar === 'string' ? 'green' : 'number', (index ? ' '.repeat(bullet.length) : bullet) + text);
    }
  }

  function addDict(entries: Dict, depth: number): void {
    if (depth > 0) add(depth, keyColour, RULE);
    const sorted = [...entries].sort(([a], [b]) => (str(a) < str(b) ? -1 : 1));
    for (const [key, item] of sorted) {
      add(depth, keyColour, oneLine(str(key)), ':');
      if (key !== 'diff' || typeof item !== 'string') addValue(item, depth + 4, '');
      else for (const line of item.replace(/\n$/, '').split('\n')) add(depth + 4, diffColour(line), line);
    }
  }

  function addValue(item: Value, depth: number, bullet: string): void {
    if (isDict(item)) addDict(item, depth);
    else if (!Array.isArray(item)) addScalar(item, depth, bullet);
    else {
      for (const each of item) {
        const container = Array.isArray(each) || isDict(each);
        if (container) add(depth, 'green', '|_');
        addValue(each, container ? depth + 2 : depth, '- ');
      }
    }
  }

  addValue(value, indent, '');
  return lines;
}

function diffColour(line: string): Colour {
  if (line.startsWith('-')) return 'red';
  return line.startsWith('+') ? 'green' : 'cyan';
}
