// Data to text and back: JSON and YAML.
import { dumpJson, loadJson } from '../../formats/json.ts';
import { loadYaml } from '../../formats/yaml.ts';
import { dumpYaml, escapeYaml } from '../../formats/yaml-dump.ts';
import { type Dict, deepCopy, isDict, Opaque, type Value } from '../../values/value.ts';
import { TextCache } from '../cache.ts';
import { checkTextSize, LIMITS, walkWithinLimits } from '../limits.ts';
import { Module } from '../loader.ts';
import { type Builtin, type Builtins, plain, takes, withSession } from '../python/builtin.ts';
import { expectDict, expectInt, expectText, isTrue, toText, unpackItems, wrongType } from '../python/convert.ts';
import type { Session } from '../session.ts';

/** The same map files are imported by many SLS files, and for many devices. */
const parsedYaml = new TextCache<Value>(1024 * 1024);
const ordered = new WeakMap<Session, Set<Value>>();

function toJson(value: Value, sortKeys: Value, indent: Value, ascii: Value, separators: Value = null): string {
  walkWithinLimits(value, (leaf) => leaf instanceof Opaque && wrongType('data that JSON can hold', leaf));
  const step = indent === null ? undefined : typeof indent === 'string' ? indent : expectInt(indent);
  if (typeof step === 'number') checkTextSize(step * LIMITS.depth);
  return dumpJson(value, {
    sortKeys: isTrue(sortKeys),
    ascii: isTrue(ascii),
    indent: step,
    separators: separators === null ? undefined : (unpackItems(separators, 2).map(expectText) as [string, string]),
  });
}

/** Salt holds pillar and a state's `context` in ordered mappings, which it does not sort as it does the others. */
function isOrdered(mapping: Dict, session: Session): boolean {
  let found = ordered.get(session);
  if (!found) {
    found = new Set<Value>([session.context.pillar, ...session.variables.values()]);
    found.delete(session.context.grains);
    for (const each of found)
      if (isDict(each) || Array.isArray(each)) for (const item of each.values()) found.add(item);
    ordered.set(session, found);
  }
  return found.has(mapping);
}

function toYaml(value: Value, flow: Value, session?: Session): string {
  walkWithinLimits(value);
  const text = dumpYaml(value, {
    flow: flow === null ? null : isTrue(flow),
    keepsOrder: session && ((mapping) => isOrdered(mapping, session)),
  }).trim();
  return text.endsWith('\n...') ? text.slice(0, -4) : text;
}

function doubleQuoted(text: string): string {
  return `"${text.replace(/["\\]|[^ -~]/gu, escapeYaml)}"`;
}

/** Inside single quotes YAML folds one line break into a space, so each run of them gets one more. */
function singleQuoted(text: string): string {
  return `'${text.replaceAll("'", "''").replace(/\n+/g, '$&\n')}'`;
}

function encodeScalar(value: Value): string {
  if (typeof value === 'string') return doubleQuoted(value);
  if (Array.isArray(value) || isDict(value) || value instanceof Opaque)
    wrongType('a string, number, bool or None', value);
  return toYaml(value, true);
}

function loader(format: string, load: (text: string, file: string) => Value): Builtin {
  return plain((value) => {
    if (value instanceof Module) return load(value.text(), value.file);
    return load(expectText(value), `the text given to load_${format}`);
  });
}

export const SERIALIZING_FILTERS: Builtins = {
  json: takes('sort_keys indent', (value, sortKeys = true, indent = null) => toJson(value, sortKeys, indent, false)),
  tojson: takes(
    'indent sort_keys ensure_ascii separators',
    (value, indent = null, sortKeys = false, ascii = true, separators = null) =>
      toJson(value, sortKeys, indent, ascii, separators).replace(
        /[<>&']/g,
        (character) => `\\u00${character.charCodeAt(0).toString(16)}`,
      ),
  ),
  yaml: withSession((session) => takes('flow_style', (value, flow = true) => toYaml(value, flow, session))),
  dict_to_sls_yaml_params: withSession((session) =>
    takes('flow_style', (value, flow = false) =>
      toYaml(
        Array.from(expectDict(value), (pair) => new Map([pair])),
        flow,
        session,
      ),
    ),
  ),
  yaml_dquote: plain((value) => doubleQuoted(toText(value))),
  yaml_squote: plain((value) => singleQuoted(toText(value))),
  yaml_encode: plain(encodeScalar),
  load_yaml: loader('yaml', (text, file) => deepCopy(parsedYaml.get(text, () => loadYaml(text, file)))),
  load_json: loader('json', loadJson),
  load_text: plain((value) => (value instanceof Module ? value.text() : value)),
};
