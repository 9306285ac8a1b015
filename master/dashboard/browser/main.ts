// The frame around the pages: signing in, the address, and keeping what is shown fresh.
import type { FunctionName, Session } from '../shapes.ts';
import { currentSession, explain, Refused, signOut } from './client.ts';
import { fill, h, Region } from './dom.ts';
import { addressOf, type Page, type Place } from './page.ts';
import { devicePage } from './pages/device.ts';
import { fleetPage } from './pages/fleet.ts';
import { keysPage } from './pages/keys.ts';
import { rolloutsPage } from './pages/rollouts.ts';
import { runPage } from './pages/run.ts';
import { askToSignIn } from './pages/sign-in.ts';
import { updateAges } from './parts.ts';

const POLL_MS = 1000;
/** A page waits this many times as long as its last update took, which spares a busy master. */
const REST_FACTOR = 10;
const LONGEST_REST_MS = 30_000;

const PAGES = new Map<string, (place: Place) => Page>([
  ['device', devicePage],
  ['run', runPage],
  ['rollouts', rolloutsPage],
  ['keys', keysPage],
]);
const TABS: readonly (readonly [name: string, label: string, needs: FunctionName])[] = [
  ['fleet', 'Fleet', 'fleet.overview'],
  ['rollouts', 'Rollouts', 'publication.list'],
  ['keys', 'Keys', 'key.list'],
];

class Frame {
  private readonly nav = h('nav', { 'aria-label': 'Sections' });
  private readonly main = h('main', { tabindex: '-1' });
  private readonly problem = new Region(
    (text: string) => text && h('p', { class: 'notice', 'data-tone': 'failed' }, text),
  );
  private page: Page;
  /** The one that the page shows. */
  private revision: number | undefined;
  private isWanted = false;
  private wake = (): void => {};

  constructor(private readonly session: Session) {
    const brand = h('a', { class: 'brand', href: addressOf('fleet') }, h('img', { src: 'icon.svg', alt: '' }), 'Pinch');
    const leave = h('button', { class: 'quiet', click: () => signOut().then(() => location.reload()) }, 'Sign out');
    const who = h('span', { class: 'who' }, `${session.name} · ${session.role}`);
    this.problem.element.role = 'alert';
    fill(document.body, [h('header', {}, h('div', {}, brand, this.nav, who, leave)), this.main]);
    this.page = this.open();
    addEventListener('hashchange', () => {
      this.page = this.open();
      this.main.focus();
      scrollTo(0, 0);
    });
    document.addEventListener('visibilitychange', () => this.wake());
    addEventListener('keydown', (event) => {
      const search = this.main.querySelector<HTMLElement>('[type=search]');
      if (event.key !== '/' || event.target instanceof HTMLInputElement || !search) return;
      event.preventDefault();
      search.focus();
    });
  }

  /** Returns when the session has ended. */
  async keepFresh(): Promise<void> {
    for (;;) {
      const started = performance.now();
      if (!(await this.update())) return;
      const rest = Math.min(LONGEST_REST_MS, Math.max(POLL_MS, (performance.now() - started) * REST_FACTOR));
      if (this.isWanted) continue;
      await new Promise<void>((resolve) => {
        this.wake = resolve;
        if (!document.hidden) setTimeout(resolve, rest);
      });
    }
  }

  private async update(): Promise<boolean> {
    const { page, isWanted } = this;
    this.isWanted = false;
    updateAges();
    try {
      const session = await currentSession();
      if (session?.name !== this.session.name) return false;
      if (!isWanted && session.revision === this.revision) return true;
      this.revision = session.revision;
      await page.update();
      this.problem.show('');
    } catch (error) {
      const isFinal = error instanceof Refused && error.status < 500;
      if (!isFinal) this.revision = undefined;
      this.problem.show(isFinal ? error.message : `${explain(error)}. What you see may be out of date.`);
    }
    return true;
  }

  private open(): Page {
    const [address = '', query] = location.hash.slice(2).split('?');
    const [name = '', ...path] = address.split('/');
    const refresh = (): void => {
      this.isWanted = true;
      this.wake();
    };
    const { session } = this;
    const page = (PAGES.get(name) ?? fleetPage)({ path, query: new URLSearchParams(query), session, refresh });
    const current = TABS.some(([tab]) => tab === name) ? name : 'fleet';
    const tabs = TABS.filter(([, , needs]) => session.may.includes(needs)).map(([tab, label]) =>
      h('a', { href: addressOf(tab), 'aria-current': tab === current && 'page' }, label),
    );
    fill(this.nav, tabs);
    this.problem.show('');
    fill(this.main, [this.problem.element, page.content]);
    document.title = `${page.title} · Pinch`;
    refresh();
    return page;
  }
}

const session = (await currentSession().catch(() => undefined)) ?? (await askToSignIn());
await new Frame(session).keepFresh();
// Nothing that the session showed stays behind.
location.reload();
