import { PinchError } from '../../../states/errors.ts';
import { defaulted, flag, type Kind, listOf, required, text } from '../../../states/params.ts';
import { globMatch } from '../../../states/text/glob.ts';
import { str } from '../../../states/values/print.ts';
import { dict } from '../../../states/values/value.ts';
import { mayReach } from '../../access/caller.ts';
import { accept, deviceByKey, reject, remove } from '../../devices/keys.ts';
import { applyRenames, planRenames } from '../../devices/names.ts';
import { previewRenames } from '../../devices/rename-preview.ts';
import type { Master } from '../../master.ts';
import type { Device, KeyStatus } from '../../store/devices.ts';
import { defineMasterFunction, type MasterFunction } from '../declare.ts';

const pair: Kind<[string, string]> = {
  name: 'a pair of an ID or serial and a new name',
  read: (value) =>
    Array.isArray(value) && value.length === 2 ? [str(value[0] ?? ''), str(value[1] ?? '')] : undefined,
};

/** By fingerprint, so that a key that came later under the same name is not taken for the one that was shown. */
function keyAction(
  name: string,
  doc: string,
  to: KeyStatus,
  act: (master: Master, device: Device) => void,
): MasterFunction {
  return defineMasterFunction({
    name,
    doc,
    params: { fingerprints: required(listOf(text), 'The keys, as `key.list` names them.') },
    run: ({ fingerprints }, { master }) =>
      fingerprints.map((key) => {
        const device = deviceByKey(master, key);
        if (device.status === 'deleted') throw new PinchError(`the key of ${device.id} was deleted, and is barred`);
        if (device.status !== to) act(master, device);
        return device.id;
      }),
  });
}

export const keyFunctions: readonly MasterFunction[] = [
  defineMasterFunction({
    name: 'key.list',
    doc: 'Lists keys, with what each device said of itself.',
    params: { match: defaulted(text, '*', 'Globs for IDs, separated by commas.') },
    readOnly: true,
    scoped: true,
    view: 'table',
    run: ({ match }, { master, caller }) =>
      master.store.devices
        .all()
        .filter(({ id }) => mayReach(caller, id) && match.split(',').some((pattern) => globMatch(pattern, id)))
        .map(({ id, status, key, serial, model, address, wish, hint }) =>
          dict({
            id,
            status,
            fingerprint: key,
            serial,
            model,
            address,
            wish,
            hint,
            online: master.links.isOnline(key),
          }),
        ),
  }),
  keyAction('key.accept', 'Accepts keys, and approves the grains that they show.', 'accepted', accept),
  keyAction('key.reject', 'Rejects keys. They stay listed, and can be accepted later.', 'rejected', reject),
  keyAction('key.delete', 'Deletes keys: ends their connections and jobs, and bars them.', 'deleted', remove),
  defineMasterFunction({
    name: 'key.master_finger',
    doc: "Gives the fingerprint of the master's key.",
    params: {},
    readOnly: true,
    view: 'text',
    run: (_args, { master }) => master.identity.current.fingerprint,
  }),
  defineMasterFunction({
    name: 'key.rename',
    doc: 'Renames devices, all in one transaction.',
    params: {
      pairs: required(listOf(pair), 'Pairs of an ID or serial and a new name.'),
      dry_run: defaulted(flag, false, 'Only show the states and pillar keys that would change.'),
    },
    run({ pairs, dry_run }, { master }) {
      const renames = planRenames(master, pairs);
      if (dry_run) return previewRenames(master, renames);
      applyRenames(master, renames);
      return dict({ renames: renames.map(({ device, to }) => dict({ from: device.id, to })) });
    },
  }),
];
