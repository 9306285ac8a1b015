import { PinchError } from '../../states/errors.ts';
import type { Daemon } from '../api-client.ts';
import type { Printer } from '../output/printer.ts';

/** What the actions of pinch-key work with. */
export class KeySession {
  constructor(
    readonly master: Daemon,
    readonly printer: Printer,
    readonly assumeYes: boolean,
  ) {}

  /** Remarks for people. Beside JSON or YAML they go to stderr, which leaves stdout one clean document. */
  say(lines: readonly string[]): void {
    if (this.printer.forPeople) this.printer.lines(lines);
    else if (!this.assumeYes) process.stderr.write(lines.map((line) => `${line}\n`).join(''));
  }

  /** Throws unless the operator agrees. The end of the input is a no. */
  async confirm({ byDefault }: { readonly byDefault: boolean }): Promise<void> {
    if (this.assumeYes) return;
    process.stderr.write(`Proceed? ${byDefault ? '[n/Y]' : '[N/y]'} `);
    const answer = await readAnswer();
    if (answer === undefined) process.stderr.write('\n');
    if (answer === '' ? byDefault : /^y(?:es)?$/i.test(answer ?? '')) return;
    throw new PinchError(`nothing was changed${answer === undefined ? ' (-y answers yes)' : ''}`);
  }
}

async function readAnswer(): Promise<string | undefined> {
  for await (const chunk of process.stdin) return String(chunk).split('\n')[0]?.trim();
  return undefined;
}
