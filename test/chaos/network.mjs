// Packets that the router drops. Each function returns the function that mends it.
import { shell } from './host.mjs';

let tables = 0;

/** Each of `flows` is a pair of nftables matches: for what the host sends, and for what is sent to it. */
async function drop({ address }, flows) {
  const table = `ip fault${++tables}`;
  const chain = (hook, rules) => `chain ${hook} { type filter hook ${hook} priority 0; ${rules.join(' ')} }`;
  const sent = flows.map(([match]) => `ip saddr ${address} ${match} drop;`);
  const received = flows.map(([, match]) => `ip daddr ${address} ${match} drop;`);
  await shell(`nft 'table ${table} { ${chain('prerouting', sent)}; ${chain('postrouting', received)}; }'`);
  return () => shell(`nft delete table ${table}`);
}

export const partition = (host) => drop(host, [['', '']]);

export function losePackets(host, percent) {
  const match = `numgen random mod 100 < ${percent}`;
  return drop(host, [[match, match]]);
}

/** Its present connections fall silent and new ones work, as when a NAT has forgotten them. */
export async function forgetConnections(host) {
  const listed = await shell(`${host.enter.join(' ')} ss --no-header --tcp --numeric state established`);
  const flows = [...listed.matchAll(/:(\d+) +\S+:(\d+)/g)].map(([, own, peer]) => [
    `tcp sport ${own} tcp dport ${peer}`,
    `tcp sport ${peer} tcp dport ${own}`,
  ]);
  return drop(host, flows);
}
