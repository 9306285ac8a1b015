import { defineFunction, type FunctionDeclaration, type Module } from '../../../declare.ts';
import { optional, required } from '../../../params.ts';
import { run, runOrFail } from '../../../system/command.ts';
import { toLines, words } from '../../../system/lines.ts';
import { parseAddress } from '../../../text/ip.ts';
import { matching } from '../kinds.ts';

const TIME_LIMIT_SECONDS = 60;
const host = matching('a host name or address', /^[\w:][\w.:-]*$/);

/** The system's resolver answers, as Raspberry Pi OS comes without dig. Only another server needs it. */
function lookUp(version: 4 | 6, name: string, nameserver: string | undefined): string[] {
  const options = { timeout: TIME_LIMIT_SECONDS };
  const output = nameserver
    ? runOrFail(['dig', '+short', `@${nameserver}`, name, version === 4 ? 'A' : 'AAAA'], options)
    : run(['getent', '--no-addrconfig', `ahostsv${version}`, name], options).stdout;
  const found = toLines(output).map((line) => words(line)[0] ?? '');
  return [...new Set(found.filter((each) => parseAddress(each)?.version === version && !each.startsWith('::ffff:')))];
}

function record(type: string, version: 4 | 6): FunctionDeclaration {
  return defineFunction({
    name: `dnsutil.${type}`,
    aliases: [`dig.${type}`, `dig.${type.toLowerCase()}`],
    doc: `The IPv${version} addresses of a host. Empty if it has none.`,
    params: { host: required(host, 'The host.'), nameserver: optional(host, 'A server to ask with dig.') },
    run: ({ host, nameserver }) => lookUp(version, host, nameserver),
  });
}

export const dns: Module = { functions: [record('A', 4), record('AAAA', 6)] };
