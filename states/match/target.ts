// Every way to name devices, for the command line, the state top and the pillar top.
import { PinchError } from '../errors.ts';
import { didYouMean } from '../suggest.ts';
import { compileGlob } from '../text/glob.ts';
import { hasHostBits, networkContains, parseAddress, parseNetwork } from '../text/ip.ts';
import { checkRegex, regexMatch } from '../text/regex.ts';
import { str } from '../values/print.ts';
import type { Dict } from '../values/value.ts';
import { compileCompound, wordsOf } from './compound.ts';
import { type Comparison, compileDataMatch } from './data.ts';

export interface Device {
  readonly id: string;
  readonly grains: Dict;
  readonly pillar: Dict;
}

export type Matcher = (device: Device) => boolean;

export interface TargetOptions {
  readonly nodegroups?: Dict;
  readonly delimiter?: string;
  /** Hears of a malformed word of a compound target, which then matches nothing while the other words still count. */
  readonly onBadWord?: (error: PinchError) => void;
}

type Compiler = (target: string, options: TargetOptions) => Matcher;

const COMPILERS = new Map<string, Compiler>([
  ['glob', (target) => byId(compileGlob(target))],
  ['pcre', byRegex],
  ['list', (target) => byList(target.split(','))],
  ['grain', byData('grains', 'glob')],
  ['grain_pcre', byData('grains', 'regex')],
  ['pillar', byData('pillar', 'glob')],
  ['pillar_pcre', byData('pillar', 'regex')],
  ['pillar_exact', byData('pillar', 'exact')],
  ['ipcidr', byAddress],
  ['nodegroup', (target, options) => byWords([`N@${target}`], options)],
  ['compound', (target, options) => byWords(wordsOf(target), options)],
]);

const PREFIXES: Readonly<Record<string, string>> = {
  G: 'grain',
  P: 'grain_pcre',
  I: 'pillar',
  J: 'pillar_pcre',
  L: 'list',
  S: 'ipcidr',
  E: 'pcre',
  R: 'range',
};

/** Throws if the target is malformed. The matcher touches `grains` and `pillar` only when it needs them. */
export function compileTarget(target: string | readonly string[], type: string, options: TargetOptions = {}): Matcher {
  const compile = COMPILERS.get(type);
  if (!compile) throw new PinchError(`the matcher '${type}' is not supported${didYouMean(type, COMPILERS.keys())}`);
  if (typeof target === 'string') return compile(target, options);
  if (type === 'list') return byList(target);
  if (type === 'compound') return byWords(target, options);
  throw new PinchError(`a ${type} target must be text, not a list`);
}

function byId(test: (id: string) => boolean): Matcher {
  return (device) => test(device.id);
}

function byList(ids: readonly string[]): Matcher {
  const known = new Set(ids);
  return byId((id) => known.has(id));
}

function byRegex(pattern: string): Matcher {
  checkRegex(pattern);
  return byId((id) => regexMatch(pattern, id) !== null);
}

function byData(source: 'grains' | 'pillar', comparison: Comparison): Compiler {
  return (target, { delimiter = ':' }) => {
    const matches = compileDataMatch(target, delimiter, comparison);
    return (device) => matches(device[source]);
  };
}

function byAddress(target: string): Matcher {
  const network = parseNetwork(target);
  if (!network) throw new PinchError(`the target '${target}' is neither an IP address nor a network`);
  if (hasHostBits(network)) throw new PinchError(`the network '${target}' has host bits set`);
  return (device) => {
    const addresses = device.grains.get(`ipv${network.version}`) ?? [];
    return (Array.isArray(addresses) ? addresses : [addresses]).some((text) => {
      const address = parseAddress(str(text));
      return address !== undefined && networkContains(network, address);
    });
  };
}

function byWords(words: readonly string[], { nodegroups = new Map(), onBadWord }: TargetOptions): Matcher {
  return compileCompound(words, nodegroups, (word) => {
    const [, letter = '', delimiter, pattern = word] = /^([GPIJLSER])((?<=[GPIJ]).)?@(.+)$/s.exec(word) ?? [];
    try {
      return compileTarget(pattern, PREFIXES[letter] ?? 'glob', { delimiter });
    } catch (error) {
      // Salt gives up the whole target over a range or a bad expression of IDs.
      if (!onBadWord || !(error instanceof PinchError) || letter === 'R' || letter === 'E') throw error;
      onBadWord(error);
      return () => false;
    }
  });
}
