// Edits of the firmware's config.txt. Each touches as few lines as it can, and never reorders any.
import { PinchError } from '../../../errors.ts';

/** Filters without their brackets, such as `['pi4', 'gpio4=1']`. `[all]` is the empty list. */
export type Section = readonly string[];

/** In order, by name. A parameter without a value, which means "on", has empty text. */
export type Parameters = ReadonlyMap<string, string>;

export interface Overlay {
  readonly name: string;
  /** Those of its own line. Undefined leaves them as they are. */
  readonly parameters?: Parameters;
  /** The parameters that tell it from other uses of the same overlay. */
  readonly identifiedBy: readonly string[];
}

/** A line, seen from the section that is being edited. */
interface Line {
  readonly index: number;
  /** Without a comment at its end. */
  readonly content: string;
  /** How the filters in force after this line relate to the section. */
  readonly scope: 'same' | 'wider' | 'narrower' | 'other';
  /** Whether a `dtparam` after this line would go to an overlay first. */
  readonly inOverlay: boolean;
}

const LONGEST_LINE = 98;
const COMMENT = /(^|\s)\s*#.*$/;
const OVERLAY = 'dtoverlay';
const PARAMETER = 'dtparam';

/** A filter replaces an earlier one of its kind, and combines with those of other kinds. */
function kindOf(filter: string): string {
  return /^(pi|cm|board-type)/.test(filter) ? 'model' : (/^(0x|[a-z_]+)/.exec(filter)?.[0] ?? filter);
}

function withFilter(filters: Section, added: string): Section {
  const filter = added.toLowerCase();
  return filter === 'all' ? [] : [...filters.filter((each) => kindOf(each) !== kindOf(filter)), filter];
}

function scan(lines: readonly string[], section: Section): Line[] {
  const wanted = section.reduce(withFilter, []);
  let filters: Section = [];
  let inOverlay = false;
  return lines.map((text, index) => {
    const content = text.replace(COMMENT, '').trim();
    const heading = /^\[(.*)\]$/.exec(content)?.[1];
    if (heading !== undefined) filters = withFilter(filters, heading);
    const covers = filters.every((filter) => wanted.includes(filter));
    const within = wanted.every((filter) => filters.includes(filter));
    const overlay = valueFor(content, OVERLAY);
    if (overlay) inOverlay = true;
    else if (overlay === '' && covers) inOverlay = false;
    return { index, content, inOverlay, scope: covers ? (within ? 'same' : 'wider') : within ? 'narrower' : 'other' };
  });
}

function valueFor(content: string, key: string): string | undefined {
  const rest = content.toLowerCase().startsWith(key.toLowerCase()) ? content.slice(key.length).trimStart() : '';
  return rest.startsWith('=') ? rest.slice(1).trim() : undefined;
}

function applies({ scope }: Line): boolean {
  return scope === 'same' || scope === 'wider';
}

function checked(content: string): string {
  const length = Buffer.byteLength(content);
  if (length <= LONGEST_LINE) return content;
  throw new PinchError(`the firmware reads ${LONGEST_LINE} characters of a line, and this has ${length}: ${content}`);
}

/** Gives lines new content, or with undefined removes them. A comment at the end of a changed line stays. */
function rewrite(lines: readonly string[], contents: ReadonlyMap<number, string | undefined>): string[] {
  return lines.flatMap((text, index) => {
    if (!contents.has(index)) return text;
    const content = contents.get(index);
    return content === undefined ? [] : checked(content) + (COMMENT.exec(text)?.[0] ?? '');
  });
}

interface Placement {
  /** The index of a line that it must follow, or -1. */
  readonly after: number;
  /** The index of a line that it should precede. */
  readonly before?: number;
  readonly outsideOverlays?: boolean;
}

