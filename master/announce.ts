// Turns what happens in the master into the events that anyone who may watch the fleet sees.
import type { FleetEvent } from '../protocol/public.ts';
import { topics } from '../protocol/topics.ts';
import { isDryRun, runsStates } from '../states/run/kinds.ts';
import { unpack, unpackDict } from '../states/values/pack.ts';
import { str } from '../states/values/print.ts';
import { type Dict, isDict, type Value } from '../states/values/value.ts';
import type { FinishedRun } from './events.ts';
import type { Master } from './master.ts';
import type { Run } from './store/jobs.ts';

type Parts = Pick<Master, 'store' | 'events' | 'links' | 'broker' | 'masking'>;
type Untimed<Event = FleetEvent> = Event extends unknown ? Omit<Event, 'time'> : never;

export function announceEvents(master: Parts): void {
  const { store, events, links, broker, masking } = master;
  const announce = (untimed: Untimed): void => {
    const event = { ...untimed, time: new Date().toISOString() };
    broker.publish(topics.event(event.kind), JSON.stringify(event));
    events.emit('announced', event);
  };

  // A device is online once it is both connected and accepted, which happen in either order.
  const online = new Set<string>();
  const notePresence = (key: string): void => {
    const id = store.devices.acceptedId(key);
    const isOnline = id !== undefined && links.isOnline(key);
    if (isOnline === online.has(key)) return;
    online[isOnline ? 'add' : 'delete'](key);
    if (id !== undefined) announce({ kind: isOnline ? 'online' : 'offline', id, key });
  };

  events.on('online', notePresence).on('offline', notePresence);
  events.on('pending', ({ id, key }) => announce({ kind: 'pending', id, key }));
  events.on('deleted', ({ id, key }) => announce({ kind: 'deleted', id, key }));
  events.on('renamed', ({ id, key }, from) => announce({ kind: 'renamed', id, key, from }));
  events.on('accepted', ({ id, key }) => {
    announce({ kind: 'enrolled', id, key });
    notePresence(key);
  });
  events.on('halted', ({ jid, publication, failed, reason }) => {
    announce({ kind: 'rollout_halted', jid, publication, failed: [...failed], reason: masking.text(reason) });
  });
  events.on('finished', (finished) => {
    const event = runEvent(master, finished);
    if (event) announce(event);
  });
}

/** For state runs that were no dry runs. */
function runEvent({ store, masking }: Parts, { run, returned, summary }: FinishedRun): Untimed | undefined {
  const { id, key, jid, outcome } = run;
  if (outcome !== 'succeeded' && outcome !== 'failed' && outcome !== 'held' && outcome !== 'interrupted')
    return undefined;
  // A run that never reached its states has no summary.
  const fun = summary?.fun ?? (outcome === 'succeeded' ? undefined : realStateRun(store, run));
  if (fun === undefined) return undefined;
  const common = { id, key, jid, fun, outcome, publication: summary?.publication, states: summary?.states };
  if (outcome === 'succeeded') return { kind: 'run_finished', ...common };
  const value = unpack(returned);
  const state = firstFailed(value);
  const sls = state?.get('__sls__');
  return {
    kind: outcome === 'held' ? 'run_held' : 'run_failed',
    ...common,
    state_id: state ? masking.text(str(state.get('__id__') ?? ''), run) : null,
    sls: typeof sls === 'string' ? sls : null,
    reason: masking.text([state?.get('comment') ?? value].flat().map(str).join('\n'), run),
  };
}

function realStateRun({ jobs }: Master['store'], { jid }: Run): string | undefined {
  const { fun = '', arg = [], kwarg = {} } = jobs.get(jid)?.spec ?? {};
  return runsStates(fun) && !isDryRun(fun, arg.map(unpack), unpackDict(kwarg)) ? fun : undefined;
}

function firstFailed(returned: Value): Dict | undefined {
  const states = isDict(returned) ? [...returned.values()].filter(isDict) : [];
  const failed = states.filter((state) => state.get('result') === false);
  return failed.sort((a, b) => Number(a.get('__run_num__')) - Number(b.get('__run_num__')))[0];
}
