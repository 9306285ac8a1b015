// The git remotes of the config, with their own options over the global ones.
import { unescape as unescapeUrl } from 'node:querystring';
import { PinchError } from '../../states/errors.ts';
import { sha256 } from '../../states/files/hash.ts';
import { treePath } from '../../states/files/paths.ts';
import { type ArgsOf, anything, flag, listOf, mapping, oneOf, optional, text } from '../../states/params.ts';
import { type Dict, isDict, type Value } from '../../states/values/value.ts';
import { joinMappings, readOptions } from '../options.ts';
import type { SourceSettings } from '../settings.ts';

export interface Remote {
  /** Without the credentials of an HTTP address. */
  readonly url: string;
  /** Safe to show in messages. */
  readonly label: string;
  readonly user?: string;
  readonly password?: string;
  readonly privkey?: string;
  readonly sslVerify: boolean;
  readonly timeout: number;
}

/** A folder of a repository, and where it appears. */
export interface Placement {
  readonly root: string;
  readonly mountpoint: string;
}

export interface StateRemote extends Remote, Placement {
  readonly base?: string;
  /** The one ref that serves every environment. */
  readonly allSaltenvs?: string;
  /** The ref for environments that this remote lacks. */
  readonly fallback?: string;
  readonly refTypes: readonly string[];
  readonly whitelist: readonly string[];
  readonly blacklist: readonly string[];
  readonly refsAreEnvironments: boolean;
  readonly saltenvs: ReadonlyMap<string, Placement & { readonly ref?: string }>;
}

export interface PillarRemote extends Remote, Placement {
  /** Names its trees in a snapshot. */
  readonly key: string;
  readonly branch: string;
  readonly base: string;
  readonly env?: string;
  readonly allSaltenvs?: string;
  readonly fallback?: string;
}

const placementOptions = {
  root: optional(text, 'The folder of the repository that is served.'),
  mountpoint: optional(text, 'The folder at which it appears.'),
};

const commonOptions = {
  ...placementOptions,
  name: optional(text, 'A name for the remote. It has no effect.'),
  base: optional(text, 'The branch that is `base`.'),
  all_saltenvs: optional(text, 'The one branch or tag that serves every environment.'),
  fallback: optional(text, 'The branch for environments that the remote lacks.'),
  user: optional(text, 'The user name for HTTPS.'),
  password: optional(text, 'The password or token for HTTPS.'),
  insecure_auth: optional(flag, 'Whether the password may be sent over plain HTTP.'),
  ssl_verify: optional(flag, 'Whether the certificate is checked.'),
  privkey: optional(text, 'The private key file for SSH.'),
  pubkey: optional(text, 'It has no effect: SSH derives the public key.'),
  update_interval: optional(anything, 'It has no effect: every publication fetches.'),
};

const stateOptions = {
  ...commonOptions,
  saltenv: optional(listOf(mapping), 'The `ref`, `root` or `mountpoint` of single environments.'),
  saltenv_whitelist: optional(listOf(text), 'If given, only environments that match are served.'),
  saltenv_blacklist: optional(listOf(text), 'Environments that are not served.'),
  ref_types: optional(listOf(oneOf('branch', 'tag', 'sha')), 'What becomes an environment.'),
  disable_saltenv_mapping: optional(flag, 'Whether only `base` and those under `saltenv` are environments.'),
};

const saltenvOptions = { ...placementOptions, ref: optional(text, 'The branch, tag or commit.') };
const pillarOptions = { ...commonOptions, env: optional(text, 'The pillar environment.') };

/** Removes what stands between `://` and `@` in any address in a text. */
export function withoutCredentials(message: string): string {
  return message.replace(/(:\/\/)\S*@/g, '$1');
}

function splitEntry(entry: Value, setting: string): [string, Value] {
  const [address, options] = isDict(entry) && entry.size === 1 ? ([...entry][0] ?? []) : [entry, null];
  if (typeof address !== 'string' || address.trim() === '') {
    throw new PinchError(`${setting}: a remote is an address, or an address with a list of options below it`);
  }
  return [address.trim(), options ?? null];
}

