// Building the page. Strings only ever become text nodes, and the content security policy forbids parsing any as HTML.

export type Child = Node | string | false | null | undefined | readonly Child[];
type Attributes = Readonly<Record<string, string | boolean | undefined | ((event: Event) => unknown)>>;

/** An attribute whose value is a function listens to the event of that name. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name, value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? '' : value);
  }
  fill(element, children);
  return element;
}

export function fill(element: Element, content: Child): void {
  element.replaceChildren();
  const add = (child: Child): void => {
    if (typeof child === 'string' || child instanceof Node) element.append(child);
    else if (child) child.forEach(add);
  };
  add(content);
}

/** A part of a page that is drawn again only when its data differ. Focus returns to the element with the same ID. */
export class Region<Data> {
  readonly element = h('div', { class: 'region' });
  private drawn: string | undefined;

  constructor(private readonly draw: (data: Data) => Child) {}

  show(data: Data): void {
    const text = JSON.stringify(data);
    if (text === this.drawn) return;
    this.drawn = text;
    const focused = this.element.contains(document.activeElement) ? document.activeElement?.id : undefined;
    fill(this.element, this.draw(data));
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  }
}
