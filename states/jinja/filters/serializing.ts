// Data to text and back: JSON and YAML.
import { dumpJson, loadJson } from '../../formats/json.ts';
import { loadYaml } from '../../formats/yaml.ts';
import { dumpYaml, escapeYaml } from '../../formats/yaml-dump.ts';
import { deepCopy, isDict, Opaque, type Value } from '../../values/value.ts';
import { TextCache } from '../cache.ts';
import { checkTextSize, LIMITS, walkWithinLimits } from '../limits.ts';
import { Module } from '../loader.ts';
import { type Builtin, type Builtins, plain, takes } from '../python/builtin.ts';
import { expectDict, expectInt, expectText, isTrue, toText, unpackItems, wrongType } from '../python/convert.ts';

/** The same map files are imported by many SLS files, and for many devices. */
const parsedYaml = new TextCache<Value>(1024 * 1024);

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

function toYaml(value: Value, flow: Value): string {
  walkWithinLimits(value);
  const text = dumpYaml(value, { flow: flow === null ? null : isTrue(flow) }).trim();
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
  yaml: takes('flow_style', (value, flow = true) => toYaml(value, flow)),
  dict_to_sls_yaml_params: takes('flow_style', (value, flow = false) =>
    toYaml(
      Array.from(expectDict(value), (pair) => new Map([pair])),
      flow,
    ),
  ),
  yaml_dquote: plain((value) => doubleQuoted(toText(value))),
  yaml_squote: plain((value) => singleQuoted(toText(value))),
  yaml_encode: plain(encodeScalar),
  load_yaml: loader('yaml', (text, file) => deepCopy(parsedYaml.get(text, () => loadYaml(text, file)))),
  load_json: loader('json', loadJson),
  load_text: plain((value) => (value instanceof Module ? value.text() : value)),
};