/** Adds a line as late as it may stand, in a new block if the section has no room for it. */
function insert(lines: readonly string[], section: Section, content: string, placement: Placement): string[] {
  const { after, before = lines.length, outsideOverlays = false } = placement;
  const isAll = section.reduce(withFilter, []).length === 0;
  const top: Line = { index: -1, content: 'top', scope: isAll ? 'same' : 'wider', inOverlay: false };
  const scanned = [top, ...scan(lines, section)];
  // A comment belongs to the line below it, so nothing goes between the two.
  const places = scanned
    .filter((line) => line.scope === 'same' && line.index >= after && !(outsideOverlays && line.inOverlay))
    .filter((line) => line.content !== '' || line.index === lines.length - 1);
  const place = places.findLast(({ index }) => index < before) ?? places.at(-1);
  if (place) return [...lines.slice(0, place.index + 1), checked(content), ...lines.slice(place.index + 1)];

  const end = scanned.at(-1) ?? top;
  const body = [...(outsideOverlays && end.inOverlay ? [`${OVERLAY}=`] : []), checked(content)];
  if (end.scope === 'same') return [...lines, ...body];
  const reset = end.scope === 'wider' || isAll ? [] : ['[all]'];
  const headings = isAll ? ['[all]'] : section.map((filter) => `[${filter}]`);
  // The file ends in [all], as tools that append to it expect.
  return [...lines, ...(lines.at(-1) ? [''] : []), ...reset, ...headings, ...body, ...(isAll ? [] : ['', '[all]'])];
}

/** The last line that applies wins, so a new one goes after those for more boards and before those for fewer. */
function placeAmong(rivals: readonly Line[]): Placement {
  const after = rivals.findLast(applies)?.index ?? -1;
  return { after, before: rivals.find(({ scope, index }) => scope === 'narrower' && index > after)?.index };
}

/** Sets `key=value` in a section, or with undefined removes it from there. */
export function withSetting(
  lines: readonly string[],
  section: Section,
  key: string,
  value?: string,
): readonly string[] {
  const rivals = scan(lines, section).filter(({ content }) => valueFor(content, key) !== undefined);
  if (value === undefined) {
    return rewrite(
      lines,
      new Map(rivals.filter(({ scope }) => scope === 'same').map(({ index }) => [index, undefined])),
    );
  }
  const last = rivals.findLast(applies);
  if (last?.scope !== 'same') return insert(lines, section, `${key}=${value}`, placeAmong(rivals));
  return valueFor(last.content, key) === value ? lines : rewrite(lines, new Map([[last.index, `${key}=${value}`]]));
}

function parseParameters(list = ''): Map<string, string> {
  const items = list.split(',').flatMap((item) => item.trim() || []);
  return new Map(items.map((item) => [item.replace(/=.*/, ''), item.replace(/^[^=]*=?/, '')]));
}

function formatParameters(parameters: Parameters): string[] {
  return [...parameters].map(([name, value]) => (value === '' ? name : `${name}=${value}`));
}

function parametersOf({ content }: Line): Map<string, string> {
  return parseParameters(valueFor(content, PARAMETER));
}

function parameterLine(parameters: Parameters): string | undefined {
  return parameters.size > 0 ? `${PARAMETER}=${formatParameters(parameters).join(',')}` : undefined;
}

function sameValue(one: string | undefined, other: string | undefined): boolean {
  const normal = (value?: string): string | undefined =>
    value?.replace(/^(|true|yes)$/i, 'on').replace(/^(false|no)$/i, 'off');
  return normal(one) === normal(other);
}

/** Sets a parameter of the board's own device tree, or with undefined removes it. */
export function withParameter(
  lines: readonly string[],
  section: Section,
  name: string,
  value?: string,
): readonly string[] {
  const rivals = scan(lines, section).filter((line) => parametersOf(line).has(name));
  const isOurs = (line: Line | undefined): line is Line => line?.scope === 'same' && !line.inOverlay;
  if (value === undefined) {
    const without = (line: Line): Parameters => new Map([...parametersOf(line)].filter(([key]) => key !== name));
    return rewrite(lines, new Map(rivals.filter(isOurs).map((line) => [line.index, parameterLine(without(line))])));
  }
  // A line below an overlay is a rival too: what the overlay does not know falls through to the board.
  const last = rivals.findLast(applies);
  if (!isOurs(last)) {
    return insert(lines, section, `${PARAMETER}=${name}=${value}`, { ...placeAmong(rivals), outsideOverlays: true });
  }
  const parameters = parametersOf(last);
  if (sameValue(parameters.get(name), value)) return lines;
  return rewrite(lines, new Map([[last.index, parameterLine(parameters.set(name, value))]]));
}

