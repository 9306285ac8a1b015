import { findMaster } from './api-client.ts';
import { EXIT, type Flags, type Options, runCommand, UsageError } from './command.ts';
import { decide } from './keys/decide.ts';
import { listFingerprints, listKeys, STATUSES, type Status } from './keys/list.ts';
import { renameFromFile, renameOne, replace } from './keys/rename.ts';
import { KeySession } from './keys/session.ts';
import { outputOptions, Printer } from './output/printer.ts';

/** The values of `-l`. */
const LISTS: Readonly<Record<string, readonly Status[]>> = {
  all: STATUSES,
  accepted: ['accepted'],
  acc: ['accepted'],
  unaccepted: ['pending'],
  un: ['pending'],
  pre: ['pending'],
  rejected: ['rejected'],
  rej: ['rejected'],
  denied: ['denied'],
  den: ['denied'],
};

const ACTIONS = {
  'list-all': { short: 'L', help: 'List all keys (the default)' },
  list: { short: 'l', value: 'GROUP', choices: Object.keys(LISTS), help: 'List accepted, unaccepted or rejected keys' },
  accept: { short: 'a', value: 'GLOB', help: 'Accept the waiting keys that match' },
  'accept-all': { short: 'A', help: 'Accept all waiting keys' },
  reject: { short: 'r', value: 'GLOB', help: 'Reject the waiting keys that match' },
  'reject-all': { short: 'R', help: 'Reject all waiting keys' },
  delete: { short: 'd', value: 'GLOB', help: 'Delete and bar the keys that match' },
  'delete-all': { short: 'D', help: 'Delete and bar all keys' },
  finger: { short: 'f', value: 'GLOB', help: 'Print the fingerprints of the keys that match' },
  'finger-all': { short: 'F', help: "Print all fingerprints; `-F master` prints only the master's" },
  rename: { value: 'OLD NEW', help: 'Rename the device with this ID or serial' },
  'rename-from': { value: 'FILE', help: 'Rename many at once, from a CSV file of old and new names' },
  replace: { value: 'ID NEW-DEVICE', help: "Give a new device an old one's name and history" },
} as const satisfies Options;

const options = {
  ...ACTIONS,
  'include-rejected': { help: 'With -a or -A, accept rejected keys too' },
  'include-accepted': { help: 'With -r or -R, reject accepted keys too' },
  yes: { short: 'y', help: 'Do not ask before a change' },
  quiet: { short: 'q', help: 'The same as --out=quiet' },
  ...outputOptions,
} as const satisfies Options;

runCommand(
  {
    name: 'pinch-key',
    summary: "Lists, accepts, renames and removes devices. Run it on the master's machine.",
    operands: '[NAME]',
    options,
    examples: [
      'pinch-key -L',
      "pinch-key -a 'cam-*'",
      'pinch-key -F master',
      'pinch-key --rename new-3fa9c2d1 kiosk-lobby',
      'pinch-key --rename-from names.csv -y',
      'pinch-key --replace kiosk-lobby new-77b01e4c',
    ],
  },
  async ({ flags, words, configDir }) => {
    const [action, another] = Object.keys(ACTIONS).filter((name) => name in flags);
    if (another) throw new UsageError(`--${action} and --${another} exclude each other`);
    const allowed = action === 'rename' || action === 'replace' || action === 'finger-all' ? 1 : 0;
    if (words.length > allowed) {
      throw new UsageError(`unexpected argument '${words[allowed]}' (quote a glob, and join several with commas)`);
    }
    const master = findMaster(configDir);
    const printer = new Printer(flags.quiet ? { ...flags, out: 'quiet' } : flags, master.settings);
    await act(new KeySession(master, printer, flags.yes ?? false), flags, words[0]);
    return EXIT.ok;
  },
);

function act(session: KeySession, flags: Flags<typeof options>, name: string | undefined): Promise<void> {
  if ('accept' in flags || flags['accept-all']) {
    const from: Status[] = flags['include-rejected'] ? ['pending', 'rejected'] : ['pending'];
    return decide(session, { verb: 'accept', globs: flags.accept, from });
  }
  if ('reject' in flags || flags['reject-all']) {
    const from: Status[] = flags['include-accepted'] ? ['pending', 'accepted'] : ['pending'];
    return decide(session, { verb: 'reject', globs: flags.reject, from });
  }
  if ('delete' in flags || flags['delete-all']) {
    return decide(session, { verb: 'delete', globs: flags.delete, from: STATUSES });
  }
  if ('finger' in flags || flags['finger-all']) return listFingerprints(session, flags.finger ?? name);
  if (flags['rename-from'] !== undefined) return renameFromFile(session, flags['rename-from']);
  if (flags.rename !== undefined) {
    if (!name) throw new UsageError('--rename needs two names: --rename OLD NEW');
    return renameOne(session, flags.rename, name);
  }
  if (flags.replace !== undefined) {
    if (!name) throw new UsageError('--replace needs two names: --replace ID NEW-DEVICE');
    return replace(session, flags.replace, name);
  }
  return listKeys(session, LISTS[flags.list ?? 'all'] ?? STATUSES);
}
