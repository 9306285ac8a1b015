// What several pages show of a device, or do with one.
import type { DeviceRow } from '../shapes.ts';
import { call } from './client.ts';
import { type Child, h } from './dom.ts';
import { ago, field, isMapping, muted, openDialog, textInput } from './parts.ts';

export function presence({ online, away_since }: DeviceRow): Child {
  if (online) return h('span', { class: 'presence online' }, 'Online');
  return h('span', { class: 'presence' }, 'Away', away_since && [', left ', ago(away_since)]);
}

export function publicationOf({ publication, commit }: DeviceRow): Child {
  if (publication === null) return null;
  return [`#${publication}`, commit && [' ', muted(h('code', {}, commit.slice(0, 7)))]];
}

/** Each by the path that a `G@` target would give it. */
export function grainRows(value: unknown, path: readonly string[] = []): [string, string][] {
  if (isMapping(value)) {
    const names = Object.keys(value).sort((a, b) => a.localeCompare(b));
    return names.flatMap((name) => grainRows(value[name], [...path, name]));
  }
  const items = [value].flat().map((item) => (typeof item === 'string' ? item : JSON.stringify(item)));
  return [[path.join(':'), items.join(', ')]];
}

export function askToRename(id: string, renamed: (to: string) => void): void {
  const name = textInput({ value: id, required: true });
  const warning = h('p', { class: 'muted' }, 'It takes the states and pillar of its new name, also if it is away now.');
  openDialog(`Rename ${id}`, [field('New name', name), warning], 'Rename', async () => {
    const to = name.value.trim();
    await call('key.rename', { pairs: [[id, to]] });
    renamed(to);
  });
  name.select();
}
