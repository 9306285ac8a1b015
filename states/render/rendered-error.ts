// An error in what Jinja produced, told with the template's line and the rendered ones.
import { PinchError } from '../errors.ts';
import type { Trace } from './origin.ts';

const LINES_AROUND = 3;
const MAX_LINE_LENGTH = 200;

export function explainRendered(
  error: PinchError,
  rendered: string,
  trace: Trace | undefined,
  showLines: boolean,
): PinchError {
  const { location } = error;
  if (location?.line === undefined) return error;
  const origin = trace?.(location.line) ?? location;
  const place = origin.line === location.line ? '' : ` (line ${location.line} after rendering)`;
  return new PinchError(error.reason + place + (showLines ? excerpt(rendered.split('\n'), location.line) : ''), origin);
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
