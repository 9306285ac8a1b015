import type { Log } from '../../context.ts';
import { defineFunction, type Module } from '../../declare.ts';
import { anything, required } from '../../params.ts';
import { str } from '../../values/print.ts';

const LEVELS: Readonly<Record<string, keyof Log>> = {
  debug: 'debug',
  info: 'info',
  warning: 'warn',
  error: 'error',
  critical: 'error',
  exception: 'error',
};

export const logModule: Module = {
  functions: Object.entries(LEVELS).map(([name, level]) =>
    defineFunction({
      name: `log.${name}`,
      doc: `Writes to the log at the level \`${level}\`.`,
      params: { message: required(anything, 'What to write.') },
      run({ message }, { log }) {
        log[level](str(message));
        return true;
      },
    }),
  ),
};
