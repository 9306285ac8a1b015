// What the minion does for a worker during a job.
import type { Answer, Ask } from '../../protocol/messages.ts';
import { PinchError } from '../../states/errors.ts';
import { diskFault } from '../disk.ts';
import { LinkDown } from '../link/conversation.ts';
import type { Minion } from '../minion.ts';
import { UPGRADE } from './calls.ts';
import type { Start } from './executor.ts';
import type { AsyncServices } from './workers.ts';

export type ServiceParts = Pick<
  Minion,
  'config' | 'link' | 'files' | 'publication' | 'upgrades' | 'builds' | 'maintenance' | 'reboots' | 'clock'
>;

const RECONNECT_WAIT_SECONDS = 600;

export function servicesFor(parts: ServiceParts, { jid, origin, task, compiledFor }: Start): AsyncServices {
  const { link, files, publication, upgrades, maintenance } = parts;
  const isOrdered = compiledFor !== undefined;
  // A job from the master waits out a cut in the link; one that the device started works with what it has.
  const patiently = async <T>(work: () => Promise<T>, isPatient = isOrdered): Promise<T> => {
    for (;;) {
      try {
        return await work();
      } catch (error) {
        if (!(error instanceof LinkDown && isPatient && (await link.isUpWithin(RECONNECT_WAIT_SECONDS)))) throw error;
      }
    }
  };
  const inputs = async (ask: Omit<Ask<'inputs'>, 'jid'>): Promise<Answer<'inputs'>> => {
    const answer = await link.request('inputs', { ...ask, jid: isOrdered ? jid : undefined });
    const own = ask.pillarenv === undefined && task.publication !== undefined ? publication.read() : undefined;
    if (own?.jid === jid)
      publication.write('held' in answer ? { ...own, held: answer.held } : { ...own, inputs: answer.inputs });
    return answer;
  };
  return {
    fetch: (refs) => patiently(() => files.fetchObjects(refs)),
    inputs: (ask) => patiently(() => inputs(ask)),
    master: ({ type, ask }) => link.request(type, ask as never),
    async upgrade(seconds) {
      if (origin !== undefined || task.fun !== UPGRADE)
        throw new PinchError("an upgrade is a job of its own, from the master: 'pinch TARGET minion.upgrade'");
      return patiently(() => upgrades.prepare(jid, seconds), true);
    },
    openWindow: async (seconds) => maintenance.openFor(seconds),
    status: async () => statusOf(parts),
  };
}

function statusOf({ builds, clock, reboots, config }: ServiceParts): object {
  const now = clock.now();
  return {
    build: builds.running ?? 'installed',
    time: now === undefined ? null : new Date(now).toISOString(),
    postponing: reboots.obstacleToRuns() ?? null,
    disk_fault: diskFault(config) ?? null,
  };
}
