// A state's `source`: choosing among salt://, local and HTTP ones, checking its hash, and rendering it.
import { existsSync } from 'node:fs';
import type { Context } from '../../context.ts';
import { PinchError } from '../../errors.ts';
import { parseTreeUrl, type TreePlace } from '../../files/url.ts';
import { renderJinja } from '../../jinja/render.ts';
import { defaulted, flag, type Kind, mapping, optional, text } from '../../params.ts';
import { httpRequest, redactUrl } from '../../system/http.ts';
import { inspect, resolveLinks } from '../../system/paths.ts';
import { decodeText, encodeText } from '../../system/text-file.ts';
import { type Dict, isDict, truthy } from '../../values/value.ts';
import { expandHome, orOff, textOrOff } from './arguments.ts';
import { type Checksum, findChecksum, parseChecksum, verifyChecksum } from './checksum.ts';
import { bytesOf, type Content, contentAt, contentThroughLinks, SMALL_BYTES } from './content.ts';
import { download, forgetDownload } from './download.ts';

export interface Candidate {
  readonly url: string;
  readonly hash?: string;
}

/** One URL, or a list to try in turn, whose items may be `url: hash`. */
export const sourceList: Kind<Candidate[]> = {
  name: 'a URL or path, or a list of them',
  read(value) {
    if (Array.isArray(value) && value.length === 0) throw new PinchError('the list of sources is empty');
    const candidates: Candidate[] = [];
    for (const item of Array.isArray(value) ? value : [value]) {
      const [url, hash] = isDict(item) && item.size === 1 ? ([...item][0] ?? []) : [item];
      if (!truthy(url)) continue;
      if (typeof url !== 'string') return undefined;
      candidates.push({ url, hash: hash ? text.read(hash) : undefined });
    }
    return candidates;
  },
};

export const hashParams = {
  source_hash: optional(textOrOff, "The source's hash, `type=hash`, or the URL or path of a file of hashes."),
  source_hash_name: optional(text, 'The name to look for in a file of hashes.'),
  skip_verify: defaulted(flag, false, 'Takes an HTTP source without a hash. It is fetched once, then cached.'),
  use_etag: defaulted(flag, false, 'Takes an HTTP source without a hash, and fetches it again when its ETag changes.'),
  verify_ssl: defaulted(flag, true, "Checks an HTTPS server's certificate."),
};

export const templateParams = {
  template: optional(textOrOff, '`jinja` renders the content.'),
  context: optional(mapping, 'Variables for the template.'),
  defaults: optional(orOff(mapping, new Map()), 'Variables for the template, which `context` overrides.'),
};

export interface SourceArgs {
  readonly source?: string | readonly Candidate[];
  /** The file that is being made, whose name may be looked up in a file of hashes. */
  readonly name?: string;
  readonly source_hash?: string;
  readonly source_hash_name?: string;
  readonly skip_verify?: boolean;
  readonly use_etag?: boolean;
  readonly verify_ssl?: boolean;
  /** Fetches an HTTP source that has no hash anew each time, instead of refusing it. */
  readonly hashOptional?: boolean;
}

export interface TemplateArgs {
  readonly template?: string;
  readonly context?: Dict;
  readonly defaults?: Dict;
}

export interface Source {
  /** Fit for messages: it holds no login. */
  readonly label: string;
  readonly kind: 'tree' | 'local' | 'web';
  readonly place?: TreePlace;
  readonly checksum?: Checksum;
  readonly mode?: number;
  /** Fetched if need be, and checked against the checksum. */
  content(): Content;
  /** The same as a local file, not to be changed. Only a download has been checked. */
  path(): string;
  /** Drops what was downloaded. */
  forget?(): void;
}

function candidatesOf({ source = [] }: SourceArgs): readonly Candidate[] {
  return typeof source === 'string' ? [{ url: source }] : source;
}

/** For a declaration's `sources`. */
export function treeSources(args: SourceArgs): string[] {
  const urls = [...candidatesOf(args).flatMap(({ url, hash }) => [url, hash]), args.source_hash];
  return urls.filter((url): url is string => url?.startsWith('salt://') ?? false);
}

export function isWebUrl(url: string): boolean {
  return /^https?:\/\//i.test(url);
}

function localPathOf(url: string): string {
  const scheme = /^(\w+):\/\//.exec(url)?.[1];
  if (scheme === undefined) return expandHome(url);
  if (scheme === 'file') return url.slice('file://'.length);
  throw new PinchError(`${scheme}:// sources are not supported: use salt://, http://, https:// or a local path`);
}

function isAvailable(context: Context, url: string, args: SourceArgs): boolean {
  const place = parseTreeUrl(context, url);
  if (place) return context.files.stat(place.saltenv, place.path) !== undefined;
  if (!isWebUrl(url)) return existsSync(localPathOf(url));
  try {
    return httpRequest({ url, method: 'HEAD', verifyTls: args.verify_ssl }).status < 400;
  } catch (error) {
    if (error instanceof PinchError) return false;
    throw error;
  }
}

