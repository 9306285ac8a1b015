// Filters for HTML, XML and URLs.
import { type Dict, isDict, type Value } from '../../values/value.ts';
import { walkWithinLimits } from '../limits.ts';
import { ArgumentError, type Builtins, entryOf, plain, takes } from '../python/builtin.ts';
import {
  expectBytes,
  expectDict,
  expectInt,
  expectText,
  isIterable,
  isTrue,
  toList,
  toText,
  unpackItems,
  wrongType,
} from '../python/convert.ts';
import { character } from '../python/format-spec.ts';
import { Undefined } from '../python/objects.ts';
import { split } from '../python/strings.ts';

const ESCAPES: Readonly<Record<string, string>> = {
  '&': '&amp;',
  '<': '&lt;',
  '>': '&gt;',
  '"': '&#34;',
  "'": '&#39;',
};
const ENTITIES: Readonly<Record<string, string>> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'", nbsp: '\xa0' };
const WEB_ADDRESS =
  /^(?:(?:https?:\/\/|www\.)(?:[\w%-]+\.)*(?:[a-z]{2,63}|xn--[\w%]{2,59})|(?:[\w%-]{2,63}\.)+(?:com|net|int|edu|gov|org|info|mil)|https?:\/\/(?:\d{1,3}(?:\.\d{1,3}){3}|\[[\da-f:]+\]))(?::\d{1,5})?(?:[/?#]\S*)?$/i;
const MAIL_ADDRESS = /^(?:mailto:(\S+@\w[\w.-]*\.\w+)|(?!www\.)([^:]+@\w[\w.-]*\.\w+))$/;
const MAX_ADDRESS_LENGTH = 2000;

export function escapeHtml(value: Value): string {
  return toText(value).replace(/[&<>"']/g, (each) => ESCAPES[each] ?? each);
}

function stripTags(html: string): string {
  const text = split(html.replace(/<!--.*?-->/gs, '').replace(/<[^>]*>/g, ''), null, -1).join(' ');
  return text.replace(/&(?:#(\d+|x[\da-f]+)|(\w+));/gi, (whole, code: string | undefined, name: string) => {
    const known = code === undefined ? entryOf(ENTITIES, name) : character(Number(`0${code}`));
    if (known === undefined) throw new ArgumentError(`the entity '${whole}' is not supported`);
    return known;
  });
}

function quoteUrl(value: Value, inQuery: boolean): string {
  const bytes = expectBytes(value instanceof Uint8Array ? value : toText(value)).toString('latin1');
  return bytes.replace(inQuery ? /[^\w.~-]/g : /[^\w.~/-]/g, (byte) =>
    inQuery && byte === ' ' ? '+' : `%${byte.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`,
  );
}

/** Links one word of escaped text, leaving the brackets and punctuation around it outside. */
function linkWord(word: string, link: (address: string) => string | undefined): string {
  if (word.length > MAX_ADDRESS_LENGTH) return word;
  let [, before = '', address = '', after = ''] = /^((?:\(|&lt;)*)(.*?)((?:[).,]|&gt;)*)$/s.exec(word) ?? [];
  for (const [opener, closer] of [
    ['(', ')'],
    ['&lt;', '&gt;'],
  ] as const) {
    while (address.split(opener).length > address.split(closer).length && after.includes(closer)) {
      const end = after.indexOf(closer) + closer.length;
      [address, after] = [address + after.slice(0, end), after.slice(end)];
    }
  }
  return before + (link(address) ?? address) + after;
}

const urlize = takes(
  'trim_url_limit nofollow target rel extra_schemes',
  (text, limit = null, nofollow = false, target = null, rel = null, schemes = null) => {
    const relations = new Set([
      ...split(toText(rel ?? ''), null, -1),
      'noopener',
      ...(isTrue(nofollow) ? ['nofollow'] : []),
    ]);
    const attributes = ` rel="${escapeHtml([...relations].sort().join(' '))}"${isTrue(target) ? ` target="${escapeHtml(target)}"` : ''}`;
    const longest = limit === null ? Infinity : expectInt(limit);
    const otherSchemes = toList(schemes ?? []).map(expectText);

    function link(address: string): string | undefined {
      if (WEB_ADDRESS.test(address)) {
        const shown = address.length > longest ? `${address.slice(0, longest)}...` : address;
        return `<a href="${/^https?:\/\//.test(address) ? '' : 'https://'}${address}"${attributes}>${shown}</a>`;
      }
      const [, prefixed, mail = prefixed] = MAIL_ADDRESS.exec(address) ?? [];
      if (mail) return `<a href="mailto:${mail}">${mail}</a>`;
      const hasScheme = otherSchemes.some((scheme) => address !== scheme && address.startsWith(scheme));
      return hasScheme ? `<a href="${address}"${attributes}>${address}</a>` : undefined;
    }

    return escapeHtml(text).replace(/\S+/g, (word) => linkWord(word, link));
  },
);

function escapeXml(value: Value): string {
  return toText(value).replace(/[&<>"]/g, (each) => (each === '"' ? '&quot;' : (ESCAPES[each] ?? each)));
}

function xmlName(name: Value): string {
  if (/^[A-Za-z_][\w.-]*$/.test(expectText(name))) return expectText(name);
  throw new ArgumentError('a key is not a name that XML allows');
}

/** Scalars in a dict become attributes, dicts become children, and a list repeats its element. */
function xmlLines(key: Value, value: Value, margin: string): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => xmlLines(key, item, margin));
  const name = xmlName(key);
  if (value === null) wrongType('a value that XML can hold', value);
  if (!isDict(value)) return [value === '' ? `${margin}<${name}/>` : `${margin}<${name}>${escapeXml(value)}</${name}>`];
  const isChild = ([, item]: [Value, Value]): boolean => isDict(item) || Array.isArray(item);
  const attributes = [...value]
    .filter((entry) => !isChild(entry))
    .map(([each, item]) => ` ${xmlName(each)}="${escapeXml(item)}"`);
  const children = [...value].filter(isChild).flatMap(([each, item]) => xmlLines(each, item, `${margin} `));
  const start = `${margin}<${name}${attributes.join('')}`;
  return children.length === 0 ? [`${start}/>`] : [`${start}>`, ...children, `${margin}</${name}>`];
}

function toXml(root: Dict): string {
  walkWithinLimits(root);
  const [entry, ...others] = root;
  if (!entry || others.length > 0 || Array.isArray(entry[1]))
    throw new ArgumentError('it takes a dict with one key, the root element');
  return ['<?xml version="1.0" ?>', ...xmlLines(...entry, ''), ''].join('\n');
}

export const HTML_FILTERS: Builtins = {
  safe: plain(toText),
  e: plain(escapeHtml),
  escape: plain(escapeHtml),
  forceescape: plain(escapeHtml),
  striptags: plain((value) => stripTags(toText(value))),
  urlize,
  urlencode: plain((value) => {
    if (typeof value === 'string' || !isIterable(value)) return quoteUrl(value, false);
    const pairs = isDict(value) ? [...value] : toList(value).map((pair) => unpackItems(pair, 2));
    return pairs.map((pair) => pair.map((part) => quoteUrl(part, true)).join('=')).join('&');
  }),
  xmlattr: takes('autospace', (value, leadingSpace = true) => {
    const present = [...expectDict(value)].filter(([, item]) => item !== null && !(item instanceof Undefined));
    if (present.some(([key]) => /[\s/>=]/.test(toText(key))))
      throw new ArgumentError('a key is not a valid attribute name');
    const text = present.map(([key, item]) => ` ${escapeHtml(key)}="${escapeHtml(item)}"`).join('');
    return isTrue(leadingSpace) ? text : text.slice(1);
  }),
  xml: plain((value) => toXml(expectDict(value))),
};
