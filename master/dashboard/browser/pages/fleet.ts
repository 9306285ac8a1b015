// The fleet at a glance. The master filters and pages, so the browser never holds more than one page of devices.
import type { DeviceRow, Overview } from '../../shapes.ts';
import { call } from '../client.ts';
import { presence, publicationOf } from '../device-parts.ts';
import { type Child, h, Region } from '../dom.ts';
import { addressOf, type Page, type Place } from '../page.ts';
import { badge, bar, capitalised, count, empty, field, heading, muted, plural, table, textInput } from '../parts.ts';

const PAGE_SIZE = 50;
const STATUSES = ['converged', 'pending', 'failed', 'held', 'unassigned'] as const;
const TILES = ['all', ...STATUSES, 'away'] as const;
type Tile = (typeof TILES)[number];

function deviceCells(device: DeviceRow): Child[] {
  const { id, model, status, group, why } = device;
  return [
    [h('a', { id: `device-${id}`, class: 'name', href: addressOf('device', id) }, id), model && h('small', {}, model)],
    badge(status, group),
    why && h('span', { class: 'why', title: why }, why === 'away' ? 'Runs when it returns' : capitalised(why)),
    publicationOf(device),
    presence(device),
  ];
}

export function fleetPage({ query, refresh }: Place): Page {
  const choose = (name: string, value: string): void => {
    query.delete('page');
    if (value) query.set(name, value);
    else query.delete(name);
    history.replaceState(null, '', `${addressOf('fleet')}?${query}`);
    refresh();
  };

  const waiting = new Region((keys: number) => {
    const text = `${plural(keys, 'device')} ${keys === 1 ? 'waits' : 'wait'} to be accepted`;
    return keys > 0 && h('a', { id: 'waiting', class: 'waiting', href: addressOf('keys') }, text);
  });

  const tiles = new Region(({ counts, only }: { counts: Overview['counts']; only: Tile }) => {
    const tile = (name: Tile): Child =>
      h(
        'button',
        { id: `tile-${name}`, 'aria-pressed': String(name === only), click: () => choose('only', name) },
        h('span', { 'data-tone': name }, capitalised(name)),
        h('strong', { class: counts[name] === 0 && 'muted' }, count(counts[name])),
      );
    const shown = TILES.filter((name) => name !== 'unassigned' || counts[name] > 0 || name === only);
    const shares = STATUSES.map((group) => [group, counts[group]] as const);
    return [h('div', { class: 'tiles', role: 'group', 'aria-label': 'Status' }, shown.map(tile)), bar(shares)];
  });

  const search = textInput({
    type: 'search',
    placeholder: 'Name, serial, model or address',
    value: query.get('search') ?? '',
    input: () => choose('search', search.value),
  });
  const target: HTMLInputElement = textInput({
    placeholder: 'kiosk-* and G@site:harbour',
    value: query.get('target') ?? '',
    change: () => choose('target', target.value.trim()),
  });

  const list = new Region(({ devices, isFiltered }: { devices: Overview['devices']; isFiltered: boolean }) => {
    const columns = ['Device', 'Status', 'Detail', 'Publication', 'Presence'];
    if (devices.length > 0) return table('Devices', columns, devices.map(deviceCells));
    if (isFiltered) return empty('No device matches', 'Try another search, target or status.');
    return empty('No devices yet', 'Start pinch-minion on a device. It appears here once its key is accepted.');
  });

  const pager = new Region(({ page, total }: { page: number; total: number }) => {
    const turn = (label: string, to: number): Child => {
      const exists = to >= 0 && to * PAGE_SIZE < total;
      const click = (): unknown => exists && choose('page', String(to));
      return h('button', { id: `page-${label}`, 'aria-disabled': String(!exists), click }, label);
    };
    const range = `${count(page * PAGE_SIZE + 1)}–${count(Math.min(total, (page + 1) * PAGE_SIZE))} of ${count(total)}`;
    return (
      total > PAGE_SIZE &&
      h('div', { class: 'pager' }, muted(range), turn('Previous', page - 1), turn('Next', page + 1))
    );
  });

  return {
    title: 'Fleet',
    content: [
      heading('Fleet', waiting.element),
      tiles.element,
      h('div', { class: 'filters' }, field('Search', search), field('Target', target)),
      h('div', { class: 'card' }, list.element, pager.element),
    ],
    async update() {
      const only = TILES.find((name) => name === query.get('only')) ?? 'all';
      const page = Math.max(0, Number.parseInt(query.get('page') ?? '', 10) || 0);
      const { counts, devices, waiting_keys } = await call<Overview>('fleet.overview', {
        ...(query.has('target') && { tgt: query.get('target'), tgt_type: 'compound' }),
        ...(only !== 'all' && { only }),
        search: search.value,
        skip: page * PAGE_SIZE,
        count: PAGE_SIZE,
      });
      if (page > 0 && devices.length === 0) return choose('page', '');
      waiting.show(waiting_keys);
      tiles.show({ counts, only });
      list.show({ devices, isFiltered: only !== 'all' || query.has('search') || query.has('target') });
      pager.show({ page, total: counts[only] });
    },
  };
}
