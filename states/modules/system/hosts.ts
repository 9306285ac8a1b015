import type { Context } from '../../context.ts';
import { defineFunction, defineState, type Module, type Plan } from '../../declare.ts';
import { defaulted, flag, type Kind, listOf, optional, required, text } from '../../params.ts';
import { type HostEntry, hostEntries, tidyHosts, withHost, withoutHostName } from '../../system/hosts-file.ts';
import { planLines, readLines, words } from '../../system/lines.ts';
import { parseAddress } from '../../text/ip.ts';
import { type Dict, dict } from '../../values/value.ts';
import { systemFile } from '../data/config.ts';
import { oneLine, word } from './kinds.ts';
import { carryOut, planAction, withoutPrediction } from './plan.ts';

const address: Kind<string> = {
  name: 'an IP address',
  read: (value) => (typeof value === 'string' && parseAddress(value) ? value : undefined),
};

function readHosts(context: Context): Map<string, HostEntry> {
  return hostEntries(readLines(systemFile(context, 'hosts.file')));
}

function namesAt(context: Context, ip: string): string[] {
  return [...(readHosts(context).get(ip)?.names ?? [])];
}

type Edit = (lines: readonly string[]) => readonly string[];

function planEdits(context: Context, subject: string, goal: string, changes: Dict, edits: readonly Edit[]): Plan {
  const path = systemFile(context, 'hosts.file');
  const change = planLines(context, path, (before) => edits.reduce((lines, edit) => edit(lines), before));
  return planAction(subject, `${goal} ${path}`, changes, change?.write);
}

function planPresent(context: Context, name: string, ips: string[], comment?: string, clean = false): Plan {
  const hosts = readHosts(context);
  const changes: Dict = new Map();
  const edits: Edit[] = [];
  const note = (kind: string, ip: string, item: string, edit: Edit): void => {
    changes.set(kind, ((changes.get(kind) as Dict | undefined) ?? dict()).set(ip, [item]));
    edits.push(edit);
  };
  for (const ip of ips) {
    const old = hosts.get(ip) ?? { address: ip, names: [] };
    const names = old.names.includes(name) ? old.names : [...old.names, name];
    const edit: Edit = (lines) => tidyHosts(withHost(lines, { address: ip, names, comment: comment || old.comment }));
    if (names !== old.names) note('added', ip, name, edit);
    if (comment && old.comment !== comment) note('comment_added', ip, comment, edit);
  }
  const strays = [...hosts.values()].filter((entry) => entry.names.includes(name) && !ips.includes(entry.address));
  for (const { address } of clean ? strays : [])
    note('removed', address, name, (lines) => withoutHostName(lines, address, name));
  const plan = planEdits(context, name, 'in', changes, edits);
  if (clean || strays.length === 0) return plan;
  const warnings = strays.map((entry) => `${name} is also listed for ${entry.address}; 'clean: True' removes that`);
  return 'apply' in plan ? { ...plan, apply: () => ({ ...plan.apply(), warnings }) } : { ...plan, warnings };
}

function planAbsent(context: Context, name: string, ips: string[]): Plan {
  const listed = ips.filter((ip) => namesAt(context, ip).includes(name));
  const edits = listed.map(
    (ip): Edit =>
      (lines) =>
        withoutHostName(lines, ip, name),
  );
  return planEdits(context, name, 'absent from', dict({ host: name }), edits);
}

function planOnly(context: Context, ip: string, hostnames: string[], comment?: string): Plan {
  const names = hostnames.flatMap(words);
  const [old, wanted] = [namesAt(context, ip).join(' '), names.join(' ')];
  const edits: Edit[] = old === wanted && !comment ? [] : [(lines) => withHost(lines, { address: ip, names, comment })];
  return planEdits(context, ip, `'${wanted}' in`, dict({ [ip]: dict({ old, new: wanted }) }), edits);
}

const ip = required(text, 'The address.');
const pair = { ip: required(address, 'The address.'), alias: required(word, 'The name.') };

export const hosts: Module = {
  states: [
    defineState({
      name: 'host.present',
      doc: 'Lists a name in /etc/hosts, or in the file that the `hosts.file` option names.',
      params: {
        name: required(word, 'The host name.'),
        ip: required(listOf(address), 'Its addresses.'),
        comment: optional(oneLine, 'A comment for the line.'),
        clean: defaulted(flag, false, 'Removes the name from every other address.'),
      },
      check: ({ name, ip, comment, clean }, context) => planPresent(context, name, ip, comment?.trim(), clean),
    }),
    defineState({
      name: 'host.absent',
      doc: 'Removes a name from addresses in the hosts file.',
      params: { name: required(text, 'The host name.'), ip: required(listOf(text), 'The addresses.') },
      check: ({ name, ip }, context) => withoutPrediction(planAbsent(context, name, ip)),
    }),
    defineState({
      name: 'host.only',
      doc: 'Gives an address exactly these names in the hosts file.',
      params: {
        name: required(address, 'The address.'),
        hostnames: required(listOf(oneLine), 'Its names. None removes the address.'),
      },
      check: ({ name, hostnames }, context) => withoutPrediction(planOnly(context, name, hostnames)),
    }),
  ],
  functions: [
    defineFunction({
      name: 'hosts.list_hosts',
      doc: 'The names and the comment of each address in the hosts file.',
      params: {},
      run: (_, context) =>
        new Map(
          [...readHosts(context)].map(([ip, { names, comment }]) => [ip, dict({ aliases: [...names], comment })]),
        ),
    }),
    defineFunction({
      name: 'hosts.get_ip',
      doc: 'The first address of a name in the hosts file, or empty text.',
      params: { host: required(text, 'The name.') },
      run: ({ host }, context) =>
        [...readHosts(context).values()].find(({ names }) => names.includes(host))?.address ?? '',
    }),
    defineFunction({
      name: 'hosts.get_alias',
      doc: 'The names of an address in the hosts file.',
      params: { ip },
      run: ({ ip }, context) => namesAt(context, ip),
    }),
    defineFunction({
      name: 'hosts.has_pair',
      doc: 'Whether the hosts file gives an address these names.',
      params: { ip, alias: required(listOf(text), 'The names.') },
      run: ({ ip, alias }, context) => alias.every((name) => namesAt(context, ip).includes(name)),
    }),
    defineFunction({
      name: 'hosts.add_host',
      doc: 'Adds a name to an address in the hosts file.',
      params: pair,
      run({ ip, alias }, context) {
        carryOut(planPresent(context, alias, [ip]));
        return true;
      },
    }),
    defineFunction({
      name: 'hosts.rm_host',
      doc: 'Removes a name from an address in the hosts file.',
      params: pair,
      run({ ip, alias }, context) {
        carryOut(planAbsent(context, alias, [ip]));
        return true;
      },
    }),
    defineFunction({
      name: 'hosts.set_host',
      doc: 'Replaces the names of an address in the hosts file.',
      params: {
        ...pair,
        alias: required(oneLine, 'The names.'),
        comment: optional(oneLine, 'A comment for the line.'),
      },
      run({ ip, alias, comment }, context) {
        carryOut(planOnly(context, ip, [alias], comment));
        return true;
      },
    }),
  ],
};
