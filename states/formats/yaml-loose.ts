// Salt's parser lets brackets and quotes run on at any indentation, and real trees rely on that. js-yaml does not.

const ENTRY = /[-?:](?:[ \t]+|(?=\n|$))/y;
const PROPERTIES = /(?:[&!][^ \t\n]*[ \t]*)*/y;
const BLOCK_PLAIN = /(?:[^ \t\n:]|:(?=[^ \t\n])|[ \t]+(?=[^ \t\n#]))*/y;
const COLON = /[ \t]*:(?:[ \t]+|(?=\n|$))/y;
const FLOW_TOKEN =
  /[ \t\n]+|#[^\n]*|[[\]{},:]|\?(?=[ \t\n])|"[^"\\]*(?:\\.[^"\\]*)*"|'[^']*(?:''[^']*)*'|[&!][^ \t\n[\]{},]*|(?:[^ \t\n[\]{},:]|:(?![ \t\n[\]{},])|[ \t\n]+(?=[^ \t\n#]))+/sy;
/** Bounds how much the text can grow. */
const MAX_COLUMN = 200;

/** Rewrites the text so that js-yaml accepts it. Its meaning and its line numbers stay. */
export function tightenYaml(text: string): string {
  let output = '';
  let position = 0;
  /** The column of the latest key or dash. */
  let parent = -1;
  let inScalar = false;

  const peek = (pattern: RegExp): string => {
    pattern.lastIndex = position;
    return pattern.exec(text)?.[0] ?? '';
  };
  const copy = (pattern: RegExp): string => {
    const piece = peek(pattern);
    output += piece;
    position += piece.length;
    return piece;
  };

  const copyFlow = (): void => {
    const newline = `\n${' '.repeat(Math.min(Math.max(parent, 0), MAX_COLUMN) + 1)}`;
    let depth = 0;
    do {
      const token = peek(FLOW_TOKEN);
      if (token === '') return;
      position += token.length;
      if (token === '[' || token === '{') depth += 1;
      if (token === ']' || token === '}') depth -= 1;
      if (token === '-' && /[,\]}]/.test(text.charAt(position))) output += "'-'";
      else output += token.replaceAll('\n', newline);
      if (text[position] === '#') output += ' ';
    } while (depth > 0);
  };

  /** Returns whether deeper lines would continue the node as text. */
  const copyNode = (): boolean => {
    copy(PROPERTIES);
    const first = text.charAt(position);
    if (first === '#') return false;
    if (!/["'[{]/.test(first)) return copy(BLOCK_PLAIN) !== '';
    copyFlow();
    return false;
  };

  while (position < text.length) {
    const lineStart = position;
    const indent = copy(/ */y).length;
    const isBlank = peek(/[ \t]*\n/y) !== '';
    if (!isBlank && !(inScalar && indent > parent)) {
      if (indent === 0) copy(/---(?:[ \t]+|$)/my);
      if (indent === parent && /[|>]/.test(text.charAt(position))) output += ' ';
      for (let column = position - lineStart; copy(ENTRY) !== ''; column = position - lineStart) parent = column;
      const column = position - lineStart;
      inScalar = copyNode();
      if (copy(COLON) !== '') {
        parent = column;
        inScalar = copyNode();
      }
    }
    copy(/[^\n]*\n?/y);
  }
  return output;
}
