// A device may put off claiming a run: outside its maintenance windows, or while an application holds a lock.
import type { Master } from '../master.ts';
import type { Run } from '../store/jobs.ts';

type Parts = Pick<Master, 'store' | 'events'>;

/** Keeps the device's reason with a queued run, and in the note of the desired state that it delivers. */
export function setPostponed({ store, events }: Parts, run: Run, reason: string | undefined): void {
  const { jid, key } = run;
  const postponed = reason === undefined ? null : `Postponed: ${reason}.`;
  if (postponed === null && run.postponed === null) return;
  store.transaction(() => {
    store.jobs.updateRun(run, { postponed });
    const desired = store.desired.get(key);
    if (desired?.jid === jid) {
      const otherNote = desired.note?.replace(run.postponed ?? '', '') ?? '';
      store.desired.update(key, { note: `${postponed ?? ''}${otherNote && ` ${otherNote.trim()}`}`.trim() || null });
    }
    if (postponed !== null) store.afterCommit(() => events.emit('postponed', { ...run, postponed }));
  });
}
