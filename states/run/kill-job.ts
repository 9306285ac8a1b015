import { defineFunction } from '../declare.ts';
import { PinchError } from '../errors.ts';
import { required, text } from '../params.ts';

export const killParams = { jid: required(text, 'The job.') };

/** The master carries it out. It is declared on devices too, for their help and the reference. */
export const killJob = defineFunction({
  name: 'saltutil.kill_job',
  aliases: ['saltutil.term_job'],
  doc: 'Ends a job on this device, or keeps it from starting there. It is sent with `pinch`.',
  params: killParams,
  run() {
    throw new PinchError("a job is ended from the master: 'pinch TARGET saltutil.kill_job JID'");
  },
});
