// Files that are made from data rather than from text.
import { defineState } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { anything, defaulted, flag, listOf, mapping, optional, text } from '../../params.ts';
import { inspect } from '../../system/paths.ts';
import { readText } from '../../system/text-file.ts';
import { equals } from '../../values/compare.ts';
import { merge } from '../../values/merge.ts';
import { str } from '../../values/print.ts';
import { traverse } from '../../values/traverse.ts';
import { type Dict, dict, isDict, type Value } from '../../values/value.ts';
import { deserialize, serialize as serializeAs } from '../data/serializers.ts';
import { atMostOne, fileMode, makedirs, ownerParams, pathParam } from './arguments.ts';
import { contentThroughLinks, hashOf } from './content.ts';
import { encodeAs, encodingParams } from './encoding.ts';
import { ownershipOf } from './ownership.ts';
import { planFile, writeParams } from './plan-file.ts';

function fromPillar(pillar: Dict, key: string): Value {
  const value = traverse(pillar, key);
  if (value === undefined) throw new PinchError(`there is no pillar key '${key}'`);
  return value;
}

function defaultOptions(format: string, unicode: boolean): Dict {
  if (format === 'yaml') return dict({ default_flow_style: false, allow_unicode: unicode || undefined });
  return format === 'json' ? dict({ indent: 2, sort_keys: true }) : dict();
}

function readData(name: string, format: string): Value {
  const content = readText(name);
  return content === undefined ? null : deserialize(format, content, name);
}

/** The values that differ, each as `old` and `new`. */
function dataDiff(before: Dict, after: Dict): Dict {
  const diff: Dict = new Map();
  for (const [key, value] of after) {
    const old = before.get(key);
    if (old !== undefined && equals(old, value)) continue;
    const isNested = isDict(old) && isDict(value);
    diff.set(key, isNested ? dataDiff(old, value) : dict({ old: old === undefined ? '<_null_>' : old, new: value }));
  }
  return diff;
}

export const serialize = defineState({
  name: 'file.serialize',
  doc: 'Writes data to a file as YAML, JSON, TOML or INI.',
  params: {
    name: pathParam('The file.'),
    dataset: optional(anything, 'The data.'),
    dataset_pillar: optional(text, 'The pillar key that holds the data.'),
    serializer: optional(text, '`yaml` (the default), `json`, `toml`, or `configparser` for INI.'),
    formatter: optional(text, 'An older name for `serializer`.'),
    serializer_opts: optional(listOf(mapping), "The serializer's options, such as `indent`."),
    merge_if_exists: defaulted(flag, false, 'Merges the data into what the file holds.'),
    ...ownerParams,
    mode: optional(fileMode, 'The mode.'),
    makedirs,
    create: defaulted(flag, true, 'False leaves a missing file missing.'),
    ...encodingParams,
    ...writeParams,
  },
  check(args, context) {
    const { name, dataset_pillar, serializer, formatter } = args;
    if (!args.create && !inspect(name, true)?.isFile()) return { comment: `File ${name} is missing, and stays so` };
    atMostOne({ serializer, formatter });
    atMostOne({ dataset: args.dataset ?? undefined, dataset_pillar });
    const format = (serializer ?? formatter ?? 'yaml').toLowerCase();
    const given = dataset_pillar === undefined ? (args.dataset ?? null) : fromPillar(context.pillar, dataset_pillar);
    if (given === null) throw new PinchError("give 'dataset' or 'dataset_pillar'");
    const existing = args.merge_if_exists ? readData(name, format) : null;
    if (existing !== null && !(isDict(existing) && isDict(given))) {
      throw new PinchError("'merge_if_exists' needs a mapping, both in the file and as the data");
    }
    const data = isDict(existing) && isDict(given) ? merge(existing, given, { strategy: 'recurse' }) : given;
    const options = new Map(
      [defaultOptions(format, !!args.encoding), ...(args.serializer_opts ?? [])].flatMap((each) => [...each]),
    );
    const content = encodeAs(`${serializeAs(format, data, options)}\n`, args.encoding, args.encoding_errors);
    const wanted = equals(existing, data) ? undefined : () => ({ load: () => content });
    const plan = planFile(context, { name, ownership: ownershipOf(context, args, args.mode), wanted }, args);
    if (wanted && args.show_changes && isDict(existing) && isDict(data))
      plan.changes?.set('diff', dataDiff(existing, data));
    return plan;
  },
});

export const decode = defineState({
  name: 'file.decode',
  doc: 'Writes a file from base64 text.',
  params: {
    name: pathParam('The file.'),
    encoded_data: optional(text, 'The base64 text.'),
    contents_pillar: optional(text, 'The pillar key that holds it.'),
    encoding_type: defaulted(text, 'base64', 'Only base64 is supported.'),
    checksum: defaulted(text, 'md5', 'The type of the hashes in the report.'),
  },
  check({ name, encoded_data, contents_pillar, encoding_type, checksum }, context) {
    atMostOne({ encoded_data, contents_pillar });
    if (encoding_type !== 'base64') throw new PinchError(`the encoding '${encoding_type}' is not supported`);
    const encoded = contents_pillar === undefined ? encoded_data : str(fromPillar(context.pillar, contents_pillar));
    if (!encoded) throw new PinchError("give 'encoded_data' or 'contents_pillar'");
    if (/[^\w+/=\s-]/.test(encoded)) throw new PinchError('the data is not base64');
    const content = Buffer.from(encoded, 'base64');
    const plan = planFile(
      context,
      { name, ownership: {}, wanted: () => ({ load: () => content }) },
      { show_changes: false },
    );
    if (!('apply' in plan)) return plan;
    const old = inspect(name, true) ? hashOf(contentThroughLinks(name), checksum) : null;
    const changes = dict({ old, new: hashOf(content, checksum) });
    return { ...plan, changes: old ? changes : dict(), apply: () => ({ ...plan.apply(), changes }) };
  },
});
