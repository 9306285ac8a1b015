// Accepting, rejecting and deleting keys.
import { PinchError } from '../../states/errors.ts';
import { toPlain } from '../../states/values/pack.ts';
import { callMaster, printNotice } from '../api-client.ts';
import { oneLine } from '../output/style.ts';
import { describeKeys, fetchKeys, GROUPS, groupIds, type Status } from './list.ts';
import type { KeySession } from './session.ts';

export interface Decision {
  readonly verb: 'accept' | 'reject' | 'delete';
  /** Without them, every key. */
  readonly globs: string | undefined;
  /** The keys that it may act on. */
  readonly from: readonly Status[];
}

const PAST = { accept: 'accepted', reject: 'rejected', delete: 'deleted' } as const;

export async function decide(session: KeySession, { verb, globs, from }: Decision): Promise<void> {
  const { master, printer } = session;
  const matching = await fetchKeys(master, globs ?? '*');
  const keys = matching.filter((key) => from.includes(key.status));
  if (keys.length === 0) {
    const other = matching.find((key) => key.status !== PAST[verb]);
    if (globs !== undefined && matching.length === 0) throw new PinchError(`no key matches '${globs}'`);
    if (globs !== undefined && other) {
      throw new PinchError(`the key of '${other.id}' is ${other.status}: add --include-${other.status} to ${verb} it`);
    }
    session.say([globs === undefined ? `There are no keys to ${verb}.` : `Already ${PAST[verb]}: ${oneLine(globs)}`]);
    if (!printer.forPeople) printer.data(new Map());
    return;
  }

  session.say([`These keys will be ${PAST[verb]}:`, ...describeKeys(keys, printer.paint)]);
  await session.confirm({ byDefault: verb !== 'delete' });
  // By fingerprint, so that a key that turned up during the prompt is not taken along.
  const fingerprints = keys.map((key) => key.fingerprint);
  const ids = toPlain(await callMaster(master, `key.${verb}`, { fingerprints })) as string[];
  session.say(ids.map((id) => `Key for minion ${oneLine(id)} ${PAST[verb]}.`));
  if (verb === 'delete') await listSecretsToChange(session, fingerprints);
  if (printer.forPeople) return;
  printer.data(verb === 'delete' ? groupIds(keys) : new Map([[GROUPS[PAST[verb]].field, ids]]));
}

export async function listSecretsToChange({ master, printer }: KeySession, fingerprints: string[]): Promise<void> {
  const keys = toPlain(await callMaster(master, 'key.pillar_keys', { fingerprints })) as string[];
  if (keys.length === 0) return;
  const heading = 'These pillar keys were sent to it. If it is lost or stolen, change the secrets among them:';
  const lines = [heading, ...keys.map((key) => `  ${oneLine(key)}`)];
  if (printer.forPeople) printer.lines(lines);
  else printNotice(lines.join('\n'));
}
