import { createRequire } from 'node:module';
import { PinchError } from '../states/errors.ts';
import { describeFunction } from '../states/params.ts';
import { type Dict, isDict } from '../states/values/value.ts';
import { callMaster, type Daemon, findMaster, requestFor } from './api-client.ts';
import { EXIT, runCommand } from './command.ts';
import { enrolSsh, enrolThroughSsh } from './enrol-ssh.ts';
import { follow } from './follow.ts';
import { Printer, stateOutputOptions } from './output/printer.ts';
import { ownFunctions } from './own-functions.ts';
import type * as Backup from './pinch-backup.ts';
import type * as TreeCheck from './pinch-tree-check.ts';

/** What the other functions should not wait for is in bundles of its own: the state language, and SQLite. */
const load = createRequire(__filename);

runCommand(
  {
    name: 'pinch-run',
    summary: "Calls one of the master's own functions. Without one, it describes them all.",
    operands: '[FUNCTION [ARGUMENT ...]]',
    options: {
      doc: { short: 'd', aliases: ['documentation'], help: 'Describe a function, or all of them' },
      'list-functions': { help: 'Print only the names of the functions' },
      ...stateOutputOptions,
    },
    examples: [
      'pinch-run manage.status',
      'pinch-run jobs.list_jobs',
      'pinch-run jobs.lookup_jid 20270102174500123456',
      'pinch-run pillar.explain pi-1 mqtt:host',
      'pinch-run master.backup /srv/backups',
      'pinch-run tree.check ./states     (needs no master)',
    ],
  },
  async ({ flags, words, configDir }) => {
    const master = findMaster(configDir);
    const printer = new Printer(flags, master.settings);
    const [fun, ...args] = words;
    if (fun === undefined || flags.doc) {
      const docs = await describeFunctions(master, fun ?? '');
      printer.data(flags['list-functions'] ? [...docs.keys()].join('\n') : docs, 'text');
      return EXIT.ok;
    }
    if (fun === enrolSsh.name) {
      printer.data(await enrolThroughSsh(master, args), 'text');
      return EXIT.ok;
    }
    if (!ownFunctions.some(({ name }) => name === fun)) return follow(master, requestFor(fun, args), printer);
    if (fun === 'tree.check') {
      return (load('./pinch-tree-check.js') as typeof TreeCheck).reportTreeProblems(configDir, args, printer);
    }
    const { makeBackup, restoreBackup }: typeof Backup = load('./pinch-backup.js');
    printer.data(fun === 'master.backup' ? makeBackup(master.paths, args) : await restoreBackup(master.paths, args));
    return EXIT.ok;
  },
);

async function describeFunctions(master: Daemon, name: string): Promise<Dict> {
  const own = [...ownFunctions, enrolSsh].filter((each) => each.name.startsWith(name));
  const isOwn = name.startsWith('tree.') || own.some((each) => each.name === name);
  const masters = isOwn ? null : await callMaster(master, 'doc.runners', { name });
  const docs: Dict = new Map([
    ...(isDict(masters) ? masters : []),
    ...own.map((each) => [each.name, describeFunction(each)] as const),
  ]);
  if (docs.size === 0) throw new PinchError(`there is no function '${name}'; pinch-run alone lists them all`);
  return docs;
}
