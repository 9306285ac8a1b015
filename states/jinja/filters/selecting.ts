// map, select and their kin: lazy filters that apply another filter or a test by name.
import type { Value } from '../../values/value.ts';
import { getItem } from '../python/access.ts';
import { ArgumentError, type Builtin, type Builtins, takes } from '../python/builtin.ts';
import { isTrue, iterate } from '../python/convert.ts';
import { type Arguments, Stream, Undefined } from '../python/objects.ts';
import type { Session } from '../session.ts';

/** Applies the filter or test that the first argument names. */
type ApplyByName = (kind: 'filter' | 'test', subject: Value, args: Arguments, session: Session) => Value;

/** Reads an attribute path such as `address.ports.0`. With None for a path it gives the item itself. */
export function attributeReader(path: Value, session: Session, fallback: Value = null): (item: Value) => Value {
  const parts =
    typeof path === 'string' ? path.split('.').map((part) => (/^\d+$/.test(part) ? Number(part) : part)) : [path];
  if (path === null) return (item) => item;
  return (item) =>
    parts.reduce<Value>((owner, part) => {
      const value = getItem(owner, part, session);
      return fallback !== null && value instanceof Undefined ? fallback : value;
    }, item);
}

/** Jinja takes any false value, such as None, for an empty list here. */
function* itemsOf(value: Value, session: Session): Iterable<Value> {
  if (!isTrue(value)) return;
  for (const item of iterate(value)) {
    session.step();
    yield item;
  }
}

function* mapped(items: Iterable<Value>, change: (item: Value) => Value): Iterable<Value> {
  for (const item of items) yield change(item);
}

function* filtered(items: Iterable<Value>, keep: (item: Value) => boolean): Iterable<Value> {
  for (const item of items) if (keep(item)) yield item;
}

export function selectingFilters(apply: ApplyByName): Builtins {
  const map: Builtin = (value, args, session) => {
    const items = itemsOf(value, session);
    if (args.positional.length > 0) return new Stream(mapped(items, (item) => apply('filter', item, args, session)));
    const byAttribute = takes(
      'attribute default',
      (_, path, fallback = null) => new Stream(mapped(items, attributeReader(path, session, fallback))),
    );
    return byAttribute(value, args, session);
  };

  function chooser(wanted: boolean, byAttribute: boolean): Builtin {
    return (value, { positional, keywords }, session) => {
      const path = byAttribute ? positional[0] : null;
      if (path === undefined) throw new ArgumentError('the name of an attribute is missing');
      const read = attributeReader(path, session);
      const test = { positional: positional.slice(Number(byAttribute)), keywords };
      const passes = (item: Value): boolean =>
        isTrue(test.positional.length > 0 ? apply('test', read(item), test, session) : read(item));
      return new Stream(filtered(itemsOf(value, session), (item) => passes(item) === wanted));
    };
  }

  return {
    map,
    select: chooser(true, false),
    reject: chooser(false, false),
    selectattr: chooser(true, true),
    rejectattr: chooser(false, true),
  };
}
