/** Returns ` (did you mean 'x'?)` if a known name is close to the given one, and otherwise nothing. */
export function didYouMean(name: string, known: Iterable<string>, maxEdits = 3): string {
  let best: string | undefined;
  let limit = Math.min(maxEdits, Math.ceil(name.length / 3));
  for (const candidate of known) {
    if (Math.abs(candidate.length - name.length) > limit) continue;
    const distance = editDistance(name.toLowerCase(), candidate.toLowerCase());
    if (distance <= limit) [best, limit] = [candidate, distance - 1];
  }
  return best === undefined ? '' : ` (did you mean '${best}'?)`;
}

export function ignoredArgument(fun: string, name: string, known: readonly string[]): string {
  // Old trees say `user` where Salt has long meant `runas`, and their commands run as root.
  const meant = name === 'user' && known.includes('runas') ? 'runas' : name;
  return `${fun} has no argument '${name}', so it is ignored${didYouMean(meant, known)}`;
}

/** Two letters that have changed places count as one edit. */
function editDistance(from: string, to: string): number {
  let before: number[] = [];
  let row = Array.from({ length: to.length + 1 }, (_, index) => index);
  for (let i = 0; i < from.length; i += 1) {
    const next = [i + 1];
    for (let j = 0; j < to.length; j += 1) {
      const swapped = from[i] === to[j - 1] && from[i - 1] === to[j] ? (before[j - 1] ?? 0) + 1 : Infinity;
      next.push(
        Math.min((row[j] ?? 0) + Number(from[i] !== to[j]), (row[j + 1] ?? 0) + 1, (next[j] ?? 0) + 1, swapped),
      );
    }
    [before, row] = [row, next];
  }
  return row[to.length] ?? 0;
}
