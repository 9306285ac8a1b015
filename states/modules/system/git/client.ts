// Runs git so that it never prompts, and so that credentials reach neither a command line nor .git/config.
import { chownSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Context } from '../../../context.ts';
import { PinchError } from '../../../errors.ts';
import { type ArgsOf, listOf, optional, text } from '../../../params.ts';
import { requireUser } from '../../../system/accounts.ts';
import { commandFailure, type RunResult, run } from '../../../system/command.ts';
import { toLines } from '../../../system/lines.ts';
import { readSource } from '../../files/source.ts';

export const user = optional(text, 'The user who runs git.');

export const accessParams = {
  user,
  identity: optional(listOf(text), 'Private SSH keys: paths on the device, or salt:// URLs.'),
  https_user: optional(text, 'The user name for an HTTPS remote.'),
  https_pass: optional(text, 'The password or token for an HTTPS remote.'),
};

export type Access = Partial<ArgsOf<typeof accessParams>>;

const TIME_LIMIT_SECONDS = 3600;

export function redact(message: string): string {
  return message.replace(/(https?:\/\/)[^/\s]+@/g, '$1<redacted>@');
}

export class Git {
  /** `url` is the only remote that is given the HTTPS credentials. */
  constructor(
    private readonly context: Context,
    private readonly folder: string,
    private readonly access: Access,
    private readonly url = '',
  ) {}

  /** Returns what git printed. */
  run(...args: string[]): string {
    const result = this.start(args);
    if (result.status !== 0) throw new PinchError(redact(commandFailure([`git ${args[0]}`], result).message));
    return result.stdout.replace(/\n$/, '');
  }

  lines(...args: string[]): string[] {
    return toLines(this.run(...args));
  }

  /** For questions, to which git says "no" by failing. */
  ask(...args: string[]): string | undefined {
    const { status, stdout } = this.start(args);
    return status === 0 ? stdout.replace(/\n$/, '') : undefined;
  }

  commit(revision: string): string | undefined {
    return this.ask('rev-parse', '--quiet', '--verify', `${revision}^{commit}`);
  }

  /** Object IDs by the names of refs. */
  remoteRefs(url: string, ...options: string[]): Map<string, string> {
    const lines = this.lines('ls-remote', ...options, '--', url).map((line) => line.split('\t'));
    return new Map(lines.map(([id = '', name = '']) => [name, id]));
  }

  private start(args: readonly string[]): RunResult {
    return this.withKeys((keys) =>
      run(['git', '-C', this.folder, ...args], {
        runas: this.access.user,
        timeout: TIME_LIMIT_SECONDS,
        env: { GIT_TERMINAL_PROMPT: '0', GIT_OPTIONAL_LOCKS: '0', ...sshVariables(keys), ...this.httpsVariables() },
      }),
    );
  }

  private httpsVariables(): Record<string, string> {
    const { https_user, https_pass } = this.access;
    if (https_user === undefined && https_pass === undefined) return {};
    if (!this.url.startsWith('https://')) throw new PinchError('https_user and https_pass need an https:// URL');
    const login = Buffer.from(`${https_user ?? ''}:${https_pass ?? ''}`).toString('base64');
    return {
      GIT_CONFIG_COUNT: '1',
      GIT_CONFIG_KEY_0: `http.${this.url}.extraHeader`,
      GIT_CONFIG_VALUE_0: `Authorization: Basic ${login}`,
    };
  }

  /** Keys from the state tree are on disk only while git runs. */
  private withKeys<T>(action: (paths: readonly string[]) => T): T {
    const { identity = [], user } = this.access;
    if (!identity.some(isInTree)) return action(identity);
    const folder = mkdtempSync(join(tmpdir(), 'pinch-git-'));
    try {
      const uid = user === undefined ? -1 : requireUser(user).uid;
      const paths = identity.map((source, index) => {
        if (!isInTree(source)) return source;
        const copy = join(folder, String(index));
        writeFileSync(copy, readSource(this.context, { source }), { mode: 0o600 });
        chownSync(copy, uid, -1);
        return copy;
      });
      chownSync(folder, uid, -1);
      return action(paths);
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }
}

export function isInTree(source: string): boolean {
  return source.startsWith('salt://');
}

function sshVariables(keys: readonly string[]): Record<string, string> {
  if (keys.length === 0) return {};
  const options = keys.map((path) => `-i '${path.replaceAll("'", "'\\''")}'`);
  return { GIT_SSH_COMMAND: `ssh -o BatchMode=yes -o IdentitiesOnly=yes ${options.join(' ')}` };
}
