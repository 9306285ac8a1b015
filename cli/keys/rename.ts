// Renaming and replacing devices.
import { readFileSync } from 'node:fs';
import { messageOf, PinchError } from '../../states/errors.ts';
import { toPlain } from '../../states/values/pack.ts';
import type { Value } from '../../states/values/value.ts';
import { callMaster, printNotice } from '../api-client.ts';
import { oneLine } from '../output/style.ts';
import { listSecretsToChange } from './decide.ts';
import type { KeySession } from './session.ts';

interface RenamePlan {
  readonly renames: readonly {
    readonly from: string;
    readonly to: string;
    readonly states_added?: readonly string[];
    readonly states_removed?: readonly string[];
    readonly pillar_changed?: readonly string[];
  }[];
  readonly warnings: readonly string[];
}

export function renameOne(session: KeySession, old: string, name: string): Promise<void> {
  return rename(session, [[old, name]], (message) => message.replace(/^pair 1: /gm, ''));
}

export async function renameFromFile(session: KeySession, file: string): Promise<void> {
  const { readRenames } = await import('./rename-csv.ts');
  const rows = readRenames(readInput(file), file);
  await rename(
    session,
    rows.map((row) => [row.old, row.new]),
    (message) => message.replace(/\bpair (\d+)/g, (_, number) => `${file}:${rows[number - 1]?.line}`),
  );
}

export async function replace(session: KeySession, id: string, newDevice: string): Promise<void> {
  const [name, successor] = [oneLine(id), oneLine(newDevice)];
  session.say([`${successor} will take over the name and history of ${name}, whose present key will be barred.`]);
  await session.confirm({ byDefault: false });
  const answer = await callMaster(session.master, 'key.replace', { id, new: newDevice });
  session.say([`${successor} is now ${name}.`]);
  await listSecretsToChange(session, [(toPlain(answer) as { barred: string }).barred]);
  if (!session.printer.forPeople) session.printer.data(answer);
}

/** `locate` rewrites the master's "pair N" as the place that the operator knows. */
async function rename(session: KeySession, pairs: string[][], locate: (message: string) => string): Promise<void> {
  const { master, printer } = session;
  // Nobody reads the preview before a -y, so it is not worth a wait.
  const timeout = session.assumeYes ? 0.6 : undefined;
  async function call(dryRun: boolean): Promise<Value> {
    try {
      return await callMaster(master, 'key.rename', { pairs, dry_run: dryRun, timeout });
    } catch (error) {
      throw error instanceof PinchError ? new PinchError(locate(error.message)) : error;
    }
  }

  const plan = readPlan(await call(true));
  session.say(['These devices will be renamed:', ...describePlan(plan)]);
  for (const warning of plan.warnings) printNotice(`Warning: ${locate(warning)}`);
  await session.confirm({ byDefault: false });
  const answer = await call(false);
  session.say(readPlan(answer).renames.map(({ from, to }) => oneLine(`Renamed ${from} to ${to}.`)));
  if (!printer.forPeople) printer.data(answer);
}

function readPlan(answer: Value): RenamePlan {
  return toPlain(answer) as unknown as RenamePlan;
}

function describePlan({ renames }: RenamePlan): string[] {
  const detail = (label: string, names: readonly string[] = []): string[] =>
    names.length > 0 ? [`    ${label}: ${names.join(', ')}`] : [];
  return renames
    .flatMap((each) => [
      `${each.from} -> ${each.to}`,
      ...detail('states added', each.states_added),
      ...detail('states removed', each.states_removed),
      ...detail('pillar changed', each.pillar_changed),
    ])
    .map(oneLine);
}

function readInput(file: string): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    throw new PinchError(`cannot be read (${messageOf(error)})`, { file });
  }
}
