// What the master does unasked: it follows presence, retries, expires jobs and repeats what a broker may have dropped.
import { messageOf } from '../states/errors.ts';
import type { Master } from './master.ts';

type Parts = Pick<Master, 'store' | 'events' | 'links' | 'view' | 'runs' | 'desired' | 'rollouts' | 'log'>;

const TICK_MS = 1000;
const PROBE_EVERY_MS = 30_000;

/** Returns the function that stops it. */
export function startUpkeep({ store, events, links, view, runs, desired, rollouts, log }: Parts): () => void {
  const guarded =
    <Args extends unknown[]>(work: (...args: Args) => void) =>
    (...args: Args): void => {
      try {
        work(...args);
      } catch (error) {
        log.error({ err: error }, messageOf(error));
      }
    };

  const notePresence = (key: string): void => {
    const device = store.devices.byKey(key);
    if (device?.status !== 'accepted') return;
    const online = links.isOnline(key);
    log.info({ id: device.id }, online ? 'connected' : 'disconnected');
    view.refresh(device.id, ['status']);
    if (online) return;
    store.devices.update(key, { lastSeen: Date.now() });
    runs.closeUndeliverable(key);
  };

  // A probe shows a device that it has missed a frame, and its answer shows us that it has missed its desired message.
  const probeThoseWithWork = (): void => {
    const keys = store.jobs
      .openRuns()
      .map(({ key, state, postponed }) => (state === 'queued' && !postponed ? key : ''));
    for (const key of new Set(keys)) links.probe(key);
  };

  const tick = (): void => {
    runs.closeExpired();
    rollouts.wake();
    desired.wake();
  };

  runs.closeUndeliverable();
  desired.signAgain();
  events.on('online', guarded(notePresence)).on('offline', guarded(notePresence));
  events.on('pending', ({ id, key }) => log.info({ id, key }, 'a device waits to be accepted'));
  events.on('accepted', ({ id, key }) => log.info({ id, key }, 'accepted'));
  events.on('renamed', ({ id }, from) => log.info({ id, from }, 'renamed'));
  const timers = [setInterval(guarded(tick), TICK_MS), setInterval(guarded(probeThoseWithWork), PROBE_EVERY_MS)];
  return () => {
    for (const timer of timers) clearInterval(timer);
    rollouts.stop();
    events.removeAllListeners();
  };
}
