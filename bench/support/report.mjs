// Prints figures as the rows of a Markdown table, and puts such a table into the manual.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PROJECT } from './scratch.mjs';

const PAGE = join(PROJECT, 'docs/performance.md');

let lines = [];

export function show(figure, unit) {
  return `${(figure < 1000 ? Number(figure.toPrecision(3)) : Math.round(figure)).toLocaleString('en', { maximumFractionDigits: 3 })} ${unit}`.trim();
}

export function verdict(target, isMet) {
  return `${target}: ${isMet ? 'met' : '**missed**'}`;
}

/** A table's first row is its header. */
export function row(...cells) {
  const added = [`| ${cells.join(' | ')} |`, ...(lines.length === 0 ? [`|${'---|'.repeat(cells.length)}`] : [])];
  lines.push(...added);
  console.log(added.join('\n'));
}

/**
 * One figure; less is better. `peer` is another program's figure for the same work.
 * The target is `times` as good as the peer, or `atMost` a figure.
 */
export function report(label, value, unit, { peer, peerName = 'Salt', times, atMost } = {}) {
  if (lines.length === 0) row('Work', 'Pinch', 'Peer', 'Target');
  const comparison = peer ? `${peerName} ${show(peer, unit)}, ${(peer / value).toFixed(1)} times` : '';
  let target = '';
  if (atMost !== undefined) target = verdict(show(atMost, unit), value <= atMost);
  else if (peer && times) target = verdict(`${times} times`, peer / value >= times);
  row(label, show(value, unit), comparison, target);
}

/** Resolves with the table that `work` printed. */
export async function tableOf(work) {
  lines = [];
  await work();
  return lines.join('\n');
}

/** Replaces what follows the section's mark, up to the next blank line. */
export function record(section, text) {
  const old = new RegExp(`(?<=<!-- bench: ${section} -->\n\n).*?(?=\n\n)`, 's');
  const page = readFileSync(PAGE, 'utf8');
  writeFileSync(
    PAGE,
    page.replace(old, () => text),
  );
}
