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

  override write(text: string, origin: Location, isLiteral: boolean): void {
    if (text !== '') this.pieces.push({ offset: this.text.length, origin, isLiteral });
    super.write(text, origin, isLiteral);
  }

  /** The source of the first thing that is not white space on a line of the output, counted from 1. */
  sourceOf(line: number): Location | undefined {
    let offset = 0;
    for (let passed = 1; passed < line; passed += 1) offset = this.text.indexOf('\n', offset) + 1 || this.text.length;
    while (this.text[offset] === ' ' || this.text[offset] === '\t') offset += 1;
    const piece = this.pieces.findLast((each) => each.offset <= offset);
    if (!piece?.isLiteral) return piece?.origin;
    const linesIn = this.text.slice(piece.offset, offset).split('\n').length - 1;
    return { file: piece.origin.file, line: (piece.origin.line ?? 1) + linesIn };
  }
}
