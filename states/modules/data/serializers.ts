// JSON and YAML under the names and options that Salt's serializers take.
import { bindCall } from '../../call.ts';
import { PinchError } from '../../errors.ts';
import { dumpJson, loadJson } from '../../formats/json.ts';
import { loadYaml } from '../../formats/yaml.ts';
import { dumpYaml } from '../../formats/yaml-dump.ts';
import { defaulted, flag, integer, listOf, optional, text } from '../../params.ts';
import type { Dict, Value } from '../../values/value.ts';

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

function unsupported(format: string): never {
  throw new PinchError(`the serializer '${format}' is not supported: use json or yaml`);
}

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
  if (format !== 'yaml') unsupported(format);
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
  return format === 'yaml' ? loadYaml(content, file, { pyyaml: true }) : unsupported(format);
}
