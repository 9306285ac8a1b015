import type { Location } from '../errors.ts';
import { checkTextSize } from './limits.ts';

interface Piece {
  readonly offset: number;
  readonly origin: Location;
  /** Text of the template itself advances line by line with its source; a printed value does not. */
  readonly isLiteral: boolean;
}

export class Output {
  text = '';
  /** True after `extends`, when only the parent's layout prints. */
  muted = false;

  write(text: string, _origin: Location, _isLiteral: boolean): void {
    this.text += text;
    checkTextSize(this.text.length);
  }
}

/** Output that remembers where each piece came from. */
export class TracedOutput extends Output {
  private readonly pieces: Piece[] = [];
  private origins: (Location | undefined)[] | undefined;

  override write(text: string, origin: Location, isLiteral: boolean): void {
    if (text !== '') this.pieces.push({ offset: this.text.length, origin, isLiteral });
    super.write(text, origin, isLiteral);
  }

  /** The source of the first thing that is not white space on a line of the output, counted from 1. */
  sourceOf(line: number): Location | undefined {
    this.origins ??= this.traceLines();
    return this.origins[Math.min(line, this.origins.length) - 1];
  }

  private traceLines(): (Location | undefined)[] {
    const { pieces } = this;
    let [start, previousStart, index, linesIn] = [0, 0, 0, 0];
    return this.text.split('\n').map((text) => {
      const offset = start + text.search(/[^ \t]|$/);
      while ((pieces[index + 1]?.offset ?? Number.POSITIVE_INFINITY) <= offset) index += 1;
      const piece = pieces[index];
      if (!piece || piece.offset >= start) linesIn = 0;
      else linesIn = piece.offset >= previousStart ? 1 : linesIn + 1;
      previousStart = start;
      start += text.length + 1;
      return piece?.isLiteral ? { file: piece.origin.file, line: (piece.origin.line ?? 1) + linesIn } : piece?.origin;
    });
  }
}
