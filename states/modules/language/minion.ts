// Functions that concern the minion itself, which carries them out.

import type { Context, MinionServices } from '../../context.ts';
import { defineFunction, type Module } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { defaulted, required, seconds } from '../../params.ts';

function runningMinion({ host }: Context): MinionServices {
  if (!host.minion) throw new PinchError('this function needs the running minion, so it does not work with --local');
  return host.minion;
}

export const minionModule: Module = {
  functions: [
    defineFunction({
      name: 'minion.upgrade',
      doc: "Installs the master's build of the minion, and goes back to the present one unless it connects.",
      params: { timeout: defaulted(seconds, 120, 'How long the new build has to connect.') },
      run: ({ timeout }, context) => runningMinion(context).upgrade(timeout),
    }),
    defineFunction({
      name: 'minion.open_window',
      doc: "Lets runs and reboots through outside the maintenance windows. An application's lock still counts.",
      params: { duration: required(seconds, 'For how long, or until the minion restarts.') },
      run({ duration }, context) {
        runningMinion(context).openWindow(duration);
        return true;
      },
    }),
    defineFunction({
      name: 'minion.status',
      doc: "The minion's build, the time that it goes by, why runs would be postponed, and any fault of its disk.",
      params: {},
      run: (_args, context) => runningMinion(context).status(),
    }),
  ],
};
