// Unified diffs in the form that Salt reports.
import type * as Library from 'diff';

const CONTEXT = 3;
/** Past this many edits the search, whose cost is quadratic, gives way to "all of this became all of that". */
const MAX_EDITS = 600;

interface Line {
  readonly mark: ' ' | '-' | '+';
  readonly text: string;
}

/** Lines with their ends. */
export function splitLines(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

/** Empty if the texts are equal. */
export function unifiedDiff(before: string, after: string): string {
  if (before === after) return '';
  const lines = compare(splitLines(before), splitLines(after));
  let diff = '--- \n+++ \n';
  let [position, oldLine, newLine] = [0, 0, 0];
  for (const [start, end] of hunksOf(lines)) {
    oldLine += start - position;
    newLine += start - position;
    const hunk = lines.slice(start, end);
    const oldCount = hunk.filter(({ mark }) => mark !== '+').length;
    const newCount = hunk.filter(({ mark }) => mark !== '-').length;
    diff += `@@ -${range(oldLine, oldCount)} +${range(newLine, newCount)} @@\n`;
    diff += hunk.map(({ mark, text }) => mark + text).join('');
    [position, oldLine, newLine] = [end, oldLine + oldCount, newLine + newCount];
  }
  return diff;
}

function compare(before: string[], after: string[]): Line[] {
  const shorter = Math.min(before.length, after.length);
  let head = 0;
  while (head < shorter && before[head] === after[head]) head += 1;
  let tail = 0;
  while (tail < shorter - head && before.at(-1 - tail) === after.at(-1 - tail)) tail += 1;
  return [
    ...marked(' ', before.slice(0, head)),
    ...align(before.slice(head, before.length - tail), after.slice(head, after.length - tail)),
    ...marked(' ', before.slice(before.length - tail)),
  ];
}

function align(before: string[], after: string[]): Line[] {
  const wholesale = (): Line[] => [...marked('-', before), ...marked('+', after)];
  if (Math.min(before.length, after.length) === 0) return wholesale();
  // Loaded here, because a run that changes nothing never needs it.
  const { diffArrays } = require('diff/lib/diff/array.js') as typeof Library;
  const parts = diffArrays(before, after, { maxEditLength: MAX_EDITS });
  return parts?.flatMap((part) => marked(part.added ? '+' : part.removed ? '-' : ' ', part.value)) ?? wholesale();
}

function marked(mark: Line['mark'], texts: readonly string[]): Line[] {
  return texts.map((text) => ({ mark, text }));
}

function hunksOf(lines: readonly Line[]): [start: number, end: number][] {
  const hunks: [number, number][] = [];
  lines.forEach(({ mark }, index) => {
    if (mark === ' ') return;
    const last = hunks.at(-1);
    const end = Math.min(lines.length, index + CONTEXT + 1);
    if (last && index - CONTEXT <= last[1]) last[1] = end;
    else hunks.push([Math.max(0, index - CONTEXT), end]);
  });
  return hunks;
}

function range(linesBefore: number, count: number): string {
  if (count === 1) return String(linesBefore + 1);
  return `${count === 0 ? linesBefore : linesBefore + 1},${count}`;
}
