// One run on one device: each state with its comment and changes, or whatever else the function returned.
import type { RunDetail } from '../../shapes.ts';
import { call } from '../client.ts';
import { type Child, h, Region } from '../dom.ts';
import { addressOf, type Page, type Place } from '../page.ts';
import { ago, badge, card, count, empty, facts, heading, isMapping, muted } from '../parts.ts';

const VERDICTS = ['failed', 'would change', 'changed', 'unchanged'] as const;
const DIFF_LINES: Readonly<Record<string, string>> = { '+': 'added', '-': 'removed', '@': 'hunk' };
const MOST_COLOURED_LINES = 5000;

interface State {
  readonly tag: string;
  readonly verdict: (typeof VERDICTS)[number];
  readonly fields: Record<string, unknown>;
}

function readStates(returned: unknown): State[] | undefined {
  if (!isMapping(returned)) return undefined;
  const states: State[] = [];
  for (const [tag, fields] of Object.entries(returned)) {
    if (!tag.includes('_|-') || !isMapping(fields)) return undefined;
    const done = Object.keys(fields.changes ?? {}).length > 0 ? 'changed' : 'unchanged';
    states.push({ tag, fields, verdict: fields.result === null ? 'would change' : fields.result ? done : 'failed' });
  }
  // A failure must not hide among hundreds of states. Otherwise they stay in the order in which they ran.
  const failed = ({ verdict }: State): number => Number(verdict === 'failed');
  const turn = ({ fields }: State): number => Number(textOf(fields.__run_num__));
  return states.sort((a, b) => failed(b) - failed(a) || turn(a) - turn(b));
}

function textOf(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value ?? '', null, 2);
}

function block(content: Child): HTMLElement {
  return h('pre', {}, content);
}

function diff(text: string): HTMLElement {
  const lines = text
    .replace(/^--- *\n\+\+\+ *\n/, '')
    .trimEnd()
    .split('\n');
  const coloured = lines
    .splice(0, MOST_COLOURED_LINES)
    .map((line) => h('span', { class: `line ${DIFF_LINES[line.charAt(0)] ?? ''}` }, `${line}\n`));
  return block([coloured, lines.join('\n')]);
}

function changesOf(changes: unknown): Child {
  if (!isMapping(changes)) return changes !== undefined && block(textOf(changes));
  if (changes.hidden === '***')
    return h('p', { class: 'muted' }, 'Changes can hold secrets, so only operators see them.');
  const { diff: lines, ...others } = changes;
  const rest = Object.entries(others).map(([name, value]) => [name, changeOf(value)] as const);
  return [lines !== undefined && diff(textOf(lines)), rest.length > 0 && facts(rest)];
}

/** A state that manages many files or packages has a change for each. */
function changeOf(value: unknown): Child {
  if (!isMapping(value)) return textOf(value);
  if (Object.keys(value).sort().join() !== 'new,old') return changesOf(value);
  return [value.old, value.new].map((side) => (side === '' || side === null ? 'none' : textOf(side))).join(' → ');
}

function stateItem({ tag, verdict, fields }: State): Child {
  const [module, id, name, ...rest] = tag.split('_|-');
  const milliseconds = typeof fields.duration === 'number' && `${count(Math.round(fields.duration))} ms`;
  const title = h(
    'span',
    {},
    h('strong', {}, id),
    h('small', {}, `${module}.${rest.at(-1)}`, name !== id && ` · ${name}`),
  );
  return h(
    'details',
    { class: 'state', open: verdict !== 'unchanged' },
    h('summary', {}, title, muted(milliseconds), badge(verdict)),
    h('div', {}, h('p', {}, textOf(fields.comment ?? '')), changesOf(fields.changes)),
  );
}

function result({ return: returned, outcome }: RunDetail): Child {
  if (outcome === 'queued' || outcome === 'running') return card('Result', empty('No result yet'));
  const states = readStates(returned);
  if (!states?.length) return card('Result', block([returned].flat().map(textOf).join('\n')));
  const totals = VERDICTS.map((verdict) => {
    const { length } = states.filter((state) => state.verdict === verdict);
    return length > 0 && badge(`${count(length)} ${verdict}`, verdict);
  });
  return h(
    'section',
    { class: 'card' },
    h('div', { class: 'title' }, h('h2', {}, 'States'), totals),
    states.map(stateItem),
  );
}

export function runPage({ path: [given = '', jid = ''] }: Place): Page {
  const id = decodeURIComponent(given);
  const region = new Region((run: RunDetail) => {
    const kind = run.dry_run ? 'Dry run' : run.publication === null ? 'Job' : `Publication #${run.publication}`;
    return [
      heading(run.fun, badge(run.outcome)),
      h('p', { class: 'lead' }, `${kind} by ${run.user}, `, ago(run.time), ' · ', h('code', {}, run.jid)),
      result(run),
    ];
  });
  return {
    title: `${id}, ${jid}`,
    content: [h('a', { class: 'back', href: addressOf('device', id) }, id), region.element],
    update: async () => region.show(await call('device.result', { id, jid })),
  };
}
