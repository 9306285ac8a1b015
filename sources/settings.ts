// The config keys that say where trees and data come from.
import {
  type ArgsOf,
  anything,
  bind,
  defaulted,
  flag,
  type Kind,
  listOf,
  mapping,
  oneOf,
  optional,
  seconds,
  text,
} from '../states/params.ts';
import { type Dict, dict, isDict } from '../states/values/value.ts';

const texts = listOf(text);

const foldersByEnvironment: Kind<Map<string, string[]>> = {
  name: 'a mapping from environments to lists of folders',
  read(value) {
    if (!isDict(value)) return undefined;
    const roots = new Map<string, string[]>();
    for (const [environment, given] of value) {
      const folders = given === null ? [] : texts.read(given);
      if (!folders) return undefined;
      roots.set(String(environment), folders);
    }
    return roots;
  },
};

/** Salt lets a key name its renderer, as in `- secrets: gpg`. */
const encryptedKey: Kind<string> = {
  name: 'a pillar key to decrypt with gpg',
  read(value) {
    const [key = null, renderer] = isDict(value) && value.size === 1 ? ([...value][0] ?? []) : [value];
    return typeof key === 'string' && (renderer ?? 'gpg') === 'gpg' ? key : undefined;
  },
};

export const sourceSettings = {
  file_roots: defaulted(foldersByEnvironment, dict({ base: ['/srv/salt'] }), 'The state folders of each environment.'),
  fileserver_backend: optional(
    listOf(oneOf('roots', 'gitfs', 'git')),
    'Where state files are looked for, in order. By default roots, and then gitfs if it has remotes.',
  ),
  fileserver_followsymlinks: defaulted(flag, true, 'Whether links to folders in a file root are followed.'),
  fileserver_ignoresymlinks: defaulted(flag, false, 'Whether links in a file root are left out.'),
  fileserver_link_targets: defaulted(texts, [], 'Folders outside the file roots that links may publish files from.'),
  file_ignore_glob: defaulted(texts, [], 'Globs for paths in the file roots that are left out.'),
  file_ignore_regex: defaulted(texts, [], 'Regular expressions for paths in the file roots that are left out.'),

  gitfs_remotes: defaulted(listOf(anything), [], 'Git repositories whose branches and tags are environments.'),
  gitfs_base: optional(text, "The branch that is `base`. By default `master`, or else the remote's default branch."),
  gitfs_root: defaulted(text, '', 'The folder of each repository that holds the states.'),
  gitfs_mountpoint: defaulted(text, '', 'The folder of `salt://` at which the repositories appear.'),
  gitfs_saltenv: defaulted(listOf(mapping), [], 'The `ref`, `root` or `mountpoint` of single environments.'),
  gitfs_saltenv_whitelist: defaulted(texts, [], 'If given, only environments that match are taken from git.'),
  gitfs_saltenv_blacklist: defaulted(texts, [], 'Environments that are not taken from git.'),
  gitfs_env_whitelist: defaulted(texts, [], 'The older name of `gitfs_saltenv_whitelist`.'),
  gitfs_env_blacklist: defaulted(texts, [], 'The older name of `gitfs_saltenv_blacklist`.'),
  gitfs_ref_types: defaulted(listOf(oneOf('branch', 'tag', 'sha')), ['branch', 'tag'], 'What becomes an environment.'),
  gitfs_disable_saltenv_mapping: defaulted(flag, false, 'Whether only `base` and `gitfs_saltenv` are environments.'),
  gitfs_ssl_verify: defaulted(flag, true, 'Whether the certificate of an HTTPS remote is checked.'),
  gitfs_user: optional(text, 'The user name for HTTPS remotes.'),
  gitfs_password: optional(text, 'The password or token for HTTPS remotes.'),
  gitfs_insecure_auth: defaulted(flag, false, 'Whether `gitfs_password` may be sent over plain HTTP.'),
  gitfs_privkey: optional(text, 'The private key file for SSH remotes.'),
  git_timeout: defaulted(seconds, 120, 'How long one fetch from a git remote may take.'),

  pillar_roots: defaulted(
    foldersByEnvironment,
    dict({ base: ['/srv/pillar'] }),
    'The pillar folders of each environment.',
  ),
  pillarenv: optional(text, 'The only pillar environment to read. By default all are merged.'),
  pillarenv_from_saltenv: defaulted(flag, false, "Whether a device's `saltenv` is also its `pillarenv`."),
  pillar_source_merging_strategy: defaulted(
    oneOf('smart', 'recurse', 'overwrite', 'none'),
    'smart',
    'How pillar files are merged.',
  ),
  pillar_merge_lists: defaulted(flag, false, 'Whether lists in pillar are joined instead of replaced.'),
  pillar_includes_override_sls: defaulted(flag, false, 'Whether an included pillar file wins over its includer.'),
  decrypt_pillar: defaulted(listOf(encryptedKey), [], 'Pillar keys below which PGP messages are decrypted.'),
  decrypt_pillar_delimiter: defaulted(text, ':', 'What divides the keys in `decrypt_pillar`.'),
  ext_pillar: defaulted(listOf(mapping), [], 'Further pillar sources: `git` and `reclass`.'),
  ext_pillar_first: defaulted(flag, false, 'Whether `pillar_roots` wins over `ext_pillar`.'),
  git_pillar_base: defaulted(text, 'master', 'The branch of git pillar that is the environment `base`.'),
  git_pillar_branch: defaulted(text, 'master', 'The branch of a git pillar remote that names none.'),
  git_pillar_env: optional(text, 'The pillar environment of git pillar. By default it follows the branch.'),
  git_pillar_root: defaulted(text, '', 'The folder of each git pillar repository that holds the pillar.'),
  git_pillar_fallback: optional(text, 'The branch for an `__env__` remote that lacks the wanted one.'),
  git_pillar_includes: defaulted(flag, true, 'Whether git pillar remotes of one environment see each other.'),
  git_pillar_ssl_verify: defaulted(flag, true, 'Whether the certificate of an HTTPS remote is checked.'),
  git_pillar_user: optional(text, 'The user name for HTTPS remotes.'),
  git_pillar_password: optional(text, 'The password or token for HTTPS remotes.'),
  git_pillar_insecure_auth: defaulted(flag, false, 'Whether `git_pillar_password` may be sent over plain HTTP.'),
  git_pillar_privkey: optional(text, 'The private key file for SSH remotes.'),

  master_tops: defaulted(mapping, dict(), 'Further sources of assigned states: `reclass`.'),
  inventory: optional(
    anything,
    "A reclass inventory that gives both states and pillar: its folder, or reclass's options.",
  ),
};

export type SourceSettings = ArgsOf<typeof sourceSettings>;

export function readSourceSettings(opts: Dict): SourceSettings {
  return bind(sourceSettings, [], opts).args;
}
