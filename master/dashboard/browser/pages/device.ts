// One device: where it stands, its runs, the names it had and its grains.
import type { DeviceDetail, RunRow } from '../../shapes.ts';
import { call } from '../client.ts';
import { askToRename, grainRows, presence, publicationOf } from '../device-parts.ts';
import { type Child, h, Region } from '../dom.ts';
import { addressOf, type Page, type Place } from '../page.ts';
import { ago, badge, capitalised, card, empty, facts, heading, muted, table, textInput } from '../parts.ts';

const RUNS_AT_A_TIME = 10;

function summary(
  { id, jid, group, status, why }: Pick<DeviceDetail, 'id' | 'jid' | 'group' | 'status' | 'why'>,
  mayRename: boolean,
): Child {
  const follow = (to: string): void => location.replace(addressOf('device', to));
  const rename = mayRename && h('button', { id: 'rename', click: () => askToRename(id, follow) }, 'Rename');
  const link = jid && group === 'failed' && h('a', { id: 'cause', href: addressOf('run', id, jid) }, 'See the run');
  return [
    heading(id, badge(status, group), rename),
    why && h('p', { class: 'notice', 'data-tone': group }, h('span', {}, capitalised(why)), link),
  ];
}

function about(device: DeviceDetail): Child {
  const names = device.former_names
    .toReversed()
    .map(({ name, until }) => h('div', {}, name, muted(', until ', ago(until))));
  return facts([
    ['Presence', presence(device)],
    ['Publication', publicationOf(device)],
    ['Model', device.model],
    ['Serial', device.serial],
    ['Address', device.address],
    ['Pinch', device.version],
    ['Former names', names.length > 0 && names],
    ['Key', h('code', {}, device.fingerprint)],
  ]);
}

function runCells(id: string, { jid, fun, dry_run, publication, outcome, user, time }: RunRow): Child[] {
  const link = h('a', { id: `run-${jid}`, class: 'name', href: addressOf('run', id, jid) }, fun);
  const kind = dry_run ? 'Dry run' : publication !== null && `Publication #${publication}`;
  return [[link, kind && h('small', {}, kind)], badge(outcome), user, ago(time)];
}

export function devicePage({ path: [given = ''], session, refresh }: Place): Page {
  const id = decodeURIComponent(given);
  let wantedRuns = RUNS_AT_A_TIME;
  const showMore = (): void => {
    wantedRuns += 5 * RUNS_AT_A_TIME;
    refresh();
  };

  const top = new Region((device: Parameters<typeof summary>[0]) =>
    summary(device, session.may.includes('key.rename')),
  );
  const details = new Region(about);
  const runs = new Region((rows: readonly RunRow[]) => {
    if (rows.length === 0) return empty('No runs yet');
    const cells = rows.slice(0, wantedRuns).map((run) => runCells(id, run));
    const more = h('div', { class: 'pager' }, h('button', { id: 'more', click: showMore }, 'Show more'));
    return [table('Runs', ['Function', 'Outcome', 'By', 'When'], cells), rows.length > wantedRuns && more];
  });
  const grains = new Region((rows: [string, string][]) => (rows.length > 0 ? facts(rows) : empty('No grain matches')));

  let allGrains: [string, string][] = [];
  const showGrains = (): void =>
    grains.show(allGrains.filter((row) => row.join(' ').toLowerCase().includes(filter.value.toLowerCase())));
  const filter = textInput({
    type: 'search',
    placeholder: 'Filter',
    'aria-label': 'Filter the grains',
    input: showGrains,
  });

  return {
    title: id,
    content: [
      h('a', { class: 'back', href: addressOf('fleet') }, 'Fleet'),
      top.element,
      h('div', { class: 'columns' }, card('Runs', runs.element), card('Device', details.element)),
      h(
        'section',
        { class: 'card grains' },
        h('div', { class: 'title' }, h('h2', {}, 'Grains'), filter),
        grains.element,
      ),
    ],
    async update() {
      const device = await call<DeviceDetail>('device.show', { id, runs: wantedRuns + 1 });
      const { jid, group, status, why } = device;
      top.show({ id: device.id, jid, group, status, why });
      details.show(device);
      runs.show(device.runs);
      allGrains = grainRows(device.grains);
      showGrains();
    },
  };
}
