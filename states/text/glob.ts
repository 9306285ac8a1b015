// Python's fnmatch: `*`, `?`, `[set]` and `[!set]`. Case matters, and `/` and `\` are ordinary characters.

type Step = '*' | ((character: string) => boolean);

const TOKEN = /\[(?:!.|[^!])[^\]]*\]|./gsu;

export function isGlob(pattern: string): boolean {
  return /[*?[]/.test(pattern);
}

export function globMatch(pattern: string, text: string): boolean {
  return pattern === '*' || compileGlob(pattern)(text);
}

/** For one pattern against many texts. */
export function compileGlob(pattern: string): (text: string) => boolean {
  if (!isGlob(pattern)) return (text) => text === pattern;
  const setsEnd = pattern.lastIndexOf(']') + 1;
  const steps = [...(pattern.slice(0, setsEnd).match(TOKEN) ?? []), ...pattern.slice(setsEnd)].map(toStep);
  return (text) => matchSteps(steps, Array.from(text));
}

function toStep(token: string): Step {
  if (token === '*') return token;
  if (token === '?') return () => true;
  if (token === '[' || !token.startsWith('[')) return (character) => character === token;
  const negated = token[1] === '!';
  const ranges = Array.from(
    token.slice(negated ? 2 : 1, -1).matchAll(/(.)(?:-(.))?/gsu),
    ([, low = '', high = low]) => ({
      low: codeOf(low),
      high: codeOf(high),
    }),
  );
  return (character) =>
    negated !== ranges.some(({ low, high }) => low <= codeOf(character) && codeOf(character) <= high);
}

function codeOf(character: string): number {
  return character.codePointAt(0) ?? 0;
}

/** Only the latest star is ever retried, so no pattern takes exponential time. */
function matchSteps(steps: readonly Step[], characters: readonly string[]): boolean {
  let next = 0;
  let afterStar = -1;
  let starEnd = 0;
  for (let position = 0; position < characters.length; ) {
    const step = steps[next];
    if (step === '*') {
      afterStar = ++next;
      starEnd = position;
    } else if (step?.(characters[position] ?? '')) {
      next += 1;
      position += 1;
    } else if (afterStar >= 0) {
      next = afterStar;
      position = ++starEnd;
    } else {
      return false;
    }
  }
  return steps.slice(next).every((step) => step === '*');
}
