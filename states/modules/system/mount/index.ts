import { existsSync } from 'node:fs';
import type { Context } from '../../../context.ts';
import { defineFunction, defineState, type Module, type Plan } from '../../../declare.ts';
import { PinchError } from '../../../errors.ts';
import {
  type ArgsOf,
  defaulted,
  flag,
  integer,
  listOf,
  mapping,
  oneOf,
  optional,
  required,
  text,
} from '../../../params.ts';
import { runOrFail } from '../../../system/command.ts';
import { makeFolders } from '../../../system/entries.ts';
import { planLines, readLines, replaceLines } from '../../../system/lines.ts';
import { resolveLinks } from '../../../system/paths.ts';
import { regexMatch } from '../../../text/regex.ts';
import { str } from '../../../values/print.ts';
import { type Dict, dict } from '../../../values/value.ts';
import { absolutePath, commaList, matching, word } from '../kinds.ts';
import { planAction, planSteps, type Step } from '../plan.ts';
import {
  activeMounts,
  activeSwaps,
  devicePath,
  hasDevice,
  isBind,
  type Mount,
  mountAt,
  unmetOptions,
} from './active.ts';
import {
  FSTAB_FIELDS,
  type FstabEntry,
  type FstabField,
  formatFstabLine,
  matcherFor,
  parseFstabLine,
  sameEntry,
  unescapeField,
  withoutTrailingSlash,
} from './fstab.ts';

const TIME_LIMIT_SECONDS = 300;
/** Options that say when to mount, not how. */
const FOR_BOOT_ONLY = /^(defaults|nofail|(no)?auto|_netdev|comment=.*|x-.*)$/;