/** One `dtoverlay` line, with the `dtparam` lines up to the next. */
interface Use {
  readonly line: Line;
  readonly own: Map<string, string>;
  readonly below: readonly Line[];
}

function usesOf(scanned: readonly Line[], { name, parameters, identifiedBy }: Overlay): Use[] {
  const uses = scanned.flatMap((line) => {
    const [, found, list] = /^([^,:]*)[,:]?(.*)$/.exec(valueFor(line.content, OVERLAY) ?? '') ?? [];
    if (line.scope !== 'same' || found?.trim() !== name) return [];
    const later = scanned.slice(line.index + 1);
    const end = later.findIndex((each) => applies(each) && valueFor(each.content, OVERLAY) !== undefined);
    const below = later.slice(0, end === -1 ? undefined : end).filter((each) => parametersOf(each).size > 0);
    return { line, own: parseParameters(list), below };
  });
  return uses.filter((use) => identifiedBy.every((key) => sameValue(effective(use, key), parameters?.get(key))));
}

function overriding({ below }: Use, key: string): Line | undefined {
  return below.findLast((line) => line.scope === 'same' && parametersOf(line).has(key));
}

function effective(use: Use, key: string): string | undefined {
  const line = overriding(use, key);
  return (line ? parametersOf(line) : use.own).get(key);
}

function overlayLine(name: string, parameters: Parameters): string {
  return `${OVERLAY}=${[name, ...formatParameters(parameters)].join(',')}`;
}

/** A parameter on a line below is changed there. Others on such lines stay, as they may be the board's. */
function corrections(use: Use, name: string, wanted: Parameters): Map<number, string | undefined> {
  const own = new Map([...use.own].filter(([key]) => wanted.has(key)));
  const below = new Map<Line, Map<string, string>>();
  let ownChanged = own.size < use.own.size;
  for (const [key, value] of wanted) {
    if (sameValue(effective(use, key), value)) continue;
    const line = overriding(use, key);
    if (line) below.set(line, (below.get(line) ?? parametersOf(line)).set(key, value));
    else own.set(key, value);
    ownChanged ||= !line;
  }
  const contents = new Map([...below].map(([{ index }, parameters]) => [index, parameterLine(parameters)]));
  return ownChanged ? contents.set(use.line.index, overlayLine(name, own)) : contents;
}

export function withOverlay(lines: readonly string[], section: Section, overlay: Overlay): readonly string[] {
  const { name, parameters } = overlay;
  const scanned = scan(lines, section);
  const uses = usesOf(scanned, overlay);
  if (uses.length === 0) {
    // Any earlier, it would take the parameters of others.
    const last = scanned.findLast(
      ({ content }) => (valueFor(content, OVERLAY) ?? valueFor(content, PARAMETER)) !== undefined,
    );
    return insert(lines, section, overlayLine(name, parameters ?? new Map()), { after: last?.index ?? -1 });
  }
  if (!parameters) return lines;
  const [first = new Map(), ...others] = uses.map((use) => corrections(use, name, parameters));
  if ([first, ...others].some(({ size }) => size === 0)) return lines;
  if (others.length > 0)
    throw new PinchError(`the overlay ${name} is used more than once: say which with 'identified_by'`);
  return rewrite(lines, first);
}

export function withoutOverlay(lines: readonly string[], section: Section, overlay: Overlay): readonly string[] {
  const scanned = scan(lines, section);
  const use = usesOf(scanned, overlay).at(-1);
  if (!use) return lines;
  // An empty dtoverlay keeps the parameters below from going to the overlay above.
  const stranded = use.below.length > 0 && scanned[use.line.index - 1]?.inOverlay;
  return withoutOverlay(
    rewrite(lines, new Map([[use.line.index, stranded ? `${OVERLAY}=` : undefined]])),
    section,
    overlay,
  );
}
