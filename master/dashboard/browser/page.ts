import type { Session } from '../shapes.ts';
import type { Child } from './dom.ts';

export interface Place {
  /** The parts of the address after the page's name. */
  readonly path: readonly string[];
  readonly query: URLSearchParams;
  readonly session: Session;
  /** Asks for fresh data now. */
  refresh(): void;
}

export interface Page {
  readonly title: string;
  readonly content: Child;
  /** Fetches what it shows. Calls never overlap. */
  update(): Promise<void>;
}

export function addressOf(...path: (string | number)[]): string {
  return `#/${path.map(encodeURIComponent).join('/')}`;
}
