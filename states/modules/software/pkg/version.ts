// Debian's order of versions, and Salt's conditions on them.
import { globMatch } from '../../../text/glob.ts';

/** -1, 0 or 1. */
export function compareVersions(one: string, other: string, ignoreEpoch = false): number {
  const [left, right] = [partsOf(one), partsOf(other)];
  for (let index = ignoreEpoch ? 1 : 0; index < 3; index += 1) {
    const order = comparePart(left[index] ?? '', right[index] ?? '');
    if (order !== 0) return order;
  }
  return 0;
}

/** The epoch, the upstream version and the revision. */
function partsOf(version: string): (string | undefined)[] {
  return /^(?:(\d+):)?(.*?)(?:-([^-]*))?$/s.exec(version)?.slice(1) ?? [];
}

/** Runs of other characters and runs of digits take turns. */
function comparePart(one: string, other: string): number {
  const [left, right] = [one.split(/(\d+)/), other.split(/(\d+)/)];
  for (let index = 0; index < Math.max(left.length, right.length); index += 1) {
    const [a, b] = [left[index] ?? '', right[index] ?? ''];
    const order = index % 2 === 0 ? compareLetters(a, b) : Number(BigInt(a) - BigInt(b));
    if (order !== 0) return Math.sign(order);
  }
  return 0;
}

function compareLetters(one: string, other: string): number {
  for (let index = 0; index < Math.max(one.length, other.length); index += 1) {
    const order = weight(one[index]) - weight(other[index]);
    if (order !== 0) return order;
  }
  return 0;
}

/** A tilde sorts before the end, and letters before other signs. */
function weight(character: string | undefined): number {
  if (character === undefined) return 0;
  if (character === '~') return -1;
  return character.charCodeAt(0) + (/[a-z]/i.test(character) ? 0 : 256);
}

/** Conditions are such as `1.2-3`, `1.2*` or `>=1.2, <2`. Unless told, one that names no epoch ignores epochs. */
export function satisfies(version: string, conditions: string, ignoreEpoch?: boolean): boolean {
  return conditions.split(',').every((condition) => {
    const [, operator = '=', wanted = ''] = /^(<=|>=|!=|==|<|>|=)?\s*(.*)$/s.exec(condition.trim()) ?? [];
    const withoutEpoch = ignoreEpoch ?? (!/[<>]/.test(operator) && !wanted.includes(':'));
    const order = compareVersions(version, wanted, withoutEpoch);
    if (operator === '!=') return order !== 0;
    if (operator.startsWith('=') && globMatch(wanted, withoutEpoch ? version.replace(/^\d+:/, '') : version))
      return true;
    return operator.includes('<=>'.charAt(order + 1));
  });
}
