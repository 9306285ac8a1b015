import { messageOf } from '../../states/errors.ts';
import { unpackDict } from '../../states/values/pack.ts';
import { configFrom } from '../config.ts';
import { Journal } from '../jobs/journal.ts';
import { receive, send } from './channel.ts';
import { Execution } from './execute.ts';
import type { Assignment, Finished } from './messages.ts';

/** Runs assignments one after another, until the minion closes the line. */
export function serveAssignments(): void {
  const environment = { ...process.env };
  for (let assignment = receive<Assignment>(); assignment; assignment = receive<Assignment>()) {
    const finished = new Execution(assignment).run();
    if (assignment.journaled) keep(assignment, finished);
    send({ finished });
    // What `environ.setenv` did was for that job.
    for (const name of Object.keys(process.env)) if (!(name in environment)) delete process.env[name];
    Object.assign(process.env, environment);
  }
}

function keep({ config }: Assignment, finished: Finished): void {
  try {
    new Journal(configFrom(config.dir, unpackDict(config.opts)).paths.data).write(finished);
  } catch (error) {
    send({ level: 'error', message: `the result is held in memory only: ${messageOf(error)}` });
  }
}
