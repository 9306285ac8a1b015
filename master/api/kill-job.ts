// Salt's `saltutil.kill_job`. The master answers for the devices, so that it also works on those that are away.
import { bindCall } from '../../states/call.ts';
import { PinchError } from '../../states/errors.ts';
import { killParams } from '../../states/run/kill-job.ts';
import { unpack, unpackDict } from '../../states/values/pack.ts';
import { cancelOnDevice } from '../jobs/cancel.ts';
import { prepareTarget } from '../jobs/targets.ts';
import type { JobSpec } from '../store/jobs.ts';
import type { Call } from './declare.ts';

export async function killOnDevices(spec: JobSpec, { master, caller, send }: Call): Promise<void> {
  const { store, runs } = master;
  const declaration = { name: spec.fun, params: killParams };
  const { args } = bindCall(declaration, spec.arg.map(unpack), unpackDict(spec.kwarg));
  const devices = (await prepareTarget(master, spec.target))();
  if (!store.jobs.get(args.jid)) throw new PinchError(`there is no job ${args.jid}`);
  store.transaction(() => {
    const { jid } = store.jobs.add(caller.name, spec);
    store.afterCommit(() => send({ type: 'job', jid, expected: devices.map(({ id }) => id), away: [], queued: false }));
    for (const device of devices) {
      const ending = cancelOnDevice(master, args.jid, device.key, caller.name);
      const fate = ending ? `Job ${args.jid} is ${ending}.` : '';
      runs.close(store.jobs.addRun(jid, device), 'succeeded', fate);
      store.afterCommit(() =>
        send({ type: 'result', id: device.id, jid, outcome: 'succeeded', retcode: 0, return: fate }),
      );
    }
  });
  await store.durable();
}
