// A parser counts the lines that Jinja produced. People need the line that they wrote.
import { PinchError } from '../errors.ts';

const LINES_AROUND = 3;
const MAX_LINE_LENGTH = 200;

export function explainRendered(error: PinchError, template: string, rendered: string, showLines: boolean): PinchError {
  if (error.location?.line === undefined) return error;
  const { file, line } = error.location;
  const lines = rendered.split('\n');
  const place = template === rendered ? '' : ` (line ${line} after rendering)`;
  const origin = template === rendered ? line : findOrigin(template.split('\n'), lines[line - 1] ?? '');
  return new PinchError(error.reason + place + (showLines ? excerpt(lines, line) : ''), { file, line: origin });
}

/** The template's line, if only one could have produced the rendered one. */
function findOrigin(template: readonly string[], rendered: string): number | undefined {
  const wanted = rendered.trim();
  const origins = template.flatMap((line, index) => {
    const [first = '', ...others] = line.trim().split(/\{[{%#].*?[}%#]\}/);
    if (first + others.join('') === '') return [];
    const fits =
      others.length === 0
        ? wanted === first
        : wanted.startsWith(first) &&
          wanted.endsWith(others.at(-1) ?? '') &&
          others.every((piece) => wanted.includes(piece));
    return fits ? [index + 1] : [];
  });
  return origins.length === 1 ? origins[0] : undefined;
}

function excerpt(lines: readonly string[], line: number): string {
  const first = Math.max(line - LINES_AROUND, 1);
  return lines
    .slice(first - 1, line + LINES_AROUND)
    .map(
      (text, index) =>
        `\n${first + index === line ? '>' : ' '}${String(first + index).padStart(5)} | ${text.slice(0, MAX_LINE_LENGTH)}`,
    )
    .join('');
}
