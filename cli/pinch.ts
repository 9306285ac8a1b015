import type { ApiRequest } from '../protocol/api.ts';
import { PinchError } from '../states/errors.ts';
import { type Kind, seconds, share } from '../states/params.ts';
import { splitWords } from '../states/text/shell.ts';
import { truthy } from '../states/values/value.ts';
import { callMaster, findMaster, requestFor } from './api-client.ts';
import { EXIT, type Flags, type Options, runCommand, UsageError } from './command.ts';
import { follow } from './follow.ts';
import { Printer, stateOutputOptions } from './output/printer.ts';

const TOO_FEW_WORDS = "name a target and a function, as in: pinch '*' test.ping";

/** Each is named after its `tgt_type`. */
const MATCHERS = {
  pcre: { short: 'E', help: 'Match IDs by a regular expression' },
  list: { short: 'L', help: 'Match a comma-separated list of IDs' },
  grain: { short: 'G', help: 'Match a grain: KEY:GLOB' },
  'grain-pcre': { short: 'P', help: 'Match a grain: KEY:REGEX' },
  pillar: { short: 'I', help: 'Match pillar: KEY:GLOB' },
  'pillar-pcre': { short: 'J', help: 'Match pillar: KEY:REGEX' },
  ipcidr: { short: 'S', help: 'Match an address or a subnet' },
  nodegroup: { short: 'N', help: "Match a group from the master's nodegroups" },
  compound: { short: 'C', help: "Combine matchers, as in 'G@roles:kiosk and not pi-1'" },
} as const satisfies Options;

const options = {
  ...MATCHERS,
  'preview-target': { help: 'List the devices that match, and run nothing' },
  async: { help: 'Print the job ID and do not wait' },
  timeout: { short: 't', value: 'TIME', help: 'Stop waiting after this long; the job goes on' },
  ttl: { value: 'TIME', help: 'Keep the job this long for devices that are away, as in 12h or 7d' },
  batch: { short: 'b', aliases: ['batch-size'], value: 'SIZE', help: 'Run on this many at a time, as in 5 or 10%' },
  'max-fail': { value: 'SIZE', help: 'Halt the batches once more than this many have failed' },
  'batch-wait': { value: 'TIME', help: 'Pause between batches' },
  'health-check': { value: 'CALL', help: 'A function, with arguments, that must succeed after each batch' },
  lifeline: { value: 'TIME', help: 'Undo file changes if the master is then out of reach this long' },
  static: { short: 's', help: 'Print all results at the end, as one document' },
  'show-jid': { short: 'v', aliases: ['verbose'], help: 'Print the job ID first' },
  summary: { help: 'End with a count of the outcomes' },
  'hide-timeout': { help: 'Leave devices that are away out of the results' },
  'show-timeout': { help: 'List devices that are away in the results (the default)' },
  ...stateOutputOptions,
} as const satisfies Options;

runCommand(
  {
    name: 'pinch',
    summary:
      'Runs a function on the devices that match a target, which is a glob for IDs unless a flag says otherwise.',
    operands: 'TARGET FUNCTION [ARGUMENT ...]',
    options,
    examples: [
      "pinch '*' test.ping",
      "pinch -G 'roles:kiosk' state.apply test=True",
      "pinch '*' state.apply --batch 10% --max-fail 0 --state-output=changes",
      "pinch 'cam-*' cmd.run 'systemctl restart camera' --ttl 7d",
      "pinch '*' grains.item osarch --out=json --static",
    ],
  },
  async ({ flags, words: [tgt, fun, ...args], configDir }) => {
    if (!tgt) throw new UsageError(TOO_FEW_WORDS);
    const target = { tgt: flags.list ? tgt.split(/[\s,]+/).filter(Boolean) : tgt, tgt_type: targetType(flags) };
    const master = findMaster(configDir);
    const printer = new Printer(flags, master.settings);
    if (flags['preview-target']) {
      const ids = await callMaster(master, 'target.preview', target);
      printer.data(ids);
      if (!truthy(ids)) throw new PinchError(`no accepted device matches '${tgt}'`);
      return EXIT.ok;
    }
    if (fun === undefined) throw new UsageError(TOO_FEW_WORDS);
    if (!/^\w+\.[\w.]+$/.test(fun)) {
      throw new UsageError(`'${fun}' is not a function such as test.ping (quote the target, or the shell expands it)`);
    }
    return follow(master, { ...requestFor(fun, args), ...target, ...delivery(flags) }, printer, {
      static: flags.static,
      hideAway: flags['hide-timeout'],
      showJid: flags['show-jid'],
      summary: flags.summary,
    });
  },
);

function targetType(flags: Flags<typeof options>): string {
  const [chosen = 'glob', another] = Object.keys(MATCHERS).filter((name) => name in flags);
  if (another) throw new UsageError(`--${chosen} and --${another} exclude each other; -C combines matchers`);
  return chosen.replace('-', '_');
}

function delivery(flags: Flags<typeof options>): Partial<ApiRequest> {
  function read<T>(name: keyof typeof flags, kind: Kind<T>): T | undefined {
    const given = flags[name];
    const value = given === undefined ? undefined : kind.read(given);
    if (given !== undefined && value === undefined)
      throw new UsageError(`--${name} must be ${kind.name}, not '${given}'`);
    return value;
  }
  return {
    async: flags.async,
    timeout: read('timeout', seconds) || undefined,
    ttl: read('ttl', seconds),
    batch: read('batch', share),
    max_fail: read('max-fail', share),
    batch_wait: read('batch-wait', seconds),
    health_check: flags['health-check'] === undefined ? undefined : splitWords(flags['health-check']),
    lifeline: read('lifeline', seconds),
  };
}
