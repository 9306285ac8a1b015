import { existsSync } from 'node:fs';
import { defineFunction, defineState, type Module } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { defaulted, flag, integer, required, text } from '../../params.ts';
import { dict } from '../../values/value.ts';

/** Debian's packages create it when an upgrade needs a reboot. */
const REBOOT_REQUIRED = '/run/reboot-required';

export const reboot: Module = {
  states: [
    defineState({
      name: 'system.reboot',
      doc: 'Reboots once the result is safe; the highstate then runs again. Guard it with `onchanges` or `onlyif`.',
      params: {
        name: required(text, 'The reason.'),
        stop: defaulted(flag, true, 'Leaves the remaining states for after the reboot.'),
        only_on_pending_reboot: defaulted(flag, false, `Reboots only if ${REBOOT_REQUIRED} exists.`),
      },
      check({ name, stop, only_on_pending_reboot }, context) {
        if (only_on_pending_reboot && !existsSync(REBOOT_REQUIRED)) return { comment: 'No reboot is pending' };
        return {
          comment: 'The device would reboot',
          changes: dict({ reboot: true }),
          apply() {
            const declined = context.host.requestReboot(name);
            if (stop) context.job.memo.set('stop', true);
            return declined
              ? {
                  comment: `${declined}${stop ? '. The states after this one have not run' : ''}`,
                  changes: dict({ reboot: 'needed' }),
                }
              : { comment: 'The device will reboot when this run has ended' };
          },
        };
      },
    }),
  ],
  functions: [
    defineFunction({
      name: 'system.reboot',
      doc: 'Reboots once the result of the job is safe.',
      params: { at_time: defaulted(integer, 0, '0, or the 1 with which Salt trees give a run time to report.') },
      run({ at_time }, context) {
        if (at_time > 1) throw new PinchError(`at_time ${at_time} is not supported: run 'shutdown -r +${at_time}'`);
        return context.host.requestReboot('system.reboot') ?? true;
      },
    }),
  ],
};
