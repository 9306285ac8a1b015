// An error in what Jinja produced, told with the template's line and the rendered ones.
import { PinchError } from '../errors.ts';
import { originFinder } from './origin.ts';

const LINES_AROUND = 3;
const MAX_LINE_LENGTH = 200;

export function explainRendered(error: PinchError, template: string, rendered: string, showLines: boolean): PinchError {
  if (error.location?.line === undefined) return error;
  const { file, line } = error.location;
  const lines = rendered.split('\n');
  const place = template === rendered ? '' : ` (line ${line} after rendering)`;
  const origin = originFinder(template, rendered)(line);
  return new PinchError(error.reason + place + (showLines ? excerpt(lines, line) : ''), { file, line: origin });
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
