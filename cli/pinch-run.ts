import { createRequire } from 'node:module';
import { str } from '../states/values/print.ts';
import { isDict } from '../states/values/value.ts';
import { callMaster, findMaster, requestFor } from './api-client.ts';
import { EXIT, runCommand } from './command.ts';
import { follow } from './follow.ts';
import { Printer, stateOutputOptions } from './output/printer.ts';
import { oneLine } from './output/style.ts';
import type * as TreeCheck from './pinch-tree-check.ts';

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
    if (flags['list-functions']) {
      const docs = await callMaster(master, 'doc.runners');
      const names = new Set([...(isDict(docs) ? docs.keys() : []), 'tree.check']);
      printer.lines(Array.from(names, (name) => oneLine(str(name))));
      return EXIT.ok;
    }
    if (fun === undefined || flags.doc) return follow(master, requestFor('doc.runners', words), printer);
    if (fun !== 'tree.check') return follow(master, requestFor(fun, args), printer);
    // It holds the whole state language, which the other functions should not wait for.
    const { reportTreeProblems }: typeof TreeCheck = createRequire(__filename)('./pinch-tree-check.js');
    return reportTreeProblems(configDir, args, printer);
  },
);
