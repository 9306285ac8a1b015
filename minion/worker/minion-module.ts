// Functions that concern the minion itself, which carries them out.
import { defineFunction, type Module } from '../../states/declare.ts';
import { defaulted, required, seconds } from '../../states/params.ts';
import { unpack } from '../../states/values/pack.ts';
import { callMinion } from './channel.ts';

export const minionModule: Module = {
  functions: [
    defineFunction({
      name: 'minion.upgrade',
      doc: "Installs the master's build of the minion, and goes back to the present one unless it connects.",
      params: { timeout: defaulted(seconds, 120, 'How long the new build has to connect.') },
      run: ({ timeout }) => unpack(callMinion('upgrade', timeout)),
    }),
    defineFunction({
      name: 'minion.open_window',
      doc: "Lets runs and reboots through outside the maintenance windows. An application's lock still counts.",
      params: { duration: required(seconds, 'For how long, or until the minion restarts.') },
      run({ duration }) {
        callMinion('openWindow', duration);
        return true;
      },
    }),
    defineFunction({
      name: 'minion.status',
      doc: "The minion's build, the time that it goes by, why runs would be postponed, and any fault of its disk.",
      params: {},
      run: () => unpack(callMinion('status', null)),
    }),
  ],
};
