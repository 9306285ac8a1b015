/** The steps by which a device reaches its master, in their order. */
export const STEPS = ['dns', 'route', 'port', 'proxy', 'tls', 'identity', 'websocket', 'login', 'master'] as const;
export type Step = (typeof STEPS)[number];

/** Why a connection could not be made, and at which step. */
export class LinkFault extends Error {
  constructor(
    readonly step: Step,
    message: string,
  ) {
    super(message);
  }
}

/** Settles like `work`, but with any error of the system's or a library's put down to this step. */
export async function atStep<T>(step: Step, describe: (reason: string) => string, work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    const { reason, message } = error as Error & { reason?: string };
    throw error instanceof LinkFault ? error : new LinkFault(step, describe(reason ?? message));
  }
}
