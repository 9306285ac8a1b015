import { PinchError } from '../../errors.ts';
import { repr } from '../../values/print.ts';
import { LIMITS } from '../limits.ts';
import type { Token } from './lexer.ts';

/** A cursor over tokens. A "word" is a name or an operator; a string never counts as one. */
export class TokenReader {
  protected current: Token;
  private index = 0;
  private depth = 0;

  constructor(
    private readonly tokens: readonly Token[],
    private readonly file: string,
  ) {
    this.current = this.peek(0);
  }

  protected peek(ahead: number): Token {
    return this.tokens[Math.min(this.index + ahead, this.tokens.length - 1)] as Token;
  }

  protected next(): Token {
    const token = this.current;
    this.index += 1;
    this.current = this.peek(0);
    return token;
  }

  protected at(word: string, ahead = 0): boolean {
    const { type, text } = ahead === 0 ? this.current : this.peek(ahead);
    return text === word && (type === 'name' || type === 'operator');
  }

  protected atType(type: Token['type']): boolean {
    return this.current.type === type;
  }

  protected accept(word: string): boolean {
    const found = this.at(word);
    if (found) this.next();
    return found;
  }

  protected acceptOneOf<Word extends string>(words: readonly Word[]): Word | undefined {
    const word = this.current.text as Word;
    return words.includes(word) && this.accept(word) ? word : undefined;
  }

  protected expect(word: string): void {
    if (!this.accept(word)) this.unexpected(`'${word}'`);
  }

  protected expectName(): string {
    return this.atType('name') ? this.next().text : this.unexpected('a name');
  }

  protected expectClose(): void {
    if (this.atType('close')) this.next();
    else this.unexpected('the end of the tag');
  }

  protected nested<T>(parse: () => T): T {
    this.depth += 1;
    if (this.depth > LIMITS.nesting) this.fail(`tags and brackets are nested more than ${LIMITS.nesting} deep`);
    const result = parse();
    this.depth -= 1;
    return result;
  }

  protected unexpected(wanted: string): never {
    const { type, text } = this.current;
    const found = type === 'close' ? 'the end of the tag' : type === 'string' ? 'a string' : repr(text);
    this.fail(`expected ${wanted}, found ${found}`);
  }

  protected fail(reason: string, line: number = this.current.line): never {
    throw new PinchError(`Jinja syntax error: ${reason}`, { file: this.file, line });
  }
}
