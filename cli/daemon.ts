// What the master and the minion share as long-running commands.
import { destination, type Logger, pino } from 'pino';
import type { LogLevel } from '../states/config/log-level.ts';
import { messageOf } from '../states/errors.ts';
import { printable } from './output/style.ts';

const SECRET_FIELDS = ['pillar', 'token', 'password', 'seed', 'kwarg', 'arg', 'return'];

/** JSON lines on stderr; at a terminal, plain ones. */
export function createLogger(level: LogLevel = 'info'): Logger {
  const options = {
    level,
    base: undefined,
    redact: SECRET_FIELDS.flatMap((name) => [name, `*.${name}`]),
    formatters: { level: (label: string) => ({ level: label }) },
  };
  if (process.stderr.isTTY) return pino(options, { write: writePlainly });
  // A log that cannot be written is no reason to stop.
  return pino(
    options,
    destination({ fd: 2, sync: true }).on('error', () => {}),
  );
}

function writePlainly(line: string): void {
  const { level, time, msg, ...fields } = JSON.parse(line);
  const details = Object.entries(fields).map(([name, value]) => ` ${name}=${JSON.stringify(value)}`);
  const clock = new Date(time).toTimeString().slice(0, 8);
  process.stderr.write(`${printable(`${clock} ${level.padEnd(5)} ${msg}${details.join('')}`)}\n`);
}

/** Keeps the daemon up until it is told to stop, then stops it and exits. */
export async function serveUntilSignalled(log: Logger, stop: () => unknown): Promise<never> {
  process.on('unhandledRejection', (error) => log.error({ err: error }, messageOf(error)));
  await new Promise((resolve) => process.once('SIGINT', resolve).once('SIGTERM', resolve));
  await stop();
  process.exit(0);
}
