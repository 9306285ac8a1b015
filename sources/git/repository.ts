// A remote repository and its private mirror, through the system's git.
import { type SpawnSyncOptionsWithBufferEncoding, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf, PinchError } from '../../states/errors.ts';
import { sha256 } from '../../states/files/hash.ts';
import { type Remote, withoutCredentials } from './remotes.ts';

/** What a git hook inherits, and what would point our commands at the hook's repository. */
const INHERITED = /^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|NAMESPACE|QUARANTINE_PATH|.*OBJECT_DIRECTOR.*)$/;
/** The login travels in the environment, which other users cannot see, and is never written to disk. */
const CREDENTIAL_HELPER = `!f() { printf 'username=%s\\npassword=%s\\n' "$PINCH_GIT_USER" "$PINCH_GIT_PASSWORD"; }; f`;

export interface Refs {
  /** Commits by name. */
  readonly branches: ReadonlyMap<string, string>;
  readonly tags: ReadonlyMap<string, string>;
  readonly defaultBranch?: string;
}

export interface GitObject {
  readonly id: string;
  readonly size: number;
}

class TimedOut extends PinchError {}

export class Repository {
  readonly dir: string;

  constructor(
    readonly remote: Remote,
    workDir: string,
  ) {
    this.dir = join(workDir, 'git', sha256(remote.url).slice(0, 32));
  }

  /** Asks the remote what it has now. */
  listRefs(): Refs {
    const listing = this.git(['ls-remote', '--symref', '--', this.remote.url]).toString();
    const branches = new Map<string, string>();
    const tags = new Map<string, string>();
    // An annotated tag is listed twice, the second time with its commit.
    for (const [, id = '', kind, name = ''] of listing.matchAll(/^(\w+)\trefs\/(heads|tags)\/([^^\n]+)/gm)) {
      (kind === 'heads' ? branches : tags).set(name, id);
    }
    return { branches, tags, defaultBranch: /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(listing)?.[1] };
  }

  fetch(): void {
    if (existsSync(this.dir)) {
      try {
        this.fetchRefs();
        return;
      } catch (error) {
        if (error instanceof TimedOut) throw error;
        // The remote answered a moment ago, so the fault is likely ours: a lock or a pack that a crash left behind.
        rmSync(this.dir, { recursive: true, force: true });
      }
    }
    mkdirSync(this.dir, { recursive: true, mode: 0o700 });
    this.git(['init', '--quiet', '--bare', '--template=']);
    this.fetchRefs();
  }

  /** Looks up revisions; `undefined` for one that the mirror lacks. */
  describe(revisions: readonly string[]): (GitObject | undefined)[] {
    if (revisions.length === 0) return [];
    const lines = this.git(['cat-file', '--batch-check'], { input: revisions.map((each) => `${each}\n`).join('') });
    return lines
      .toString()
      .split('\n', revisions.length)
      .map((line) => {
        const [, id, size] = /^(\w+) \w+ (\d+)$/.exec(line) ?? [];
        return id === undefined ? undefined : { id, size: Number(size) };
      });
  }

  /** The contents of objects, by ID, in one process. */
  read(ids: readonly string[]): Map<string, Buffer> {
    const contents = new Map<string, Buffer>();
    if (ids.length === 0) return contents;
    const output = this.git(['cat-file', '--batch', '--buffer'], { input: ids.map((id) => `${id}\n`).join('') });
    let offset = 0;
    for (const id of ids) {
      const start = output.indexOf('\n', offset) + 1;
      const size = Number(output.toString('latin1', offset, start).split(' ')[2]);
      if (Number.isNaN(size)) throw this.damaged(id);
      contents.set(id, output.subarray(start, start + size));
      offset = start + size + 1;
    }
    return contents;
  }

  copyBlob(id: string, descriptor: number): void {
    this.git(['cat-file', 'blob', id], { stdio: ['ignore', descriptor, 'pipe'] });
  }

  /** Drops a mirror that lacks an object, so that the next try starts afresh. */
  damaged(id: string): PinchError {
    rmSync(this.dir, { recursive: true, force: true });
    return new PinchError(`git remote ${this.remote.label}: the local copy lacked the object ${id}; try again`);
  }

  private fetchRefs(): void {
    const refspecs = ['+refs/heads/*:refs/heads/*', '+refs/tags/*:refs/tags/*'];
    this.git(['fetch', '--quiet', '--prune', '--no-tags', '--', this.remote.url, ...refspecs]);
  }

  private git(args: readonly string[], options: SpawnSyncOptionsWithBufferEncoding = {}): Buffer {
    const { url, label, timeout, user, password, sslVerify } = this.remote;
    const config = ['gc.autoDetach=false', 'protocol.ext.allow=never', 'core.hooksPath=/dev/null'];
    if (!sslVerify) config.push('http.sslVerify=false');
    // The login is for this host only, wherever it may redirect.
    const [origin] = /^https?:\/\/[^/?]+/i.exec(url) ?? [];
    if (origin && user !== undefined)
      config.push('credential.helper=', `credential.${origin}.helper=${CREDENTIAL_HELPER}`);
    // In a session of its own, git has no terminal to prompt on, and its helpers can be ended with it.
    const session = { detached: true, timeout: Math.ceil(timeout * 1000), maxBuffer: Number.POSITIVE_INFINITY };
    const argv = [`--git-dir=${this.dir}`, ...config.flatMap((each) => ['-c', each]), ...args];
    const ran = spawnSync('git', argv, { ...options, ...session, env: this.environment() });
    if (ran.status === 0 && !ran.error) return ran.stdout;
    if (codeOf(ran.error) === 'ENOENT') throw new PinchError(`git remote ${label}: the program git is not installed`);
    if (codeOf(ran.error) === 'ETIMEDOUT') {
      endGroup(ran.pid);
      throw new TimedOut(`cannot fetch the git remote ${label}: no result in ${timeout} seconds ('git_timeout')`);
    }
    const said = String(ran.stderr ?? ran.error?.message).replaceAll(url, label);
    const reason = withoutCredentials(password ? said.replaceAll(password, '***') : said);
    throw new PinchError(
      `cannot fetch the git remote ${label}: ${reason
        .trim()
        .split(/[\r\n]+/, 2)
        .join('; ')}`,
    );
  }

  private environment(): NodeJS.ProcessEnv {
    const { user, password = '', privkey } = this.remote;
    const inherited = Object.entries(process.env).filter(([name]) => !INHERITED.test(name));
    const key = { GIT_SSH_COMMAND: 'ssh -o IdentitiesOnly=yes -i "$PINCH_GIT_KEY"', PINCH_GIT_KEY: privkey };
    return {
      ...Object.fromEntries(inherited),
      ...(privkey === undefined ? {} : key),
      ...(user === undefined ? {} : { PINCH_GIT_USER: user, PINCH_GIT_PASSWORD: password }),
      GIT_TERMINAL_PROMPT: '0',
      GIT_ASKPASS: '',
      SSH_ASKPASS_REQUIRE: 'never',
      LC_ALL: 'C',
    };
  }
}

function endGroup(pid: number): void {
  try {
    process.kill(-pid, 'SIGKILL');
  } catch (error) {
    if (codeOf(error) !== 'ESRCH') throw error;
  }
}
