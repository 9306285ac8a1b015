// Talking to the master.
import type { FunctionName, Session } from '../shapes.ts';

const TOKEN = 'pinch-session';
const PATIENCE_MS = 60_000;

/** The master answered, and said no. */
export class Refused extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message.charAt(0).toUpperCase() + message.slice(1).trim());
  }
}

export function explain(error: unknown): string {
  return error instanceof Refused ? error.message : 'The master does not answer';
}

async function request<Answer>(method: string, path: string, body?: object): Promise<Answer> {
  const response = await fetch(`api/${path}`, {
    method,
    headers: { authorization: `Bearer ${localStorage.getItem(TOKEN)}`, 'content-type': 'application/json' },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  if (!response.ok) throw new Refused(response.status, await response.text());
  return response.json();
}

export function call<Answer>(fun: FunctionName, kwarg: object = {}): Promise<Answer> {
  return request('POST', 'call', { fun, kwarg });
}

export async function signIn(name: string, password: string): Promise<void> {
  localStorage.setItem(TOKEN, await request('POST', 'session', { name, password }));
}

export async function signOut(): Promise<void> {
  const ended = request('DELETE', 'session');
  localStorage.removeItem(TOKEN);
  // With the token gone from here, a master that is out of reach lets the session lapse.
  await ended.catch(() => {});
}

/** Nothing, if there is none or it has ended. */
export async function currentSession(): Promise<Session | undefined> {
  if (localStorage.getItem(TOKEN) === null) return undefined;
  try {
    return await request('GET', 'session');
  } catch (error) {
    if (error instanceof Refused && error.status === 401) return undefined;
    throw error;
  }
}
