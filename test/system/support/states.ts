// Applies states in a container with `pinch-call --local`.
import { expect } from 'vitest';
import { quoteWord } from '../../../states/text/shell.ts';
import type { Container } from './container.ts';

export interface StateResult {
  readonly __id__: string;
  readonly __run_num__: number;
  readonly result: boolean | null;
  readonly comment: string;
  readonly changes: Record<string, unknown>;
}

/** The tree behind `salt://`. */
export const STATE_TREE = '/srv/salt';

/** Calls a function, such as `call(box, 'pkg.version', 'bash')`, and returns what it returned. */
export async function call(container: Container, ...words: string[]): Promise<unknown> {
  const command = `node /opt/pinch/pinch-call.js --local --file-root ${STATE_TREE} --out=json`;
  const { stdout, stderr } = await container.attempt(`${command} ${words.map(quoteWord).join(' ')}`);
  if (!stdout.startsWith('{')) throw new Error(`pinch-call printed no result\n${stdout}${stderr}`);
  return JSON.parse(stdout).local;
}

/** Applies the text of an SLS, and returns the results in the order of running. */
export async function apply(container: Container, sls: string, ...words: string[]): Promise<StateResult[]> {
  await container.write(`${STATE_TREE}/under-test.sls`, sls);
  return inOrder(await call(container, 'state.apply', 'under-test', ...words));
}

export function inOrder(returned: unknown): StateResult[] {
  if (typeof returned !== 'object' || Array.isArray(returned)) throw new Error(`no states ran: ${returned}`);
  return Object.values(returned as Record<string, StateResult>).sort((a, b) => a.__run_num__ - b.__run_num__);
}

/**
 * Shows for every state of an SLS that a dry run predicts a change, that the run then makes one (so the dry run
 * did not), and that a second run changes nothing. Returns the results of the run that made the changes.
 */
export async function converge(container: Container, sls: string, ...words: string[]): Promise<StateResult[]> {
  const expectAll = (what: string, results: StateResult[], fits: (state: StateResult) => boolean): void => {
    expect(results, what).not.toEqual([]);
    expect(
      results.filter((state) => !fits(state)),
      what,
    ).toEqual([]);
  };
  const predicted = await apply(container, sls, 'test=True', ...words);
  expectAll('the dry run predicts a change', predicted, (state) => state.result === null);
  const made = await apply(container, sls, ...words);
  expectAll('the run makes a change', made, (state) => state.result === true && changed(state));
  const again = await apply(container, sls, ...words);
  expectAll('a second run changes nothing', again, (state) => state.result === true && !changed(state));
  return made;
}

export function changed(state: StateResult): boolean {
  return Object.keys(state.changes).length > 0;
}
