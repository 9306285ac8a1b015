import type { Context } from '../context.ts';
import { PinchError } from '../errors.ts';
import { bind, defaulted, flag, integer, seconds } from '../params.ts';
import { sleep } from '../system/sleep.ts';
import { repr } from '../values/print.ts';
import { isDict, type Value } from '../values/value.ts';
import type { Result } from './result.ts';

const RETRY = {
  attempts: defaulted(integer, 2, 'How often the state runs at most.'),
  interval: defaulted(seconds, 30, 'The wait between attempts.'),
  splay: defaulted(seconds, 0, 'The longest random addition to the wait.'),
  until: defaulted(flag, true, 'The result that ends the attempts.'),
};

/** Repeats an attempt as the state's `retry` argument says. */
export function withRetries(context: Context, retry: Value | undefined, attempt: () => Result): Result {
  if (retry === undefined || retry === null || retry === false) return attempt();
  const { attempts, interval, splay, until } = readRetry(retry);
  let result = attempt();
  if (context.test) {
    const plan = `It would run up to ${attempts} times, ${interval} seconds apart, until its result is ${repr(until)}.`;
    return { ...result, comment: `${result.comment}\n${plan}`.trim() };
  }
  const history: string[] = [];
  while (result.result !== until && history.length + 1 < attempts) {
    history.push(`Attempt ${history.length + 1} gave ${repr(result.result)}: ${result.comment}`);
    sleep(interval + Math.random() * splay);
    result = attempt();
  }
  return { ...result, comment: [...history, result.comment].join('\n') };
}

function readRetry(retry: Value): ReturnType<typeof bind<typeof RETRY>>['args'] {
  try {
    return bind(RETRY, [], isDict(retry) ? retry : new Map()).args;
  } catch (error) {
    throw error instanceof PinchError ? new PinchError(`in 'retry', ${error.reason}`) : error;
  }
}
