import { globMatch } from '../../states/text/glob.ts';

/** Who asks. */
export interface Caller {
  /** As job history shows it. */
  readonly name: string;
  /** `local` is whoever can open the master's socket. */
  readonly role: 'local' | 'operator' | 'viewer';
  /** What a viewer may run, beyond the master's functions that only look. */
  readonly functions?: readonly string[];
  /** Globs for the IDs of the only devices that it can reach or see. */
  readonly targets?: readonly string[];
  /** Tells a login from a later one of the same name. */
  readonly passwordHash?: string;
}

/** Operators may run code on devices, so nothing is masked for them. */
export function isOperator({ role }: Caller): boolean {
  return role !== 'viewer';
}

export function mayReach({ targets }: Caller, id: string): boolean {
  return targets?.some((pattern) => globMatch(pattern, id)) ?? true;
}