function folderOf(written: string): string {
  const path = treePath(written.replace(/^salt:\/\//, '').replace(/^\/+/, ''));
  if (path === undefined) throw new PinchError(`the git root or mountpoint '${written}' leaves its tree`);
  return path;
}

function readRemote(
  address: string,
  own: ArgsOf<typeof commonOptions>,
  settings: SourceSettings,
  prefix: 'gitfs' | 'git_pillar',
): Remote {
  const label = withoutCredentials(address).replace(/\?.*/, '');
  const [, userInUrl, passwordInUrl] = /^https?:\/\/([^:]*)(?::(.*))?@/i.exec(address) ?? [];
  const password = own.password ?? settings[`${prefix}_password`];
  if (
    password !== undefined &&
    /^http:/i.test(address) &&
    !(own.insecure_auth ?? settings[`${prefix}_insecure_auth`])
  ) {
    throw new PinchError(`${label}: the password would travel unencrypted; use https, or set 'insecure_auth'`);
  }
  const login =
    userInUrl === undefined
      ? { url: address, user: own.user ?? settings[`${prefix}_user`], password }
      : {
          url: withoutCredentials(address),
          user: unescapeUrl(userInUrl),
          password: passwordInUrl === undefined ? password : unescapeUrl(passwordInUrl),
        };
  return {
    ...login,
    label,
    privkey: own.privkey ?? settings[`${prefix}_privkey`],
    sslVerify: own.ssl_verify ?? settings[`${prefix}_ssl_verify`],
    timeout: settings.git_timeout,
  };
}

export function stateRemotes(settings: SourceSettings): StateRemote[] {
  return settings.gitfs_remotes.map((entry) => {
    const [address, options] = splitEntry(entry, 'gitfs_remotes');
    const where = `gitfs_remotes: ${withoutCredentials(address)}`;
    const own = readOptions(stateOptions, options, where);
    const [shared, single] = [joinMappings(settings.gitfs_saltenv), joinMappings(own.saltenv ?? null)];
    const optionsOf = (saltenvs: Dict, name: string): ArgsOf<typeof saltenvOptions> =>
      readOptions(saltenvOptions, saltenvs.get(name) ?? null, `${where}: saltenv ${name}`);
    const place = (near?: Partial<Placement>, far?: Partial<Placement>): Placement => ({
      root: folderOf(near?.root ?? own.root ?? far?.root ?? settings.gitfs_root),
      mountpoint: folderOf(near?.mountpoint ?? own.mountpoint ?? far?.mountpoint ?? settings.gitfs_mountpoint),
    });
    const saltenvs = [...shared.keys(), ...single.keys()].map(String).map((name) => {
      const [near, far] = [optionsOf(single, name), optionsOf(shared, name)];
      return [name, { ...place(near, far), ref: near.ref ?? far.ref }] as const;
    });
    return {
      ...readRemote(address, own, settings, 'gitfs'),
      ...place(),
      base: own.base ?? settings.gitfs_base,
      allSaltenvs: own.all_saltenvs,
      fallback: own.fallback,
      refTypes: own.ref_types ?? settings.gitfs_ref_types,
      whitelist: own.saltenv_whitelist ?? [...settings.gitfs_saltenv_whitelist, ...settings.gitfs_env_whitelist],
      blacklist: own.saltenv_blacklist ?? [...settings.gitfs_saltenv_blacklist, ...settings.gitfs_env_blacklist],
      refsAreEnvironments: !(own.disable_saltenv_mapping ?? settings.gitfs_disable_saltenv_mapping),
      saltenvs: new Map(saltenvs),
    };
  });
}

/** The remotes of one `git` entry of `ext_pillar`, each written as `BRANCH ADDRESS`. */
export function pillarRemotes(entries: Value, settings: SourceSettings): PillarRemote[] {
  if (!Array.isArray(entries)) throw new PinchError("ext_pillar: 'git' takes a list of remotes, each 'BRANCH ADDRESS'");
  return entries.map((entry) => {
    const [written, options] = splitEntry(entry, 'ext_pillar');
    const [, branch = settings.git_pillar_branch, address = written] = /^(\S+)\s+(.+)$/.exec(written) ?? [];
    const own = readOptions(pillarOptions, options, `ext_pillar: ${withoutCredentials(address)}`);
    const remote = readRemote(address, own, settings, 'git_pillar');
    const [root, mountpoint] = [folderOf(own.root ?? settings.git_pillar_root), folderOf(own.mountpoint ?? '')];
    return {
      ...remote,
      root,
      mountpoint,
      key: sha256(JSON.stringify([remote.url, root, mountpoint])).slice(0, 16),
      branch,
      base: own.base ?? settings.git_pillar_base,
      env: (own.env ?? settings.git_pillar_env) || undefined,
      allSaltenvs: own.all_saltenvs,
      fallback: (own.fallback ?? settings.git_pillar_fallback) || undefined,
    };
  });
}
