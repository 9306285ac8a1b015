// What systemd says of its units, and how it is told to change them.
import { existsSync, readlinkSync } from 'node:fs';
import { type Context, memoize } from '../../../context.ts';
import { PinchError } from '../../../errors.ts';
import { activityCount } from '../../../system/activity.ts';
import { commandFailure, run, runOrFail } from '../../../system/command.ts';
import { inspect } from '../../../system/paths.ts';

const PROPERTIES = 'Id,LoadState,ActiveState,UnitFileState,FragmentPath,NeedDaemonReload';
const UNIT_TYPE = /\.(service|socket|device|mount|automount|swap|target|path|timer|slice|scope)$/;
const UNIT_NAME = /^[\w:.\\][\w:.\\-]*(@[\w:.\\@-]+)?\.[a-z]+$/;
const LOCAL_UNITS = '/etc/systemd/system';

export interface Unit {
  /** Its real name, if it was asked for by an alias. */
  readonly id: string;
  readonly exists: boolean;
  readonly running: boolean;
  /** False also while it starts, stops or waits to be restarted. */
  readonly stopped: boolean;
  /** `fixed` is for a unit without an [Install] section, which can be neither enabled nor disabled. */
  readonly boot: 'enabled' | 'disabled' | 'fixed';
  /** Its files have changed since systemd read them. */
  readonly outdated: boolean;
}

interface UnitCache {
  /** Units that states will ask about later in this run. */
  readonly expected: Set<string>;
  units: Map<string, Unit>;
  /** The activity count at the last read. */
  readAt?: number;
}

export function unitName(name: string): string {
  const full = UNIT_TYPE.test(name) ? name : `${name}.service`;
  if (!UNIT_NAME.test(full)) throw new PinchError(`'${name}' is not the name of a systemd unit`);
  return full;
}

function cacheOf(context: Context): UnitCache {
  return memoize(context, 'service.units', () => ({ expected: new Set(), units: new Map() }));
}

export function expectUnit(context: Context, name: string): void {
  cacheOf(context).expected.add(unitName(name));
}

/** Outside a dry run, systemd first rereads unit files that changed. */
export function unitOf(context: Context, name: string): Unit {
  const unit = lookUp(cacheOf(context), unitName(name));
  if (!unit.outdated || context.test) return unit;
  reloadDaemon();
  return lookUp(cacheOf(context), unitName(name));
}

/**
 * One call reads all expected units, and serves until something else happens. After that only the unit
 * in question is read, or a run that alternates commands and services would read them all each time.
 */
function lookUp(cache: UnitCache, name: string): Unit {
  const disturbed = cache.readAt !== undefined && cache.readAt !== activityCount();
  cache.expected.delete(name);
  if (disturbed || !cache.units.has(name)) {
    cache.units = readUnits(disturbed ? [name] : [name, ...cache.expected]);
    cache.readAt = activityCount();
  }
  return cache.units.get(name) as Unit;
}

function readUnits(names: readonly string[]): Map<string, Unit> {
  if (!existsSync('/run/systemd/system')) throw new PinchError('services need systemd, which is not running here');
  const blocks = runOrFail(['systemctl', 'show', `--property=${PROPERTIES}`, '--', ...names]).split('\n\n');
  return new Map(names.map((name, index) => [name, parseUnit(blocks[index] ?? '')]));
}

function parseUnit(block: string): Unit {
  const property = (name: string): string => new RegExp(`^${name}=(.*)`, 'm').exec(block)?.[1] ?? '';
  const [id, active, file] = [property('Id'), property('ActiveState'), property('FragmentPath')];
  const exists = property('LoadState') !== 'not-found';
  const local = `${LOCAL_UNITS}/${id}`;
  // systemd notices a changed file, but not a new one that overrides it.
  const overridden = file !== local && (inspect(local)?.isFile() ?? false);
  return {
    id,
    exists,
    running: active === 'active' || active === 'reloading',
    stopped: active === 'inactive' || active === 'failed',
    boot: bootOf(id, property('UnitFileState')),
    outdated: property('NeedDaemonReload') === 'yes' || overridden || (!exists && hasInitScript(id)),
  };
}

function bootOf(id: string, fileState: string): Unit['boot'] {
  if (fileState === 'generated' && hasInitScript(id)) {
    return run(['systemctl', 'is-enabled', '--', id]).status === 0 ? 'enabled' : 'disabled';
  }
  if (['static', 'indirect', 'generated', 'transient', 'alias'].includes(fileState)) return 'fixed';
  return fileState.startsWith('enabled') ? 'enabled' : 'disabled';
}

function hasInitScript(id: string): boolean {
  return existsSync(`/etc/init.d/${id.replace(/\.service$/, '')}`);
}

export function reloadDaemon(): void {
  runOrFail(['systemctl', 'daemon-reload']);
}

export function isMasked(name: string, runtime: boolean): boolean {
  const link = `${runtime ? '/run/systemd/system' : LOCAL_UNITS}/${unitName(name)}`;
  return (inspect(link)?.isSymbolicLink() ?? false) && readlinkSync(link) === '/dev/null';
}

export function setMask(name: string, masked: boolean, runtime: boolean): void {
  control(masked ? 'mask' : 'unmask', unitName(name), runtime ? ['--runtime'] : []);
}

export function control(verb: string, id: string, options: readonly string[] = []): void {
  const argv = ['systemctl', '--no-ask-password', ...options, verb, '--', id];
  const result = run(argv);
  if (result.status === 0) return;
  throw new PinchError(commandFailure(argv, result).reason + (/start|reload/.test(verb) ? lastLogLines(id) : ''));
}

/** Nobody can log in to look, so a failure brings its log along. */
export function lastLogLines(id: string): string {
  const log = run(['journalctl', '--quiet', '--no-pager', '--boot', '--lines=10', '--output=cat', `--unit=${id}`]);
  return log.stdout.trim() && `\nThe log of ${id} ends:\n${log.stdout.trim()}`;
}
