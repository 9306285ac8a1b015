import { execFile } from 'node:child_process';

export interface Finished {
  readonly status: number;
  readonly stdout: string;
  readonly stderr: string;
}

/** Runs a program on the host without blocking, so that servers in the test's own process keep answering. */
export function attempt([program = '', ...args]: readonly string[], input = ''): Promise<Finished> {
  return new Promise((resolve) => {
    const child = execFile(program, args, { maxBuffer: 2 ** 28 }, (error, stdout, stderr) => {
      if (typeof error?.code === 'string') resolve({ status: 127, stdout, stderr: error.message });
      else resolve({ status: error ? (error.code ?? 1) : 0, stdout, stderr });
    });
    child.stdin?.on('error', () => undefined).end(input);
  });
}

/** Returns stdout without its last line break, or throws with all the output. */
export async function host(argv: readonly string[], input?: string): Promise<string> {
  const { status, stdout, stderr } = await attempt(argv, input);
  if (status !== 0) throw new Error(`${argv.join(' ')} ended with ${status}\n${stdout}${stderr}`);
  return stdout.trimEnd();
}

/** Polls until the probe returns something true. */
export async function until<T>(what: string, probe: () => T | Promise<T>, seconds = 120): Promise<NonNullable<T>> {
  for (const start = performance.now(); performance.now() - start < seconds * 1000; ) {
    const found = await probe();
    if (found) return found;
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
  throw new Error(`gave up waiting for ${what}`);
}
