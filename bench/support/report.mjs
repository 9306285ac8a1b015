/**
 * Prints one figure; less is better. `peer` is another program's figure for the same work.
 * The target is `times` as good as the peer, or `atMost` a figure.
 */
export function report(label, value, unit, { peer, peerName = 'Salt', times, atMost } = {}) {
  const show = (figure) =>
    `${Number(figure.toPrecision(3)).toLocaleString('en', { maximumFractionDigits: 4 })} ${unit}`;
  const verdict = (met) => (met ? 'met' : 'MISSED');
  const remarks = [
    peer !== undefined && `${peerName} ${show(peer)}, ${(peer / value).toFixed(1)} times`,
    peer !== undefined && times !== undefined && `target ${times} times: ${verdict(peer / value >= times)}`,
    atMost !== undefined && `target ${show(atMost)}: ${verdict(value <= atMost)}`,
  ];
  console.log(`  ${label.padEnd(58)}${show(value).padEnd(13)}${remarks.filter(Boolean).join('; ')}`.trimEnd());
}