/** The first source that exists. Nothing is downloaded yet, except a file of hashes. */
export function chooseSource(context: Context, args: SourceArgs): Source {
  const candidates = candidatesOf(args);
  const chosen =
    candidates.length === 1 ? candidates[0] : candidates.find(({ url }) => isAvailable(context, url, args));
  if (!chosen) {
    throw new PinchError(`none of the sources exists: ${candidates.map(({ url }) => redactUrl(url)).join(', ')}`);
  }
  const { url, hash = args.source_hash } = chosen;
  const checksum = hash && !args.skip_verify ? resolveChecksum(context, hash, url, args) : undefined;
  const place = parseTreeUrl(context, url);
  if (place) return treeSource(context, url, place, checksum);
  return isWebUrl(url) ? webSource(context, url, args, checksum) : localSource(url, checksum);
}

export function resolveChecksum(context: Context, hash: string, url: string, args: SourceArgs): Checksum {
  if (!/^(\/|\w+:\/\/)/.test(hash)) return parseChecksum(hash);
  const listing = readSource(context, { source: hash, verify_ssl: args.verify_ssl, hashOptional: true }).toString();
  const names = [args.source_hash_name, args.name, url.replace(/\?.*/, '')].filter((name): name is string => !!name);
  const checksum = findChecksum(listing, names);
  if (!checksum) throw new PinchError(`there is no hash in ${redactUrl(hash)}`);
  return checksum;
}

function verified(content: Content, checksum: Checksum | undefined, label: string): Content {
  if (checksum) verifyChecksum(content, checksum, label);
  return content;
}

export function treeSource({ files }: Context, label: string, place: TreePlace, checksum?: Checksum): Source {
  const { saltenv, path } = place;
  const present = <T>(value: T | undefined): T => {
    if (value === undefined) throw new PinchError(`there is no ${label} in the environment '${saltenv}'`);
    return value;
  };
  const { size, mode } = present(files.stat(saltenv, path));
  const localPath = (): string => resolveLinks(present(files.localPath(saltenv, path)));
  const load = (): Content => (size <= SMALL_BYTES ? present(files.read(saltenv, path)) : { path: localPath(), size });
  return {
    label,
    kind: 'tree',
    place,
    checksum,
    mode,
    content: () => verified(load(), checksum, label),
    path: localPath,
  };
}

function localSource(label: string, checksum?: Checksum): Source {
  const path = localPathOf(label);
  const found = inspect(path, true);
  if (!found) throw new PinchError(`the source ${path} does not exist`);
  return {
    label,
    kind: 'local',
    checksum,
    mode: found.mode & 0o7777,
    content: () => verified(contentThroughLinks(path), checksum, label),
    path: () => resolveLinks(path),
  };
}

function webSource(context: Context, url: string, args: SourceArgs, checksum?: Checksum): Source {
  const label = redactUrl(url);
  if (!checksum && !args.skip_verify && !args.use_etag && !args.hashOptional) {
    throw new PinchError(`${label} cannot be verified: give 'source_hash', or set 'skip_verify' or 'use_etag'`);
  }
  const reuse = args.use_etag ? 'etag' : args.skip_verify ? 'always' : 'never';
  let fetched: string | undefined;
  const path = (): string => {
    fetched ??= download(context, url, { checksum, reuse, verifyTls: args.verify_ssl });
    return fetched;
  };
  return {
    label,
    kind: 'web',
    checksum,
    path,
    content: () => contentAt(path()),
    forget: () => forgetDownload(context, url),
  };
}

/** `variables` lie below the state's `defaults` and `context`. */
export function renderTemplate(
  context: Context,
  template: { readonly text: string; readonly file: string; readonly place?: TreePlace },
  args: TemplateArgs,
  variables: Dict = new Map(),
): string {
  if (args.template !== 'jinja') throw new PinchError(`the template engine '${args.template}' is not supported`);
  const { text, file, place } = template;
  const scope = place && place.saltenv !== context.saltenv ? { ...context, saltenv: place.saltenv } : context;
  const all = new Map([...variables, ...(args.defaults ?? []), ...(args.context ?? [])]);
  return renderJinja(scope, { text, file, path: place?.path }, all);
}

/** The source's content, rendered if the state names a `template`. */
export function renderSource(context: Context, source: Source, args: TemplateArgs, variables?: Dict): Content {
  if (!args.template) return source.content();
  const { place, label } = source;
  const text = decodeText(bytesOf(source.content()));
  return encodeText(renderTemplate(context, { text, file: place?.path ?? label, place }, args, variables));
}

/** Chooses, fetches, checks and renders, all in one. */
export function readSource(context: Context, args: SourceArgs & TemplateArgs, variables?: Dict): Buffer {
  return bytesOf(renderSource(context, chooseSource(context, args), args, variables));
}
