// Data formats under the names and options that Salt's serializers take.
import { bindCall } from '../../call.ts';
import { PinchError } from '../../errors.ts';
import { dumpJson, loadJson } from '../../formats/json.ts';
import { dumpToml } from '../../formats/toml.ts';
import { loadYaml } from '../../formats/yaml.ts';
import { dumpYaml } from '../../formats/yaml-dump.ts';
import { defaulted, flag, integer, listOf, optional, text } from '../../params.ts';
import { str } from '../../values/print.ts';
import { type Dict, isDict, type Value } from '../../values/value.ts';

const indent = optional(integer, 'Spaces per level.');

const jsonParams = {
  indent,
  sort_keys: defaulted(flag, false, 'Sorts the keys.'),
  ensure_ascii: defaulted(flag, false, 'Escapes what is not ASCII.'),
  separators: optional(listOf(text), 'What stands between items, and after a key.'),
};

const yamlParams = {
  indent,
  width: optional(integer, 'The column past which lines are folded.'),
  sort_keys: defaulted(flag, true, 'Sorts the keys.'),
  default_flow_style: optional(flag, 'Brackets everywhere, or nowhere.'),
  allow_unicode: defaulted(flag, false, 'Leaves what is not ASCII unescaped.'),
  explicit_start: defaulted(flag, false, 'Starts with `---`.'),
  explicit_end: defaulted(flag, false, 'Ends with `...`.'),
};

/** As Python's `configparser` writes it: the defaults first, and names of options in lower case. */
function dumpSections(sections: Dict): string {
  const ordered = [...sections].sort(([a], [b]) => Number(b === 'DEFAULT') - Number(a === 'DEFAULT'));
  const blocks = ordered.map(([section, options]) => {
    if (!isDict(options)) throw new PinchError(`the section '${section}' must be a mapping of options`);
    const lines = Array.from(options, ([key, value]) => {
      if (value === null) throw new PinchError(`the option '${key}' of the section '${section}' has no value`);
      return `${str(key).toLowerCase()} = ${str(value).replaceAll('\n', '\n\t')}\n`;
    });
    return `[${str(section)}]\n${lines.join('')}\n`;
  });
  return blocks.join('');
}

const WRITERS_OF_MAPPINGS = new Map([
  ['toml', dumpToml],
  ['configparser', dumpSections],
]);

export function serialize(format: string, value: Value, options: Dict): string {
  if (format === 'json') {
    const { args } = bindCall({ name: 'the json serializer', params: jsonParams }, [], options);
    const [comma = '', colon = ''] = args.separators ?? [];
    return dumpJson(value, {
      indent: args.indent,
      sortKeys: args.sort_keys,
      ascii: args.ensure_ascii,
      separators: args.separators && [comma, colon],
    });
  }
  const write = WRITERS_OF_MAPPINGS.get(format);
  if (write) {
    bindCall({ name: `the ${format} serializer`, params: {} }, [], options);
    if (!isDict(value)) throw new PinchError(`the ${format} serializer takes a mapping`);
    return write(value);
  }
  if (format !== 'yaml') {
    throw new PinchError(`the serializer '${format}' is not supported: use json, yaml, toml or configparser`);
  }
  const { args } = bindCall({ name: 'the yaml serializer', params: yamlParams }, [], options);
  return dumpYaml(value, {
    indent: args.indent,
    width: args.width,
    sortKeys: args.sort_keys,
    flow: args.default_flow_style,
    allowUnicode: args.allow_unicode,
    explicitStart: args.explicit_start,
    explicitEnd: args.explicit_end,
  }).replace(/\n(?:\.\.\.\n)?$/, '');
}

export function deserialize(format: string, content: string, file: string): Value {
  if (format === 'json') return loadJson(content, file);
  if (format === 'yaml') return loadYaml(content, file, { pyyaml: true });
  throw new PinchError(`reading '${format}' is not supported, only json and yaml`);
}
