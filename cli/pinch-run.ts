import { createRequire } from 'node:module';
import { PinchError } from '../states/errors.ts';
import { describeFunction } from '../states/params.ts';
import { type Dict, isDict } from '../states/values/value.ts';
import { callMaster, type Daemon, findMaster, requestFor } from './api-client.ts';
import { EXIT, runCommand } from './command.ts';
import { enrolSsh, enrolThroughSsh } from './enrol-ssh.ts';
import { follow } from './follow.ts';
import { Printer, stateOutputOptions } from './output/printer.ts';
import type * as TreeCheck from './pinch-tree-check.ts';

const TREE_CHECK_DOC = `Lists what is broken in a tree, or needs something that Pinch lacks. It needs no running master.
  path: A state tree. Without it, the states and pillar in the master's config.
  pillar: A pillar tree.`;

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
    if (fun !== 'tree.check') return follow(master, requestFor(fun, args), printer);
    // It holds the whole state language, which the other functions should not wait for.
    const { reportTreeProblems }: typeof TreeCheck = createRequire(__filename)('./pinch-tree-check.js');
    return reportTreeProblems(configDir, args, printer);
  },
);

async function describeFunctions(master: Daemon, name: string): Promise<Dict> {
  const local = { 'tree.check': TREE_CHECK_DOC, [enrolSsh.name]: describeFunction(enrolSsh) };
  const own = Object.entries(local).filter(([fun]) => fun.startsWith(name));
  const masters = name.startsWith('tree.') ? null : await callMaster(master, 'doc.runners', { name });
  const docs: Dict = new Map([...(isDict(masters) ? masters : []), ...own]);
  if (docs.size === 0) throw new PinchError(`there is no function '${name}'; pinch-run alone lists them all`);
  return docs;
}
