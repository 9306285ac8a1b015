import { JOB_MARK } from '../../states/system/process-tree.ts';
import { receive, send } from './channel.ts';
import { Execution } from './execute.ts';
import type { Assignment } from './messages.ts';

/** Runs assignments one after another, until the minion closes the line. */
export function serveAssignments(): void {
  const environment = { ...process.env };
  for (let assignment = receive<Assignment>(); assignment; assignment = receive<Assignment>()) {
    process.env[JOB_MARK] = assignment.entry.jid;
    send({ finished: new Execution(assignment).run() });
    // What `environ.setenv` did was for that job.
    for (const name of Object.keys(process.env)) if (!(name in environment)) delete process.env[name];
    Object.assign(process.env, environment);
  }
}
