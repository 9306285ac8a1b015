import type { Kind } from '../params.ts';
import { str } from '../values/print.ts';

/** From the most to the least talkative, by pino's names. */
export const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

const SALT_NAMES = new Map<string, LogLevel>([
  ['all', 'debug'],
  ['garbage', 'debug'],
  ['trace', 'debug'],
  ['profile', 'info'],
  ['warning', 'warn'],
  ['critical', 'error'],
  ['quiet', 'silent'],
]);

export const logLevel: Kind<LogLevel> = {
  name: 'one of debug, info, warning, error, quiet',
  read(value) {
    const name = str(value).toLowerCase();
    return LOG_LEVELS.find((level) => level === name) ?? SALT_NAMES.get(name);
  },
};
