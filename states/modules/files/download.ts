// The private cache of files that came over HTTP.
import { mkdirSync, realpathSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Context } from '../../context.ts';
import { PinchError } from '../../errors.ts';
import { sha256 } from '../../files/hash.ts';
import { readIfExists, writeAtomically } from '../../system/atomic.ts';
import { httpRequest, redactUrl } from '../../system/http.ts';
import { attempt, inspect } from '../../system/paths.ts';
import { temporaryBeside } from '../../system/temporary.ts';
import { type Checksum, hasChecksum, verifyChecksum } from './checksum.ts';
import { contentAt } from './content.ts';

export interface DownloadOptions {
  readonly checksum?: Checksum;
  /** Without a checksum: takes the cached copy as it is, asks the server whether it changed, or fetches anew. */
  readonly reuse: 'always' | 'etag' | 'never';
  readonly verifyTls?: boolean;
}

/** A folder of the cache, made on demand. The result is resolved. */
export function cacheFolder(context: Context, name: string): string {
  const folder = join(context.host.cacheDir, name);
  attempt('create', folder, () => mkdirSync(folder, { recursive: true, mode: 0o700 }));
  return realpathSync.native(folder);
}

/** Where a URL's content is, or would be. */
export function downloadPath(context: Context, url: string): string {
  return join(cacheFolder(context, 'downloads'), sha256(url));
}

/** Returns the path of the cached copy. What fails its checksum never enters the cache. */
export function download(context: Context, url: string, { checksum, reuse, verifyTls }: DownloadOptions): string {
  const path = downloadPath(context, url);
  const cached = inspect(path) !== undefined;
  if (cached && (checksum ? hasChecksum(contentAt(path), checksum) : reuse === 'always')) return path;
  const etag = cached && !checksum && reuse === 'etag' ? readIfExists(`${path}.etag`)?.toString() : undefined;
  const partial = temporaryBeside(path);
  try {
    const conditions = etag ? { 'if-none-match': etag } : undefined;
    const { status, headers } = httpRequest({ url, headers: conditions, saveTo: partial, verifyTls });
    if (etag && status === 304) return path;
    if (status !== 200) throw new PinchError(`cannot fetch ${redactUrl(url)}: the server answered ${status}`);
    if (checksum) verifyChecksum(contentAt(partial), checksum, redactUrl(url));
    rmSync(`${path}.etag`, { force: true });
    attempt('write in', dirname(path), () => renameSync(partial, path));
    if (reuse === 'etag' && headers.etag) writeAtomically(`${path}.etag`, headers.etag);
    return path;
  } finally {
    rmSync(partial, { force: true });
  }
}

export function forgetDownload(context: Context, url: string): void {
  const path = downloadPath(context, url);
  for (const each of [`${path}.etag`, path]) rmSync(each, { force: true });
}