const deviceName = matching('a device', /^[^\s#-][^\n\0]*$/);
const point = required(absolutePath, 'The mount point.');
const config = defaulted(absolutePath, '/etc/fstab', 'The table of file systems.');
const user = optional(text, 'The user who mounts.');
const options = defaulted(commaList(text), 'defaults', 'The mount options.');
const match_on = defaulted(
  listOf(oneOf('auto', ...FSTAB_FIELDS)),
  'auto',
  'The fields by which its line is recognised.',
);
const uncompared = defaulted(commaList(text), [], 'Options that never cause a remount.');

const mountParams = {
  name: point,
  device: required(deviceName, 'The device, share, or tag such as `UUID=…`.'),
  mkmnt: defaulted(flag, false, 'Creates the mount point.'),
  fstype: defaulted(word, 'auto', 'The type of file system.'),
  opts: options,
  user,
};

const mountedParams = {
  ...mountParams,
  dump: defaulted(integer, 0, 'The fifth field of its line.'),
  pass_num: defaulted(integer, 0, 'The order in which it is checked at boot.'),
  config,
  persist: defaulted(flag, true, 'Lists it in `config`.'),
  mount: defaulted(flag, true, 'False only lists it.'),
  match_on,
  device_name_regex: defaulted(listOf(text), [], 'Other names under which the device may show as mounted.'),
  hidden_opts: uncompared,
  extra_mount_invisible_options: uncompared,
  extra_mount_invisible_keys: uncompared,
  extra_mount_ignore_fs_keys: defaulted(mapping, dict(), 'Options that never cause a remount, by type of file system.'),
};

function entryOf(args: {
  name: string;
  device: string;
  fstype: string;
  opts: string[];
  dump?: number;
  pass_num?: number;
}): FstabEntry {
  const { fstype, opts, dump = 0, pass_num = 0 } = args;
  const [name, device] = [withoutTrailingSlash(unescapeField(args.name)), unescapeField(args.device)];
  return { name, device, fstype, opts: opts.join(',') || 'defaults', dump: String(dump), pass_num: String(pass_num) };
}

function fieldsOf(given: readonly (FstabField | 'auto')[]): FstabField[] | undefined {
  return given.includes('auto') ? undefined : (given as FstabField[]);
}

function listedEntry(path: string, wanted: FstabEntry, fields?: FstabField[]): FstabEntry | undefined {
  return parseFstabLine(readLines(path).find(matcherFor(wanted, fields)) ?? '');
}

function persistStep(context: Context, path: string, wanted: FstabEntry, fields?: FstabField[]): Step | undefined {
  const old = listedEntry(path, wanted, fields);
  if (old && sameEntry(old, wanted)) return undefined;
  const edit = (lines: readonly string[]): string[] =>
    replaceLines(lines, matcherFor(wanted, fields), [formatFstabLine(wanted)]);
  return { key: 'persist', value: old ? 'update' : 'new', run: () => planLines(context, path, edit)?.write() };
}

function purgeStep(context: Context, path: string, name: string, device: string | undefined): Step | undefined {
  const entry = entryOf({ name, device: device ?? '', fstype: '', opts: [] });
  const matches = matcherFor(entry, device === undefined ? ['name'] : ['name', 'device']);
  const change = planLines(context, path, (lines) => replaceLines(lines, matches, []));
  return change && { key: 'persist', value: 'purged', run: change.write };
}

function createPoint(context: Context, name: string, allowed: boolean): void {
  if (existsSync(name)) return;
  if (!allowed) throw new PinchError(`the mount point ${name} does not exist; 'mkmnt: True' would create it`);
  makeFolders(context, resolveLinks(name));
}

/** mount.cifs also takes its password from the environment, which other users cannot read. */
function mount({ device, name, fstype, opts }: FstabEntry, runas?: string): void {
  const all = opts.split(',');
  const password = /^(cifs|smb3)$/.test(fstype) ? all.find((option) => /^pass(word)?=/.test(option)) : undefined;
  const shown = all.filter((option) => option !== password).join(',') || 'defaults';
  const env = password ? { PASSWD: password.replace(/^\w+=/, '') } : {};
  runOrFail(['mount', '-t', fstype, '-o', shown, '--', device, resolveLinks(name)], {
    runas,
    env,
    timeout: TIME_LIMIT_SECONDS,
  });
}

function unmount(name: string, runas?: string): void {
  runOrFail(['umount', '--', resolveLinks(name)], { runas, timeout: TIME_LIMIT_SECONDS });
}

/** Network and FUSE file systems take new options only when they are mounted afresh. */
function remount(entry: FstabEntry, runas?: string): void {
  const afresh = /^(nfs|cifs|smb|fuse)/.test(entry.fstype);
  if (afresh) unmount(entry.name, runas);
  mount(afresh ? entry : { ...entry, opts: `remount,${entry.opts}` }, runas);
}

function correctionStep(args: ArgsOf<typeof mountedParams>, wanted: FstabEntry, active: Mount): Step | undefined {
  // systemd mounts it at its first use.
  if (active.fstype === 'autofs') return undefined;
  if (!hasDevice(active, wanted) && !args.device_name_regex.some((pattern) => regexMatch(pattern, active.device))) {
    if (wanted.name === '/') throw new PinchError(`the root is on ${active.device}, not on ${wanted.device}`);
    const replace = (): void => {
      // What is mounted stays, unless there is something to put in its place.
      const isLocal = isBind(wanted) || /^\/[^/]/.test(wanted.device);
      if (isLocal && !existsSync(wanted.device)) throw new PinchError(`${wanted.device} does not exist`);
      unmount(wanted.name, args.user);
      mount(wanted, args.user);
    };
    return { key: 'umount', value: `${wanted.device} replaces ${active.device}`, run: replace };
  }
  const ignored = [
    ...args.hidden_opts,
    ...args.extra_mount_invisible_options,
    ...args.extra_mount_invisible_keys,
    ...[args.extra_mount_ignore_fs_keys.get(args.fstype) ?? []].flat().map(str),
  ];
  const listed = args.persist ? listedEntry(args.config, wanted, fieldsOf(args.match_on))?.opts.split(',') : undefined;
  const edited = listed
    ? [...args.opts, ...listed].filter((each) => args.opts.includes(each) !== listed.includes(each))
    : [];
  const keyOf = (option: string): string => option.replace(/=.*/, '');
  const differing = [...unmetOptions(active, args.opts), ...edited.filter((option) => !FOR_BOOT_ONLY.test(option))];
  // Only their names are shown, as a value may be a password.
  const names = differing.filter((option) => !ignored.includes(option) && !ignored.includes(keyOf(option))).map(keyOf);
  if (names.length === 0) return undefined;
  return {
    key: 'umount',
    value: `Remounted for the options ${[...new Set(names)].join(',')}`,
    run: () => remount(wanted, args.user),
  };
}

function planMounted(args: ArgsOf<typeof mountedParams>, context: Context): Plan {
  const wanted = entryOf(args);
  const active = mountAt(wanted.name);
  const create = (): void => createPoint(context, wanted.name, args.mkmnt);
  const mountAnew = (): void => {
    create();
    mount(wanted, args.user);
  };
  // Its line comes last, so that a mount that fails cannot stop the next boot.
  return planSteps(wanted.name, args.mount ? 'mounted' : 'set up', [
    !args.mount && args.mkmnt && !existsSync(wanted.name) && { key: 'mkmnt', value: true, run: create },
    args.mount && (active ? correctionStep(args, wanted, active) : { key: 'mount', value: true, run: mountAnew }),
    args.persist && persistStep(context, args.config, wanted, fieldsOf(args.match_on)),
  ]);
}

const fstabKey = {
  name: required(deviceName, 'The device.'),
  fs_file: required(text, 'The mount point.'),
  config,
  mount_by: optional(oneOf('device'), 'To list it by tag, write the tag as `name`.'),
};

export const mounts: Module = {
  states: [
    defineState({
      name: 'mount.mounted',
      doc: 'Mounts a file system, and lists it in /etc/fstab. `watch` remounts it.',
      params: mountedParams,
      check: planMounted,
      onWatch: (args) =>
        args.mount
          ? planAction(args.name, 'remounted', dict({ umount: 'Remounted' }), () => remount(entryOf(args), args.user))
          : { comment: `${args.name} is not to be mounted` },
    }),
    defineState({
      name: 'mount.unmounted',
      doc: 'Unmounts a file system.',
      params: {
        name: point,
        device: optional(deviceName, 'Removes the line only if it is for this device.'),
        config,
        persist: defaulted(flag, false, 'Removes its line from `config`.'),
        user,
      },
      check: ({ name, device, config, persist, user }, context) =>
        planSteps(name, 'unmounted', [
          mountAt(name) && { key: 'umount', value: true, run: () => unmount(name, user) },
          persist && purgeStep(context, config, name, device),
        ]),
    }),
    defineState({
      name: 'mount.swap',
      doc: 'Swaps to a device or file that mkswap has prepared.',
      params: { name: required(deviceName, 'The device or file.'), persist: mountedParams.persist, config },
      check({ name, persist, config }, context) {
        const entry = entryOf({ name: 'none', device: name, fstype: 'swap', opts: [] });
        return planSteps(name, 'used for swap', [
          !activeSwaps().has(devicePath(name)) && { key: 'swap', value: true, run: () => runOrFail(['swapon', name]) },
          persist && !listedEntry(config, entry) && persistStep(context, config, entry),
        ]);
      },
    }),
    defineState({
      name: 'mount.fstab_present',
      doc: 'Lists a file system in /etc/fstab, without mounting it.',
      params: {
        ...fstabKey,
        fs_vfstype: required(word, 'The type of file system.'),
        fs_mntops: options,
        fs_freq: mountedParams.dump,
        fs_passno: mountedParams.pass_num,
        mount: defaulted(flag, true, 'Has no effect on Linux, as in Salt.'),
        match_on,
        not_change: defaulted(flag, false, 'Leaves a line that exists as it is.'),
      },
      check(args, context) {
        const {
          name: device,
          fs_file: name,
          fs_vfstype: fstype,
          fs_mntops: opts,
          fs_freq: dump,
          fs_passno: pass_num,
        } = args;
        const step = persistStep(
          context,
          args.config,
          entryOf({ name, device, fstype, opts, dump, pass_num }),
          fieldsOf(args.match_on),
        );
        return planSteps(name, `in ${args.config}`, [!(args.not_change && step?.value === 'update') && step]);
      },
    }),
    defineState({
      name: 'mount.fstab_absent',
      doc: 'Removes a file system from /etc/fstab, without unmounting it.',
      params: fstabKey,
      check({ name, fs_file, config }, context) {
        const step = purgeStep(context, config, fs_file, name);
        return planSteps(fs_file, `absent from ${config}`, [step && { ...step, value: 'removed' }]);
      },
    }),
  ],
  functions: [
    defineFunction({
      name: 'mount.active',
      doc: 'What is mounted, by mount point.',
      params: {},
      run: () =>
        new Map(
          [...activeMounts()].map(([name, { device, fstype, options }]) => [
            name,
            dict({ device, alt_device: device, fstype, opts: [...options] }),
          ]),
        ),
    }),
    defineFunction({
      name: 'mount.is_mounted',
      doc: 'Whether something is mounted on a folder.',
      params: { name: point },
      run: ({ name }) => mountAt(name) !== undefined,
    }),
    defineFunction({
      name: 'mount.fstab',
      doc: 'The entries of /etc/fstab, by mount point.',
      params: { config },
      run({ config }) {
        const entries = readLines(config).flatMap((line) => parseFstabLine(line) ?? []);
        const describe = ({ device, fstype, opts, dump, pass_num }: FstabEntry): Dict =>
          dict({ device, fstype, opts: opts.split(','), dump, pass: pass_num });
        return new Map(entries.map((entry) => [entry.name, describe(entry)]));
      },
    }),
    defineFunction({
      name: 'mount.swaps',
      doc: 'The swap in use, by device.',
      params: {},
      run: () =>
        new Map(
          [...activeSwaps()].map(([name, [type, size, used, priority]]) => [
            name,
            dict({ type, size, used, priority }),
          ]),
        ),
    }),
    defineFunction({
      name: 'mount.mount',
      doc: 'Mounts a file system.',
      params: mountParams,
      run(args, context) {
        createPoint(context, args.name, args.mkmnt);
        mount(entryOf(args), args.user);
        return true;
      },
    }),
    defineFunction({
      name: 'mount.remount',
      doc: 'Mounts a file system again with other options.',
      params: mountParams,
      run(args, context) {
        createPoint(context, args.name, args.mkmnt);
        (mountAt(args.name) ? remount : mount)(entryOf(args), args.user);
        return true;
      },
    }),
    defineFunction({
      name: 'mount.umount',
      doc: 'Unmounts a file system.',
      params: { name: point, user },
      run({ name, user }) {
        unmount(name, user);
        return true;
      },
    }),
  ],
};
