import { LOG_LEVELS, type LogLevel } from '../states/config/log-level.ts';
import type { Log } from '../states/context.ts';
import { printable } from './output/style.ts';

/** A log on stderr, for commands that run the state language themselves. */
export function terminalLog(least: LogLevel = 'warn'): Log {
  const at =
    (level: LogLevel, label: string) =>
    (message: string): void => {
      if (LOG_LEVELS.indexOf(level) >= LOG_LEVELS.indexOf(least))
        process.stderr.write(`[${label}] ${printable(message)}\n`);
    };
  return {
    debug: at('debug', 'DEBUG'),
    info: at('info', 'INFO'),
    warn: at('warn', 'WARNING'),
    error: at('error', 'ERROR'),
  };
}
