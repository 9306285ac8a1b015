// The text of a parameter: `${path}` references, which may nest, `$[…]` queries, and their escapes.
import { PinchError } from '../../states/errors.ts';

const MOST_NESTING = 32;

export class Reference {
  /** Its path, unless that holds references too. */
  readonly keys: readonly string[] | undefined;

  constructor(readonly parts: readonly PathPart[]) {
    this.keys = parts.every((part) => typeof part === 'string') ? splitPath(parts.join('')) : undefined;
  }

  toString(): string {
    return `\${${this.parts.join('')}}`;
  }
}

export type PathPart = string | Reference;
export type Part = PathPart | { readonly query: string };

// An escape is a backslash before a mark, and two backslashes there are one.
const OUTER_TEXT = /\\(\\)(?=\$[{[]|[}\]])|\\(\$[{[])|((?:(?!\\{0,2}\$[{[]).)+)/sy;
const INNER_TEXT = /\\(\\)(?=\$[{[]|[}\]])|\\(\$\{|\})|((?:(?!\\{0,2}(?:\$\{|\})).)+)/sy;

export function hasMarks(text: string): boolean {
  return text.includes('${') || text.includes('$[');
}

/** Its errors quote nothing of the text, which may be a secret. */
export function parseParts(text: string): Part[] {
  if (!hasMarks(text)) return [text];
  let position = 0;

  function malformed(problem: string): PinchError {
    return new PinchError(`${problem} (write \\$ for a dollar sign that starts no reference or query)`);
  }

  function query(): Part {
    const end = text.indexOf(']', position);
    if (end < 0) throw malformed("a query lacks its closing ']'");
    const part = { query: text.slice(position + 2, end) };
    position = end + 1;
    return part;
  }

  function reference(depth: number): Part {
    if (depth > MOST_NESTING) throw new PinchError(`references nest more than ${MOST_NESTING} deep`);
    position += 2;
    // Queries are looked for only outside references.
    const inner = parts(depth) as PathPart[];
    if (text[position] !== '}') throw malformed("a reference lacks its closing '}'");
    if (inner.length === 0) throw malformed('a reference is empty');
    position += 1;
    return new Reference(inner);
  }

  function literal(pattern: RegExp): string | undefined {
    pattern.lastIndex = position;
    const match = pattern.exec(text);
    position += match?.[0].length ?? 0;
    return match?.[1] ?? match?.[2] ?? match?.[3];
  }

  function parts(depth: number): Part[] {
    const found: Part[] = [];
    for (;;) {
      let part: Part | undefined;
      if (text.startsWith('${', position)) part = reference(depth + 1);
      else if (depth === 0 && text.startsWith('$[', position)) part = query();
      else part = literal(depth === 0 ? OUTER_TEXT : INNER_TEXT);
      if (part === undefined) return found;
      const last = found.at(-1);
      if (typeof part === 'string' && typeof last === 'string') found[found.length - 1] = last + part;
      else found.push(part);
    }
  }

  return parts(0);
}

/** The keys of a path. A colon after a backslash does not divide. */
export function splitPath(path: string): string[] {
  return path.split(/(?<!\\):/);
}
