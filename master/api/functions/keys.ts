import { PinchError } from '../../../states/errors.ts';
import {
  defaulted,
  flag,
  integer,
  type Kind,
  listOf,
  oneOf,
  optional,
  required,
  seconds,
  text,
} from '../../../states/params.ts';
import { globMatch } from '../../../states/text/glob.ts';
import { str } from '../../../states/values/print.ts';
import { dict } from '../../../states/values/value.ts';
import { isOperator, mayReach } from '../../access/caller.ts';
import { NotPermitted } from '../../access/permissions.ts';
import { reportedGrains } from '../../devices/grains.ts';
import { accept, deviceByKey, reject, remove } from '../../devices/keys.ts';
import { applyRenames, findDevice, planRenames } from '../../devices/names.ts';
import { previewRenames } from '../../devices/rename-preview.ts';
import { replaceDevice } from '../../enrol/replace.ts';
import type { Master } from '../../master.ts';
import type { Device, KeyStatus } from '../../store/devices.ts';
import { defineMasterFunction, type MasterFunction } from '../declare.ts';

const pair: Kind<[string, string]> = {
  name: 'a pair of an ID or serial and a new name',
  read: (value) =>
    Array.isArray(value) && value.length === 2 ? [str(value[0] ?? ''), str(value[1] ?? '')] : undefined,
};

const fingerprints = required(listOf(text), 'The keys, as `key.list` names them.');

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
    params: { fingerprints },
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
    params: {
      match: defaulted(text, '*', 'Globs for IDs, separated by commas.'),
      status: optional(oneOf('pending', 'accepted', 'rejected'), 'Only keys with this status.'),
      count: optional(integer, 'At most so many.'),
    },
    readOnly: true,
    scoped: true,
    view: 'table',
    run: ({ match, status, count }, { master, caller }) =>
      master.store.devices
        .all()
        .filter((device) => status === undefined || device.status === status)
        .filter(({ id }) => mayReach(caller, id) && match.split(',').some((pattern) => globMatch(pattern, id)))
        .slice(0, count)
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
  defineMasterFunction({
    name: 'key.grains',
    doc: 'Gives the grains that a key shows, which accepting it would approve.',
    params: { fingerprint: required(text, 'The key.') },
    only: 'operator',
    run({ fingerprint }, { master }) {
      const { id, key } = deviceByKey(master, fingerprint);
      return reportedGrains(id, master.store.devices.grains(key));
    },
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
      timeout: defaulted(seconds, 3, 'How long a dry run may take. What it has not found by then is left out.'),
    },
    run({ pairs, dry_run, timeout }, { master, caller }) {
      if (dry_run && !isOperator(caller)) throw new NotPermitted(caller, 'preview a rename, which may quote pillar');
      const renames = planRenames(master, pairs);
      if (dry_run) return previewRenames(master, renames, timeout);
      applyRenames(master, renames);
      return dict({ renames: renames.map(({ device, to }) => dict({ from: device.id, to })) });
    },
  }),
  defineMasterFunction({
    name: 'key.replace',
    doc: "Gives a new device an old one's name, history, pin and approved grains, and bars the old key.",
    params: { id: required(text, 'The old device.'), new: required(text, 'The ID or serial of the new one.') },
    run(args, { master, caller }) {
      const old = existing(findDevice(master, args.id));
      const successor = existing(findDevice(master, args.new, old));
      if (![old, successor].every(({ id }) => mayReach(caller, id)))
        throw new NotPermitted(caller, 'replace with a device outside its targets');
      replaceDevice(master, old, successor);
      return dict({ id: old.id, was: successor.id, barred: old.key });
    },
  }),
  defineMasterFunction({
    name: 'key.pillar_keys',
    doc: 'Lists the pillar keys, without values, that devices have ever been sent. It works for deleted keys too.',
    params: { fingerprints },
    run: ({ fingerprints }, { master }) =>
      [...new Set(fingerprints.flatMap((key) => master.store.devices.pillarKeys(deviceByKey(master, key).key)))].sort(),
  }),
];

function existing(found: Device | string): Device {
  if (typeof found === 'string') throw new PinchError(found);
  return found;
}
