// What text picks up on its way from a web page, a chat or an editor, and a parser would blame on something else.

const NO_BREAK_SPACE_AS_SYNTAX = /^[ -]*(?:[^\s:-][^\s:]*:)?\u00a0/;

export function pastingFault(line: string): string | undefined {
  if (line.includes('\0')) return 'it holds null bytes, as UTF-16 does: save the file as UTF-8';
  if (line.startsWith('```')) return 'this line is a Markdown fence: remove it';
  if (NO_BREAK_SPACE_AS_SYNTAX.test(line)) return 'a no-break space (U+00A0) stands where YAML needs a plain one';
  return undefined;
}
