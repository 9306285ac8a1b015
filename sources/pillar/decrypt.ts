// `decrypt_pillar`: secrets in sources that have no `#!yaml|gpg` line, such as the inventory.
import { decryptAll } from '../../states/render/gpg.ts';
import { type Dict, isDict } from '../../states/values/value.ts';
import type { SourceSettings } from '../settings.ts';

/** Changes nothing in `pillar`, whose parts other devices share. */
export function decryptPillar(pillar: Dict, settings: SourceSettings, opts: Dict): Dict {
  function decryptAt(mapping: Dict, [key = '', ...rest]: readonly string[], path: string): Dict {
    const value = mapping.get(key);
    if (value === undefined) return mapping;
    if (rest.length === 0) return new Map(mapping).set(key, decryptAll({ opts }, value, `decrypt_pillar ${path}`));
    return isDict(value) ? new Map(mapping).set(key, decryptAt(value, rest, path)) : mapping;
  }
  return settings.decrypt_pillar.reduce(
    (sofar, path) => decryptAt(sofar, path.split(settings.decrypt_pillar_delimiter), path),
    pillar,
  );
}
