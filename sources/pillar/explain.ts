// Why a device has a pillar value.
import { describeLocation } from '../../states/errors.ts';
import { traverse } from '../../states/values/traverse.ts';
import { type Dict, dict, isDict, type Value } from '../../states/values/value.ts';
import { type Origin, originsIn } from '../reclass/entity.ts';
import type { Compiled, Contribution } from './tree.ts';

function originsOf({ source, data, entities }: Contribution, key: string): Origin[] {
  const value = traverse(data, key);
  if (value === undefined) return [];
  const written = originsIn(entities ?? [], key.split(':'));
  // A constant wins over whatever follows it.
  const constant = written.find((origin) => origin.constant);
  if (constant) return [...written.filter((origin) => origin !== constant), constant];
  return written.length > 0 ? written : [{ source, value }];
}

/**
 * `source` gave the value last. The earlier ones follow, latest first, as `overrides`,
 * or as `merged_over` if the value is a mapping or list that may hold parts of them.
 */
export function explain({ data, contributions }: Compiled, key: string): Dict {
  const value = traverse(data, key);
  if (value === undefined) return dict({ key, defined: false });
  const name = ({ source, line }: Origin): string => describeLocation({ file: source, line });
  const origins = contributions.flatMap((each) => originsOf(each, key)).reverse();
  // A file that is reached twice counts where it came last.
  const [winner, ...earlier] = origins.filter(
    (origin, index) => origins.findIndex((each) => name(each) === name(origin)) === index,
  );
  const others = earlier.map((origin): Value => dict({ source: name(origin), value: origin.value }));
  const isMerged =
    isDict(value) || (Array.isArray(value) && Array.isArray(winner?.value) && value.length > winner.value.length);
  return dict({ key, value, source: winner && name(winner), [isMerged ? 'merged_over' : 'overrides']: others });
}
