// Turns a state's free arguments into the words of an iptables rule.
import { PinchError } from '../../../errors.ts';
import { words } from '../../../system/lines.ts';
import { str } from '../../../values/print.ts';
import type { Dict, Value } from '../../../values/value.ts';

const OPTION_NAMES: Readonly<Record<string, string>> = {
  if: 'i',
  of: 'o',
  connstate: 'state',
  target: 'jump',
  j: 'jump',
  name_: 'name',
  set: 'match-set',
};

/** The match that an option needs, which Salt loads by itself. */
const IMPLIED_MATCHES: Readonly<Record<string, string>> = {
  state: 'state',
  dports: 'multiport',
  sports: 'multiport',
  comment: 'comment',
};

/** Options whose value is one text, blanks and all. */
const FREE_TEXT = /^(comment|string|hex-string|.*log-prefix)$/;
const NEGATION = /^(! ?|not )/;

/** iptables wants a protocol, match or target named before its options. Other than that, order is free. */
export function ruleWords(given: Dict): string[] {
  const matches = listed(given.get('match') ?? []).flatMap((each) => each.split(',').map((name) => name.trim()));
  const leading: string[] = [];
  const jump: string[] = [];
  // Their order is Salt's, because `iptables -C` tells rules apart by it.
  const ordered = [...matches, ...Object.values(IMPLIED_MATCHES)].filter((match) => match !== 'set');
  const options = new Map<string, string[]>(ordered.map((match) => [match, []]));
  const rest: string[] = [];
  for (const [key, value] of given) {
    if (key === 'match') continue;
    if (!/^\w[\w-]*$/.test(str(key))) throw new PinchError(`'${str(key)}' cannot be an option of iptables`);
    const name = key === 'proto' && !matches.includes('policy') ? 'protocol' : (OPTION_NAMES[str(key)] ?? str(key));
    const match = IMPLIED_MATCHES[name];
    if (name === 'match-set') rest.push(...listed(value).flatMap((set) => ['-m', 'set', ...option(name, set)]));
    else if (match) options.get(match)?.push(...option(name, value));
    else (/^(protocol|p)$/.test(name) ? leading : name === 'jump' ? jump : rest).push(...option(name, value));
  }
  const used = [...options].filter(([match, own]) => own.length > 0 || matches.includes(match));
  return [...leading, ...used.flatMap(([match, own]) => ['-m', match, ...own]), ...jump, ...rest];
}

function listed(value: Value): string[] {
  return [value].flat().map(str);
}

function option(name: string, value: Value): string[] {
  const flag = name.length === 1 ? `-${name}` : `--${name}`;
  if (value === null || value === '' || value === true) return [flag];
  if (FREE_TEXT.test(name)) return [flag, str(value)];
  const items = listed(value);
  const negation = items.some((item) => NEGATION.test(item)) ? ['!'] : [];
  return [...negation, flag, ...words(items.map((item) => item.replace(NEGATION, '')).join(','))];
}
