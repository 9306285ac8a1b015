// A parser counts the lines that Jinja produced. People need the line that they wrote.
import type { Location } from '../errors.ts';
import { lineOf } from '../formats/yaml.ts';
import type { Dict, Key, Value } from '../values/value.ts';

export type Locate = (container: Dict | Value[], key: Key) => Location;

/** How far back to look for a line that only one of the template's could have produced. */
const LOOK_BACK = 40;

const origins = new WeakMap<object, (line: number) => number | undefined>();

/** Maps a rendered line to the template's, by its text and by the lines before it. It does no work until asked. */
export function originFinder(template: string, rendered: string): (line: number) => number | undefined {
  if (template === rendered) return (line) => line;
  let patterns: string[][] | undefined;
  let lines: string[] | undefined;
  const known = new Map<string, number[]>();
  const candidatesOf = (line: number): number[] => {
    patterns ??= template.split('\n').map((each) => each.trim().split(/\{[{%#].*?[}%#]\}/));
    lines ??= rendered.split('\n');
    const text = lines[line - 1]?.trim() ?? '';
    const found = known.get(text) ?? bestFits(patterns, text);
    known.set(text, found);
    return found;
  };
  return (line) => {
    if (candidatesOf(line).length === 0) return undefined;
    let start = line;
    while (start > Math.max(line - LOOK_BACK, 0) && candidatesOf(start).length !== 1) start -= 1;
    if (start > 0 && candidatesOf(start).length !== 1) return undefined;
    let origin = 0;
    for (let at = Math.max(start, 1); at <= line; at += 1) {
      const candidates = candidatesOf(at);
      // With none further down, a loop has gone round.
      origin = candidates.find((each) => each > origin) ?? candidates.at(-1) ?? origin;
    }
    return origin;
  };
}

/** The lines that could have produced the text, and of those the ones that leave least to Jinja. */
function bestFits(patterns: readonly string[][], text: string): number[] {
  let best: number[] = [];
  let longest = 1;
  patterns.forEach((pieces, index) => {
    const fits =
      pieces.length === 1
        ? text === pieces[0]
        : text.startsWith(pieces[0] ?? '') &&
          text.endsWith(pieces.at(-1) ?? '') &&
          pieces.every((piece) => text.includes(piece));
    const fixed = fits ? pieces.join('').length : 0;
    if (fixed > longest) [best, longest] = [[], fixed];
    if (fixed === longest) best.push(index + 1);
  });
  return best;
}

export function rememberOrigins(data: Value, template: string, rendered: string): void {
  if (typeof data === 'object' && data !== null) origins.set(data, originFinder(template, rendered));
}

/** Finds the keys and items of what `renderSls` returned in the file that it came from. */
export function locator(data: Value, file: string): Locate {
  const findOrigin = typeof data === 'object' && data !== null ? origins.get(data) : undefined;
  return (container, key) => new LazyLocation(file, container, key, findOrigin);
}

/** Few locations are ever shown, so the line is worked out only then. */
class LazyLocation implements Location {
  constructor(
    readonly file: string,
    private readonly container: Dict | Value[],
    private readonly key: Key,
    private readonly findOrigin?: (line: number) => number | undefined,
  ) {}

  get line(): number | undefined {
    const line = lineOf(this.container, this.key);
    return line !== undefined && this.findOrigin ? this.findOrigin(line) : line;
  }
}
