// Salt's filters on text: regular expressions, quoting, paths and letter case.
import { posix } from 'node:path';
import { PinchError } from '../../errors.ts';
import { globMatch } from '../../text/glob.ts';
import { escapeRegex, regexMatch, regexSearch, regexSub } from '../../text/regex.ts';
import { quoteWord } from '../../text/shell.ts';
import { tuple, type Value } from '../../values/value.ts';
import { checkTextSize } from '../limits.ts';
import { type Builtin, type Builtins, plain, takes, variadic } from '../python/builtin.ts';
import { expectText, isTrue, toList } from '../python/convert.ts';
import { capitalize, isLower, isUpper, SPACE } from '../python/strings.ts';
import { regexFlags } from './tests.ts';

function groupFinder(find: typeof regexMatch): Builtin {
  return takes('rgx ignorecase multiline', (text, pattern, ignoreCase = false, multiline = false) => {
    const match = find(expectText(pattern), expectText(text), regexFlags(ignoreCase, multiline));
    return match && tuple(match.slice(1).map((group) => group ?? null));
  });
}

/** Whether the text fits one of the patterns, as a glob or else as a whole regular expression. */
function isListed(text: string, patterns: Value): boolean {
  return (typeof patterns === 'string' ? [patterns] : toList(patterns).map(expectText)).some((pattern) => {
    try {
      return globMatch(pattern, text) || regexMatch(`${pattern}\\Z`, text) !== null;
    } catch (error) {
      // A glob such as `*.pi` is no regular expression.
      if (error instanceof PinchError) return false;
      throw error;
    }
  });
}

/** Python's `normpath`. */
function normalize(path: string): string {
  return (/^\/\/(?!\/)/.test(path) ? '/' : '') + posix.normalize(path).replace(/(?<=.)\/$/s, '');
}

function toSnakeCase(text: string): string {
  const startsWord = (letter: string, index: number, all: string[]): boolean =>
    index > 0 && isUpper(letter) && (isLower(all[index - 1] ?? '') || isLower(all[index + 1] ?? ''));
  return Array.from(text)
    .map((letter, index, all) => (startsWord(letter, index, all) ? '_' : '') + letter.toLowerCase())
    .join('');
}

export const PATTERN_FILTERS: Builtins = {
  regex_search: groupFinder(regexSearch),
  regex_match: groupFinder(regexMatch),
  regex_escape: plain((text) => escapeRegex(expectText(text))),
  regex_replace: takes(
    'rgx val ignorecase multiline',
    (value, pattern, replacement, ignoreCase = false, multiline = false) => {
      const flags = regexFlags(ignoreCase, multiline);
      const { text } = regexSub(expectText(pattern), expectText(replacement), expectText(value), { flags });
      checkTextSize(text.length);
      return text;
    },
  ),
  check_whitelist_blacklist: takes('whitelist blacklist', (value, allowed = null, denied = null) => {
    const text = expectText(value);
    return !(isTrue(denied) && isListed(text, denied)) && (!isTrue(allowed) || isListed(text, allowed));
  }),
  quote: plain((value) => quoteWord(isTrue(value) ? expectText(value) : '')),
  contains_whitespace: plain((text) => SPACE.test(expectText(text))),
  path_join: variadic('use_posixpath', (parts) => {
    const [root = '', ...rest] = parts.map((part) => normalize(expectText(part)));
    return normalize(
      [root, ...rest.map((part) => part.replace(/^\/+/, ''))].reduce((path, part) =>
        path.endsWith('/') ? path + part : `${path}/${part}`,
      ),
    );
  }),
  to_snake_case: plain((text) => toSnakeCase(expectText(text))),
  to_camelcase: takes('uppercamel', (text, upperFirst = false) =>
    expectText(text)
      .split('_')
      .map((word, index) => (index > 0 || isTrue(upperFirst) ? capitalize(word) : word))
      .join(''),
  ),
};
