import { defineState, type Module } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { required, text } from '../../params.ts';
import { isHostname } from '../../text/hostname.ts';
import { repr, str } from '../../values/print.ts';
import { dict } from '../../values/value.ts';

export const minionName: Module = {
  states: [
    defineState({
      name: 'minion.named',
      doc: 'Asks the master to give the device this name. The states of the new name follow in a run of their own.',
      params: { name: required(text, 'A hostname. Blank space around it is dropped.') },
      check(args, { opts, host, low }) {
        const [name, id] = [args.name.trim(), str(opts.get('id') ?? '')];
        if (name === id) return { comment: `The device is named ${name}` };
        // What a template prints for an answer that it did not get.
        if (!isHostname(name) || /^(?:None|True|False)$/.test(name) || typeof low.get('name') !== 'string') {
          throw new PinchError(
            `${repr(name.slice(0, 300))} is not a name: use text of letters, digits and inner hyphens`,
          );
        }
        const { askForName } = host;
        if (!askForName) throw new PinchError('only a master can name a device, so this cannot run with --local');
        return {
          comment: `The device would ask to be named ${name}`,
          changes: dict({ old: id, new: name }),
          apply() {
            const refusal = askForName(name);
            if (refusal === undefined) return { comment: `The device is now named ${name}` };
            throw new PinchError(
              `the name ${name} waits for the operator, since ${refusal}: 'pinch-key --rename ${id} ${name}' grants it`,
            );
          },
        };
      },
    }),
  ],
};
