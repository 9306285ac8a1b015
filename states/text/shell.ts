// Words as a POSIX shell quotes them, without any expansion: Python's shlex.
import { PinchError } from '../errors.ts';

export function splitWords(line: string): string[] {
  const words: string[] = [];
  let word: string | undefined;
  for (const [piece] of line.matchAll(/[ \t\r\n]+|'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^ \t\r\n'"\\]+|./gs)) {
    if (/^[ \t\r\n]/.test(piece)) {
      if (word !== undefined) words.push(word);
      word = undefined;
    } else word = (word ?? '') + unquote(piece);
  }
  return word === undefined ? words : [...words, word];
}

function unquote(piece: string): string {
  if (piece === '\\') throw new PinchError('the command ends in a backslash');
  if (piece === '"' || piece === "'") throw new PinchError(`the command has a ${piece} that is never closed`);
  if (piece.startsWith('\\')) return piece.slice(1);
  if (piece.startsWith("'")) return piece.slice(1, -1);
  return piece.startsWith('"') ? piece.slice(1, -1).replace(/\\(["\\])/g, '$1') : piece;
}

export function quoteWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`;
}
