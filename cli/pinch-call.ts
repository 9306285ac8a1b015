import { loadMinionConfig, type MinionConfig } from '../minion/config.ts';
import { runLocally } from '../minion/local.ts';
import { parseArguments } from '../states/formats/arguments.ts';
import type { JobResult } from '../states/run/job.ts';
import { unpack } from '../states/values/pack.ts';
import { dict } from '../states/values/value.ts';
import { connectionLost, type Daemon, printNotice, requestFor, send } from './api-client.ts';
import { EXIT, runCommand, UsageError } from './command.ts';
import { tuneForShortJobs } from './engine.ts';
import { Printer, stateOutputOptions } from './output/printer.ts';
import { reportFindings } from './report-findings.ts';
import { terminalLog } from './terminal-log.ts';

runCommand(
  {
    name: 'pinch-call',
    summary: 'Runs a function on this device: through its running minion, or with --local from files on this machine.',
    operands: 'FUNCTION [ARGUMENT ...]',
    options: {
      local: { help: 'Use no master and no minion' },
      'file-root': { value: 'DIR', help: 'Take states from this folder (implies --local)' },
      'pillar-root': { value: 'DIR', help: 'Take pillar from this folder (implies --local)' },
      id: { value: 'ID', help: 'Act as the device with this ID (with --local)' },
      'retcode-passthrough': { help: "Exit with the function's own code, not just 0 or 1" },
      grains: { short: 'g', help: "Print this device's grains" },
      doc: { short: 'd', aliases: ['documentation'], help: 'Describe a function, or all of them' },
      ...stateOutputOptions,
    },
    examples: [
      'pinch-call state.apply test=True',
      'pinch-call doctor     (says why this device cannot connect)',
      'pinch-call --local --file-root ./states state.apply nginx',
      'pinch-call --local grains.item os osarch --out=json',
      'pinch-call --local -d pillar.get',
    ],
  },
  async ({ flags, words, configDir, logLevel, warn }) => {
    const [fun, ...args] = [...(flags.grains ? ['grains.items'] : flags.doc ? ['sys.doc'] : []), ...words];
    if (fun === undefined) throw new UsageError('name a function, such as state.apply');
    if (fun === 'doctor') return reportFindings(configDir, flags);
    const config = loadMinionConfig(configDir, warn);
    const printer = new Printer(flags, config.settings);
    const overrides = { id: flags.id, fileRoot: flags['file-root'], pillarRoot: flags['pillar-root'] };
    const local = flags.local || config.settings.file_client === 'local' || overrides.fileRoot || overrides.pillarRoot;
    if (!local && flags.id) throw new UsageError('--id needs --local: a minion has the ID that its master gave it');

    if (local) tuneForShortJobs();
    const log = terminalLog(logLevel ?? config.settings.log_level);
    const result = local
      ? runLocally(config, overrides, { fun, ...parseArguments(args) }, log)
      : await askMinion(config, fun, args);
    printer.returns(dict({ local: result.return }), () => ({ fun, failed: result.retcode !== 0 }));
    if (result.retcode === 0) return EXIT.ok;
    // An exit status has eight bits, and a failure must not wrap round to success.
    return (flags['retcode-passthrough'] && result.retcode & 0xff) || EXIT.failed;
  },
);

async function askMinion({ paths }: MinionConfig, fun: string, args: readonly string[]): Promise<JobResult> {
  const minion: Daemon = { role: 'minion', paths };
  for await (const reply of send(minion, requestFor(fun, args))) {
    if (reply.type === 'notice') printNotice(reply.text);
    if (reply.type !== 'result') continue;
    return { return: unpack(reply.return), retcode: reply.retcode || Number(reply.outcome !== 'succeeded') };
  }
  throw connectionLost(minion);
}
