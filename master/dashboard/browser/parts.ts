// The pieces that several pages share.
import { explain } from './client.ts';
import { type Child, fill, h } from './dom.ts';

const UNITS = [
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
] as const;
const relative = new Intl.RelativeTimeFormat('en');

export function count(number: number): string {
  return number.toLocaleString('en');
}

export function plural(number: number, noun: string): string {
  return `${count(number)} ${noun}${number === 1 ? '' : 's'}`;
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

function age(time: string): string {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  const [unit, size] = UNITS.find(([, size]) => seconds >= size) ?? [];
  return unit ? relative.format(-Math.floor(seconds / size), unit) : 'just now';
}

export function ago(time: string): HTMLElement {
  return h('time', { datetime: time, title: new Date(time).toLocaleString() }, age(time));
}

export function updateAges(): void {
  for (const element of document.querySelectorAll('time')) {
    const text = age(element.dateTime);
    if (element.textContent !== text) element.textContent = text;
  }
}

/** The style sheet gives each tone its colour. */
export function badge(label: string, tone = label): HTMLElement {
  return h('span', { class: 'badge', 'data-tone': tone }, capitalised(label));
}

export function muted(...content: Child[]): HTMLElement {
  return h('span', { class: 'muted' }, content);
}

export function heading(title: string, ...beside: Child[]): HTMLElement {
  return h('div', { class: 'heading' }, h('h1', {}, title), beside);
}

export function card(title: string, ...content: Child[]): HTMLElement {
  return h('section', { class: 'card' }, h('h2', {}, title), content);
}

export function empty(title: string, ...advice: Child[]): HTMLElement {
  return h('div', { class: 'empty' }, h('strong', {}, title), h('p', {}, advice));
}

/** Shares of a whole, by tone. */
export function bar(shares: readonly (readonly [tone: string, size: number])[]): HTMLElement {
  const present = shares.filter(([, size]) => size > 0);
  const pieces = present.map(([tone, size]) => {
    const piece = h('span', { 'data-tone': tone });
    piece.style.flexGrow = String(size);
    return piece;
  });
  const label = present.map(([tone, size]) => `${count(size)} ${tone}`).join(', ');
  return h('div', { class: 'bar', role: 'img', 'aria-label': label || 'No devices' }, pieces);
}

export function table(name: string, columns: readonly string[], rows: readonly (readonly Child[])[]): HTMLElement {
  const head = columns.map((column) => h('th', { scope: 'col', 'data-column': column }, column));
  const cells = (row: readonly Child[]): Child => row.map((cell, at) => h('td', { 'data-column': columns[at] }, cell));
  const body = rows.map((row) => h('tr', {}, cells(row)));
  return h('table', { 'aria-label': name }, h('thead', {}, h('tr', {}, head)), h('tbody', {}, body));
}

/** Those without a value are left out. */
export function facts(entries: readonly (readonly [name: string, value: Child])[]): HTMLElement {
  const pairs = entries.map(([name, value]) => (value ? [h('dt', {}, name), h('dd', {}, value)] : null));
  return h('dl', {}, pairs);
}

export function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function field(label: string, input: HTMLElement): HTMLElement {
  return h('label', { class: 'field' }, h('span', {}, label), input);
}

export function textInput(attributes: Parameters<typeof h>[1]): HTMLInputElement {
  return h('input', { autocomplete: 'off', autocapitalize: 'none', spellcheck: 'false', ...attributes });
}

/** It says why `act` failed, and takes one submission at a time. */
export function form(content: Child, buttons: Child, act: () => Promise<void>): HTMLFormElement {
  const problem = h('p', { class: 'problem', role: 'alert' });
  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = 'true';
    await act().catch((error) => fill(problem, explain(error)));
    element.ariaBusy = null;
  };
  const element = h('form', { submit }, content, problem, h('div', { class: 'buttons' }, buttons));
  return element;
}

export function openDialog(title: string, content: Child, action: string, act: () => Promise<void>): void {
  const buttons = [
    h('button', { type: 'button', click: () => dialog.close() }, 'Cancel'),
    h('button', { class: 'primary' }, action),
  ];
  const dialog: HTMLDialogElement = h(
    'dialog',
    { 'aria-labelledby': 'dialog-title', close: () => dialog.remove() },
    h('h2', { id: 'dialog-title' }, title),
    form(content, buttons, () => act().then(() => dialog.close())),
  );
  document.body.append(dialog);
  dialog.showModal();
}
