// Which device gets what, and why. All of it works while the device is away.
import type { Snapshot } from '../../../sources/publish.ts';
import { PinchError } from '../../../states/errors.ts';
import { defaulted, flag, required, text } from '../../../states/params.ts';
import { didYouMean } from '../../../states/suggest.ts';
import { unpack } from '../../../states/values/pack.ts';
import { dict } from '../../../states/values/value.ts';
import type { DeviceFacts } from '../../sources/tasks.ts';
import { type Call, defineMasterFunction, type MasterFunction } from '../declare.ts';
import { acceptedDevice, deviceId, forEachTargeted, requiredTarget, targetType } from './targeting.ts';

const current = defaulted(flag, false, "Look at the sources as they are now, not at the device's publication.");

/** A device with no publication is explained from the current sources. */
async function subject(
  { master, send }: Call,
  args: { id: string; current: boolean },
): Promise<[Snapshot, DeviceFacts]> {
  const { sources, desired } = master;
  const device = acceptedDevice(master, args.id);
  const publication = args.current ? undefined : await desired.select(device);
  if (!publication) return [await sources.snapshot(), sources.factsOf(device)];
  send({
    type: 'notice',
    text: `From publication ${publication.id}; current=True looks at the sources as they are now.`,
  });
  return [publication.spec.snapshot, sources.factsOf(desired.asReleased(device, publication))];
}

export const sourceFunctions: readonly MasterFunction[] = [
  defineMasterFunction({
    name: 'pillar.explain',
    doc: 'Shows the file or class from which a device has a pillar value, and those that it overrode.',
    params: { id: deviceId, key: required(text, 'The key, as in `app:port`.'), current },
    only: 'operator',
    run: async (args, call) =>
      unpack(await call.master.sources.call('explainPillar', ...(await subject(call, args)), args.key)),
  }),
  defineMasterFunction({
    name: 'pillar.show_pillar',
    doc: "Gives a device's pillar.",
    params: { id: deviceId, current },
    only: 'operator',
    async run(args, call) {
      const compiled = await call.master.sources.call('compile', ...(await subject(call, args)));
      if ('held' in compiled) throw new PinchError(compiled.held);
      return unpack(compiled.inputs.pillar);
    },
  }),
  defineMasterFunction({
    name: 'top.explain',
    doc: 'Shows why each state is assigned to a device.',
    params: { id: deviceId, current },
    readOnly: true,
    view: 'table',
    async run(args, call) {
      const assignments = await call.master.sources.call('explainTop', ...(await subject(call, args)));
      return assignments.map(({ saltenv, sls, reason }) => dict({ saltenv, sls, reason }));
    },
  }),
  defineMasterFunction({
    name: 'reclass.top',
    doc: 'Gives the applications of every node in the inventory, by environment.',
    params: {},
    readOnly: true,
    run: async (_args, { master: { sources } }) => unpack(await sources.call('reclassTop', await sources.snapshot())),
  }),
  defineMasterFunction({
    name: 'reclass.pillar',
    doc: "Gives a node's parameters, whether or not it has enrolled.",
    params: { node: required(text, "The node's name.") },
    only: 'operator',
    run: async ({ node }, { master: { sources } }) =>
      unpack(await sources.call('reclassPillar', await sources.snapshot(), node)),
  }),
  defineMasterFunction({
    name: 'fileserver.envs',
    doc: 'Lists the environments.',
    params: {},
    readOnly: true,
    run: async (_args, { master: { sources } }) =>
      (await sources.call('environments', await sources.snapshot())).map(({ name }) => name),
  }),
  ...['fileserver.update', 'git_pillar.update'].map((name) =>
    defineMasterFunction({
      name,
      doc: 'Fetches every git remote, and fails if one cannot be reached. It publishes nothing; each job fetches anyway.',
      params: {},
      async run(_args, { master }) {
        await master.sources.snapshot();
        return true;
      },
    }),
  ),
  defineMasterFunction({
    name: 'env.pin',
    doc: "Takes devices' states and git pillar from one branch, from their next `state.apply` until `env.unpin`.",
    params: { tgt: requiredTarget, branch: required(text, 'The branch, tag or environment.'), tgt_type: targetType },
    async run(args, { master, send }) {
      const environments = await master.sources.call('environments', await master.sources.snapshot());
      const known = environments.flatMap(({ name, ref }) => (ref ? [name, ref] : [name]));
      if (!known.includes(args.branch)) {
        throw new PinchError(`there is no branch or environment '${args.branch}'${didYouMean(args.branch, known)}`);
      }
      const pinned = await forEachTargeted(master, args, ({ key }) => {
        master.store.devices.update(key, { pin: args.branch });
        return args.branch;
      });
      send({ type: 'notice', text: 'The pin counts from the next state.apply.' });
      return pinned;
    },
  }),
  defineMasterFunction({
    name: 'env.unpin',
    doc: 'Removes the pin of devices, from their next `state.apply` on. Gives the pins that they had.',
    params: { tgt: requiredTarget, tgt_type: targetType },
    run: (target, { master }) =>
      forEachTargeted(master, target, ({ key, pin }) => {
        master.store.devices.update(key, { pin: null });
        return pin;
      }),
  }),
];
