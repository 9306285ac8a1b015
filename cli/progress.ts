import { oneLine } from './output/style.ts';

const REDRAW_MS = 200;
const ERASE_LINE = '\r\x1b[K';

/** One line at the foot of a terminal. In a pipe it is nothing. */
export class ProgressLine {
  private readonly timer: NodeJS.Timeout | undefined;
  private drawn = false;

  constructor(describe: () => string) {
    if (!process.stderr.isTTY || process.env.TERM === 'dumb') return;
    this.timer = setInterval(() => this.draw(describe()), REDRAW_MS).unref();
  }

  /** Makes room for other output. The line comes back by itself. */
  erase(): void {
    if (this.drawn) process.stderr.write(ERASE_LINE);
    this.drawn = false;
  }

  stop(): void {
    clearInterval(this.timer);
    this.erase();
  }

  private draw(text: string): void {
    process.stderr.write(ERASE_LINE + oneLine(text).slice(0, (process.stderr.columns || 80) - 1));
    this.drawn = true;
  }
}
