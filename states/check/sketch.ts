// What a template prints on any device: the text of all its branches, with holes for computed values.
import type { Body } from '../jinja/syntax/tree.ts';
import { isDict, type Value } from '../values/value.ts';

/** Private-use characters, which YAML takes as plain text. A number follows a hole, so that no two keys are equal. */
export const HOLE = '\uE000';
const BRANCH = '\uE001';

export interface SketchLine {
  readonly text: string;
  /** In the template. */
  readonly line: number;
  /** Whether a condition or a loop starts or ends just before it. */
  readonly afterBranch: boolean;
}

/** A top-level key with the lines below it. */
export interface Paragraph {
  readonly lines: readonly SketchLine[];
  /** Whether its shape is the same on every device, so that it can be parsed by itself. */
  readonly fixed: boolean;
}

/** Holes that may hold a list or whole lines. */
const SHAPING_HOLE = new RegExp(
  [
    `^\\s*(?:- )?(?:[\\w.]+:)?${HOLE}\\d+\\s*$`, // alone, as an item, or right after a colon
    `^(?!\\s*- ).*:\\s+${HOLE}\\d+\\s*$`, // as the body of an ID or a state
    `- (?:names|require|watch|prereq|onchanges)\\w*:\\s+${HOLE}`,
  ].join('|'),
);
const ONLY_HOLE = new RegExp(`^\\s*${HOLE}\\d+\\s*$`);
const ALIAS = /[\s[,]\*\w/;

/** Whether some part of a value is known only on a device. */
export function isComputed(value: Value): boolean {
  if (typeof value === 'string') return value.includes(HOLE) || value.startsWith('__slot__:');
  return Array.isArray(value) ? value.some(isComputed) : isDict(value) && [...value].flat().some(isComputed);
}

/** Such a line, a macro's call for one, may print anything. */
export function isWhollyComputed({ text }: SketchLine): boolean {
  return ONLY_HOLE.test(text);
}

export function sketch(body: Body): Paragraph[] {
  const groups: SketchLine[][] = [];
  for (const line of linesOf(body)) {
    const last = groups.at(-1);
    const isKey = /^[^\s-]/.test(line.text) && !isWhollyComputed(line);
    if (isKey || !last) groups.push([line]);
    else last.push(line);
  }
  return groups.map((lines, index) => {
    const goesOn = groups[index + 1]?.[0]?.afterBranch && lines.at(-1)?.text.trimEnd().endsWith(':');
    const varies = lines.some(
      ({ text, afterBranch }, at) => (at > 0 && afterBranch) || SHAPING_HOLE.test(text) || ALIAS.test(text),
    );
    return { lines, fixed: !goesOn && !varies && /^\S/.test(lines[0]?.text ?? '') };
  });
}

/** Without blank lines and comments. */
function linesOf(body: Body): SketchLine[] {
  const raw: { text: string; line?: number }[] = [{ text: '' }];
  let holes = 0;
  const hole = (): string => `${HOLE}${holes++}`;
  const write = (text: string, line: number): void => {
    text.split('\n').forEach((piece, index) => {
      if (index > 0) raw.push({ text: '' });
      const current = raw.at(-1) ?? { text: '' };
      current.text += piece;
      if (piece !== BRANCH && piece.trim() !== '') current.line ??= line + index;
    });
  };
  const visit = (statements: Body): void => {
    for (const each of statements) {
      if (each.kind === 'text') write(each.text, each.line);
      else if (each.kind === 'print' || each.kind === 'include') {
        // After `{{-` at the start of a line, the value brings its own line break.
        write(`${(raw.at(-1)?.line ?? each.line) < each.line ? '\n ' : ''}${hole()}`, each.line);
      } else if (each.kind === 'if' || each.kind === 'for') {
        for (const branch of [each.body, each.otherwise, []]) {
          write(BRANCH, each.line);
          visit(branch);
        }
      } else if ('body' in each) visit(each.body);
    }
  };
  visit(body);

  const lines: SketchLine[] = [];
  let afterBranch = false;
  for (const { text: marked, line = 1 } of raw) {
    const pieces = marked.split(BRANCH);
    const printed = pieces.filter((piece) => piece.trim() !== '');
    afterBranch ||= pieces.length > 1 && pieces[0]?.trim() === '';
    // A line that is put together from several branches could be anything.
    const text = printed.length > 1 ? `${/^\s*/.exec(pieces[0] ?? '')?.[0]}${hole()}` : pieces.join('');
    if (printed.length === 0 || /^\s*#|^(?:---|\.\.\.)\s*$/.test(text)) {
      afterBranch ||= pieces.length > 1;
      continue;
    }
    lines.push({ text, line, afterBranch });
    afterBranch = pieces.length > 1 && pieces.at(-1)?.trim() === '';
  }
  return lines;
}
