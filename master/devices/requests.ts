// What the master answers to a device. The device is whoever holds the session: a request names no one.
import { LIMITS } from '../../protocol/limits.ts';
import { type Answer, type Ask, REQUESTS, type RequestType } from '../../protocol/messages.ts';
import { conform, excessOf } from '../../protocol/parse.ts';
import { PinchError } from '../../states/errors.ts';
import { pack, unpackDict } from '../../states/values/pack.ts';
import type { Dict } from '../../states/values/value.ts';
import { admit } from '../enrol/admission.ts';
import { grantName } from '../enrol/wishes.ts';
import { setPostponed } from '../jobs/postponed.ts';
import { prepareTarget } from '../jobs/targets.ts';
import type { Master } from '../master.ts';
import type { Device } from '../store/devices.ts';
import { offerBuild } from './build.ts';
import { reportGrains } from './keys.ts';
import type { Answered, Peer } from './links.ts';
import { bindingOf } from './names.ts';

type Reply<T extends RequestType> = { readonly answer: Answer<T> } | Answered;
type Handlers = {
  readonly [T in Exclude<RequestType, 'ready'>]: (
    master: Master,
    device: Device,
    ask: Ask<T>,
  ) => Reply<T> | Promise<Reply<T>>;
};

const DONE = { answer: {} };

const HANDLERS: Handlers = {
  alive(master, device, { revision }) {
    const desired = master.store.desired.get(device.key);
    if (desired?.message && desired.revision !== revision) master.view.refresh(device.id, ['desired']);
    return DONE;
  },
  grains(master, device, { grains }) {
    master.store.transaction(() => reportGrains(master, device, grains));
    return DONE;
  },
  inputs: async (master, device, ask) => ({ answer: await master.runs.inputs(device, ask) }),
  snapshot: (master, _device, ask) => master.transfer.snapshot(ask),
  objects: (master, _device, ask) => master.transfer.slices(ask),
  claim: (master, device, ask) => ({
    answer: { verdict: master.store.transaction(() => master.runs.claim(device, ask)) },
  }),
  postponed(master, device, { jid, revision, reason }) {
    const run = master.store.jobs.run(jid, device.key);
    const isCurrent = revision === undefined || revision === master.store.desired.get(device.key)?.revision;
    const open = run?.state === 'queued' && isCurrent;
    if (open) setPostponed(master, run, reason);
    return { answer: { open } };
  },
  ping: () => DONE,
  build: (master) => ({ answer: { build: offerBuild(master) } }),
  result(master, device, result) {
    master.runs.record(device, result);
    return DONE;
  },
  name(master, device, { id, name }) {
    if (id !== device.id && name !== device.id)
      return { answer: { refusal: 'the device was renamed during this run' } };
    return { answer: { refusal: master.store.transaction(() => grantName(master, device, name)) } };
  },
  'mine-store'(master, device, { data }) {
    const excess = excessOf(data, LIMITS.grains);
    if (excess) throw new PinchError(`the mine data is ${excess}`);
    const text = JSON.stringify(pack(unpackDict(data)));
    if (text !== master.store.devices.mine(device.key)) master.store.devices.setMine(device.key, text);
    return DONE;
  },
  async 'mine-get'(master, _device, { target, targetType, name }) {
    const select = await prepareTarget(master, { expression: target, type: targetType }, { askedByDevice: true });
    const found: Dict = new Map();
    for (const { key, id } of select()) {
      const value = unpackDict(JSON.parse(master.store.devices.mine(key) ?? '{}')).get(name);
      if (value !== undefined) found.set(id, value);
    }
    const data = pack(found);
    const excess = excessOf(data, LIMITS.result);
    if (excess) throw new PinchError(`the mine data of these devices is ${excess}`);
    return { answer: { data } };
  },
};

export function answerRequest(
  master: Master,
  peer: Peer,
  type: RequestType,
  ask: unknown,
): Answered | Promise<Answered> {
  if (type === 'ready') return answerReady(master, peer, conform(REQUESTS.ready.ask, ask));
  const device = master.store.devices.byKey(peer.key);
  if (device?.status !== 'accepted') throw new PinchError('this key is not accepted');
  return HANDLERS[type](master, device, conform(REQUESTS[type].ask, ask) as never);
}

function answerReady(master: Master, peer: Peer, ready: Ask<'ready'>): Answered {
  return master.store.transaction(() => {
    const device = admit(master, peer, ready);
    const binding = bindingOf(master, device);
    if (device.status === 'accepted') master.runs.resume(device, ready.jobs);
    // A key may be accepted in this very session, and a restored master has forgotten those that enrolled last.
    if (device.status !== 'deleted') master.desired.compareWithDevice(device, ready.applied);
    return { answer: binding };
  });
}
