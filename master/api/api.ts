// The one way in for every client: the CLI, MQTT tools and the dashboard.
import type { ApiRequest } from '../../protocol/api.ts';
import { bindCall } from '../../states/call.ts';
import { PinchError } from '../../states/errors.ts';
import { didYouMean } from '../../states/suggest.ts';
import { pack, unpack, unpackDict } from '../../states/values/pack.ts';
import type { Call } from './declare.ts';
import { requestJob } from './device-job.ts';
import { masterFunctions } from './functions/index.ts';

export async function handleRequest(request: ApiRequest, call: Call): Promise<void> {
  if (request.tgt === undefined) return callMasterFunction(request, call);
  await requestJob({ ...request, tgt: request.tgt }, call);
  call.send({ type: 'done', data: null });
}

async function callMasterFunction({ fun, arg = [], kwarg = {} }: ApiRequest, call: Call): Promise<void> {
  const { store } = call.master;
  const declaration = masterFunctions.get(fun);
  if (!declaration)
    throw new PinchError(`the master has no function '${fun}'${didYouMean(fun, masterFunctions.keys())}`);
  const { args, rest } = bindCall(declaration, arg.map(unpack), unpackDict(kwarg));
  // In a list, because a transaction refuses to return a promise.
  const [started] = store.transaction(() => [declaration.run(args, call, rest)]);
  const [data = null] = await Promise.all([started, store.durable()]);
  await store.durable();
  call.send({ type: 'done', data: pack(data), view: declaration.view });
}
