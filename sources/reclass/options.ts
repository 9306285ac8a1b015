// The options of a reclass inventory, under reclass's own names.
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { PinchError } from '../../states/errors.ts';
import { isWithin } from '../../states/files/paths.ts';
import { type ArgsOf, anything, defaulted, flag, listOf, oneOf, optional, text } from '../../states/params.ts';
import { dict, type Value } from '../../states/values/value.ts';
import { readOptions } from '../options.ts';

const unused = optional(anything, 'It has no effect.');

export const reclassOptions = {
  storage_type: defaulted(oneOf('yaml_fs'), 'yaml_fs', 'How the inventory is stored.'),
  inventory_base_uri: optional(text, 'The folder of the inventory.'),
  nodes_uri: defaulted(text, 'nodes', 'The folder of the nodes, from the base.'),
  classes_uri: defaulted(text, 'classes', 'The folder of the classes, from the base.'),
  class_mappings: defaulted(listOf(text), [], 'Lines of a glob or /regex/ and the classes that matching nodes get.'),
  class_mappings_match_path: defaulted(flag, false, "Whether class mappings match a node's path, not its name."),
  compose_node_name: defaulted(flag, false, "Whether a node's folders are part of its name."),
  default_environment: defaulted(text, 'base', 'The environment of a node that names none.'),
  automatic_parameters: defaulted(flag, true, 'Whether `_reclass_` is added to the parameters.'),
  scalar_parameters: defaulted(anything, false, 'A parameter of the node that is merged before any class.'),
  propagate_pillar_data_to_reclass: defaulted(flag, false, 'Whether the pillar so far is merged before any class.'),
  ignore_class_notfound: defaulted(flag, false, 'Whether missing classes are passed over.'),
  ignore_class_notfound_regexp: defaulted(listOf(text), ['.*'], 'Which missing classes are passed over.'),
  ignore_overwritten_missing_references: defaulted(flag, true, 'Whether a replaced value may hold a bad reference.'),
  strict_constant_parameters: defaulted(flag, true, 'Whether changing a constant is an error, or has no effect.'),
  allow_scalar_over_dict: defaulted(flag, false, 'Whether a scalar may replace a mapping.'),
  allow_scalar_over_list: defaulted(flag, false, 'Whether a scalar may replace a list.'),
  allow_list_over_scalar: defaulted(flag, false, 'Whether a list may extend a scalar.'),
  allow_dict_over_scalar: defaulted(flag, false, 'Whether a mapping may replace a scalar.'),
  allow_none_override: defaulted(flag, false, 'Whether null may replace a mapping or a list.'),
  inventory_ignore_failed_node: defaulted(flag, false, 'Whether queries pass over nodes that cannot be read.'),
  inventory_ignore_failed_render: defaulted(flag, false, 'Whether queries pass over exports that do not resolve.'),
  ignore_class_notfound_warning: unused,
  group_errors: unused,
  reclass_source_path: unused,
  pretty_print: unused,
  no_refs: unused,
  output: unused,
};

/** `nodes_uri` and `classes_uri` are absolute. */
export type ReclassOptions = ArgsOf<typeof reclassOptions>;

export function readReclassOptions(given: Value, where: string, defaultBase = '/etc/reclass'): ReclassOptions {
  const options = readOptions(
    reclassOptions,
    typeof given === 'string' ? dict({ inventory_base_uri: given }) : given,
    where,
  );
  const base = (options.inventory_base_uri ?? defaultBase).replace(/^~(?=\/|$)/, homedir());
  const [nodes, classes] = [resolve(base, options.nodes_uri), resolve(base, options.classes_uri)];
  if (isWithin(nodes, classes) || isWithin(classes, nodes)) {
    throw new PinchError(`${where}: the folders of the nodes and of the classes overlap`);
  }
  return { ...options, nodes_uri: nodes, classes_uri: classes };
}
