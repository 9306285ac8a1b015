// The keys that wait to be accepted.
import { call, explain } from '../client.ts';
import { askToRename, grainRows } from '../device-parts.ts';
import { type Child, fill, h, Region } from '../dom.ts';
import type { Page, Place } from '../page.ts';
import { capitalised, empty, facts, field, heading, openDialog, table, textInput } from '../parts.ts';

const MOST_SHOWN = 100;

interface Key {
  readonly id: string;
  readonly fingerprint: string;
  readonly serial: string | null;
  readonly model: string | null;
  readonly address: string | null;
  readonly wish: string | null;
  readonly hint: string | null;
}

function grainsOf(fingerprint: string): Child {
  const list = h('div', { class: 'grains', tabindex: '0' });
  const toggle = async (): Promise<void> =>
    fill(list, await call('key.grains', { fingerprint }).then((grains) => facts(grainRows(grains)), explain));
  return h('details', { toggle }, h('summary', {}, 'Its grains'), list);
}

export function keysPage({ session, refresh }: Place): Page {
  const askToAccept = ({ id, fingerprint, serial }: Key): void => {
    const name = textInput({ value: id, required: true, readonly: !session.may.includes('key.rename') });
    const content = [
      field('Name', name),
      facts([
        ['Serial', serial],
        ['Key', h('code', {}, fingerprint)],
      ]),
      session.may.includes('key.grains') && grainsOf(fingerprint),
      h(
        'p',
        { class: 'muted' },
        'It gets the states and pillar of this name, and the grains that it shows are approved.',
      ),
    ];
    let present = id;
    openDialog(`Accept ${id}`, content, 'Accept', async () => {
      // The name comes first, so that the device never gets the pillar of the one that it asked for.
      const to = name.value.trim();
      if (to !== present) await call('key.rename', { pairs: [[present, to]] });
      present = to;
      await call('key.accept', { fingerprints: [fingerprint] });
      refresh();
    });
    name.select();
  };

  const cells = (key: Key): Child[] => {
    const { id, fingerprint, serial, model, address, wish, hint } = key;
    const remarks = [wish && wish !== id && `asked for ${wish}`, hint].filter(Boolean).join(', ');
    const rename = { id: `rename-${fingerprint}`, 'aria-label': `Rename ${id}`, click: () => askToRename(id, refresh) };
    const accept = { id: `accept-${fingerprint}`, 'aria-label': `Accept ${id}`, click: () => askToAccept(key) };
    return [
      [h('span', { class: 'name' }, id), remarks && h('small', {}, capitalised(remarks))],
      [model, serial && h('small', {}, serial)],
      address,
      h('code', { title: fingerprint }, fingerprint.slice(0, 16)),
      [
        session.may.includes('key.rename') && h('button', rename, 'Rename'),
        session.may.includes('key.accept') && h('button', { ...accept, class: 'primary' }, 'Accept'),
      ],
    ];
  };

  const list = new Region((keys: readonly Key[]) => {
    if (keys.length === 0)
      return empty('No keys are waiting', 'A new device appears here when it first reaches the master.');
    const columns = ['Name', 'Hardware', 'Address', 'Key', 'Action'];
    return [
      table('Waiting keys', columns, keys.slice(0, MOST_SHOWN).map(cells)),
      keys.length > MOST_SHOWN &&
        h('p', { class: 'pager muted' }, `These are the first ${MOST_SHOWN}. Search for the others.`),
    ];
  });
  const search = textInput({ type: 'search', placeholder: 'Part of a name', input: refresh });

  return {
    title: 'Keys',
    content: [
      heading('Waiting keys'),
      h('div', { class: 'filters' }, field('Search', search)),
      h('div', { class: 'card' }, list.element),
    ],
    async update() {
      list.show(
        await call('key.list', { match: `*${search.value.trim()}*`, status: 'pending', count: MOST_SHOWN + 1 }),
      );
    },
  };
}
