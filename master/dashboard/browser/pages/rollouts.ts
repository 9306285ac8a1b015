// The publications, and how far one has come.
import { call } from '../client.ts';
import { type Child, h, Region } from '../dom.ts';
import { addressOf, type Page, type Place } from '../page.ts';
import { ago, badge, bar, capitalised, card, count, empty, facts, heading, muted, plural, table } from '../parts.ts';

const MOST_LISTED = 60;

/** The stages of a rollout, as they are shown together. */
const STAGES = [
  { title: 'Passed', tone: 'succeeded', stages: ['passed'] },
  { title: 'Failed', tone: 'failed', stages: ['failed', 'excused'] },
  { title: 'Under way', tone: 'running', stages: ['trying', 'rebooting', 'applied', 'checking'] },
  { title: 'Not reached', tone: 'waiting', stages: ['waiting', 'postponed'] },
  { title: 'Away', tone: 'away', stages: ['away'] },
  { title: 'Skipped', tone: 'skipped', stages: ['skipped'] },
];

interface Rollout {
  readonly why?: string;
  readonly batch: string;
  readonly max_fail: string;
  readonly batch_wait: number;
  readonly health_check?: string;
  readonly batches: number;
  readonly paused_until?: string;
  /** By stage: each an ID, perhaps with a colon and a reason. */
  readonly devices: Readonly<Record<string, readonly string[]>>;
}

interface Publication {
  readonly publication: number;
  readonly status: string;
  readonly created: string;
  readonly user: string;
  readonly target: string | readonly string[];
  readonly commit: string | null;
  readonly devices: number;
  readonly succeeded: number;
  readonly failed: number;
  readonly rollout?: Rollout;
}

function targetOf({ target }: Publication): Child {
  if (target === '*') return 'All devices';
  if (typeof target !== 'string' && target.length > 3) return plural(target.length, 'named device');
  return h('code', {}, String(target));
}

function progress({ devices, succeeded, failed }: Publication): Child {
  const shares = bar([
    ['succeeded', succeeded],
    ['failed', failed],
    ['waiting', devices - succeeded - failed],
  ]);
  const text = `Given to ${plural(devices, 'device')}: ${count(succeeded)} succeeded`;
  return h('div', { class: 'progress' }, shares, h('small', {}, text, failed > 0 && `, ${count(failed)} failed`));
}

function publicationCells(each: Publication): Child[] {
  const { publication: number, status, user, created } = each;
  const link = { id: `publication-${number}`, class: 'name', href: addressOf('rollouts', number) };
  return [
    [h('a', link, `Publication #${number}`), h('small', {}, `By ${user}, `, ago(created))],
    badge(status),
    targetOf(each),
    progress(each),
  ];
}

function members(lines: readonly string[]): Child {
  const items = lines.slice(0, MOST_LISTED).map((line) => {
    const [id = '', ...why] = line.split(': ');
    const link = h('a', { id: `device-${id}`, href: addressOf('device', id) }, id);
    return h('li', { class: why.length > 0 && 'explained' }, link, why.length > 0 && muted(` ${why.join(': ')}`));
  });
  const others = lines.length - items.length;
  return h('ul', { class: 'members' }, items, others > 0 && h('li', { class: 'muted' }, `and ${count(others)} more`));
}

function stagesOf({ devices }: Rollout): Child {
  const groups = STAGES.map((group) => ({ ...group, lines: group.stages.flatMap((stage) => devices[stage] ?? []) }));
  const lists = groups.map(({ title, tone, lines }) => {
    return (
      lines.length > 0 && [h('h3', {}, badge(`${count(lines.length)} ${title.toLowerCase()}`, tone)), members(lines)]
    );
  });
  return [bar(groups.map(({ tone, lines }) => [tone, lines.length])), lists];
}

function details(shown: Publication): Child {
  const { publication, status, user, created, commit, rollout } = shown;
  const plan = facts([
    ['Target', targetOf(shown)],
    ['Commit', commit && h('code', {}, commit)],
    ['Batch size', rollout?.batch ?? 'All at once'],
    ['Batches so far', rollout && count(rollout.batches)],
    ['Failures allowed', rollout?.max_fail],
    ['Pause', rollout?.batch_wait ? plural(rollout.batch_wait, 'second') : null],
    ['Next batch', rollout?.paused_until && new Date(rollout.paused_until).toLocaleTimeString()],
    ['Health check', rollout?.health_check],
  ]);
  const resume =
    status === 'halted' && h('span', {}, 'To go on: ', h('code', {}, `pinch-run publication.resume ${publication}`));
  const devices = h('div', { class: 'stages' }, rollout ? stagesOf(rollout) : progress(shown));
  return [
    heading(`Publication #${publication}`, badge(status)),
    h('p', { class: 'lead' }, `By ${user}, `, ago(created)),
    rollout?.why && h('p', { class: 'notice', 'data-tone': status }, h('span', {}, capitalised(rollout.why)), resume),
    h('div', { class: 'columns' }, card('Progress', devices), card('Plan', plan)),
  ];
}

function publicationPage(number: string): Page {
  const region = new Region(details);
  return {
    title: `Publication #${number}`,
    content: [h('a', { class: 'back', href: addressOf('rollouts') }, 'Rollouts'), region.element],
    update: async () => region.show(await call('publication.show', { number })),
  };
}

export function rolloutsPage({ path: [number] }: Place): Page {
  if (number) return publicationPage(number);
  const list = new Region((all: readonly Publication[]) => {
    if (all.length === 0)
      return empty('Nothing is published yet', h('code', {}, "pinch '*' state.apply"), ' publishes.');
    return table(
      'Publications',
      ['Publication', 'Status', 'Target', 'Progress'],
      all.toReversed().map(publicationCells),
    );
  });
  return {
    title: 'Rollouts',
    content: [heading('Rollouts'), h('div', { class: 'card' }, list.element)],
    update: async () => list.show(await call('publication.list', { count: 50 })),
  };
}
