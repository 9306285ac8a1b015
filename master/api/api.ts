// The one way in for every client: the CLI, MQTT tools and the dashboard.
import type { ApiReply, ApiRequest } from '../../protocol/api.ts';
import { bindCall } from '../../states/call.ts';
import { PinchError } from '../../states/errors.ts';
import { didYouMean } from '../../states/suggest.ts';
import { pack, unpack, unpackDict } from '../../states/values/pack.ts';
import { NotPermitted, permitJob, permitMasterCall } from '../access/permissions.ts';
import type { Call } from './declare.ts';
import { requestJob } from './device-job.ts';
import { masterFunctions } from './functions/index.ts';

export async function handleRequest(request: ApiRequest, call: Call): Promise<void> {
  const { master, caller } = call;
  if (!master.logins.isCurrent(caller)) throw new NotPermitted(caller, 'do anything: it has been revoked');
  // Functions of the master may relay a job's results too.
  const send = (reply: ApiReply): void => call.send(master.masking.reply(caller, reply));
  try {
    if (request.tgt === undefined) return await callMasterFunction(request, { ...call, send });
    const { tgt, tgt_type = Array.isArray(tgt) ? 'list' : 'glob' } = request;
    const { expression, type } = permitJob(master, caller, request, { expression: tgt, type: tgt_type });
    await requestJob({ ...request, tgt: expression, tgt_type: type }, { ...call, send });
    call.send({ type: 'done', data: null });
  } catch (error) {
    throw master.masking.error(caller, error);
  }
}

async function callMasterFunction({ fun, arg = [], kwarg = {} }: ApiRequest, call: Call): Promise<void> {
  const { store } = call.master;
  const declaration = masterFunctions.get(fun);
  if (!declaration) {
    const hint = didYouMean(fun, masterFunctions.keys()) || ' (one for devices needs a target: pinch TARGET FUNCTION)';
    throw new PinchError(`the master has no function '${fun}'${hint}`);
  }
  const { args, rest } = bindCall(declaration, arg.map(unpack), unpackDict(kwarg));
  const permitted = permitMasterCall(call.master, call.caller, declaration, args);
  // In a list, because a transaction refuses to return a promise.
  const [started] = store.transaction(() => [declaration.run(permitted, call, rest)]);
  const [data = null] = await Promise.all([started, store.durable()]);
  await store.durable();
  call.send({ type: 'done', data: pack(data), view: declaration.view });
}
