// The config keys that the state language reads from `opts`.
import { defaulted, flag, listOf, mapping, oneOf, optional, text } from './params.ts';

export const STATE_OUTPUTS = ['full', 'terse', 'mixed', 'changes', 'full_id', 'terse_id', 'mixed_id', 'changes_id'];

/** How the commands show a state run, unless their flags say otherwise. */
export const outputSettings = {
  state_output: defaulted(oneOf(...STATE_OUTPUTS), 'full', 'The default for `--state-output`.'),
  state_verbose: defaulted(flag, true, 'The default for `--state-verbose`.'),
};

export const stateSettings = {
  ...outputSettings,
  state_top: defaulted(text, 'top.sls', 'The top file, as a path in the state tree.'),
  state_top_saltenv: optional(text, 'The only environment whose top file is read.'),
  top_file_merging_strategy: optional(
    oneOf('merge', 'same', 'merge_all'),
    'How the top files of several environments combine.',
  ),
  default_top: defaulted(text, 'base', 'With the `same` strategy, whose top file serves an environment that has none.'),
  env_order: defaulted(listOf(text), [], 'The order in which top files are merged.'),
  nodegroups: defaulted(mapping, new Map(), 'Named targets, for `-N` and `N@`.'),
  failhard: defaulted(flag, false, 'End a run at its first failed state.'),
  test: defaulted(flag, false, 'Make every run a dry run, unless it says `test=False`.'),
  state_auto_order: defaulted(flag, true, 'Run states in the order in which they are written.'),
  renderer: defaulted(text, 'jinja|yaml', 'The pipeline for SLS files that have no `#!` line.'),
  jinja_env: defaulted(mapping, new Map(), 'Jinja options for templates that are not SLS files.'),
  jinja_sls_env: defaulted(mapping, new Map(), 'Jinja options for SLS files.'),
  jinja_trim_blocks: defaulted(flag, false, 'Remove the first newline after a Jinja tag.'),
  jinja_lstrip_blocks: defaulted(flag, false, 'Remove the indentation before a Jinja tag.'),
  gpg_keydir: optional(text, 'The GnuPG home for `#!yaml|gpg`.'),
  allow_undefined: defaulted(flag, false, 'Render an undefined Jinja name as nothing, instead of failing.'),
  master_tops_first: defaulted(flag, false, "Run the inventory's states before those of the top file."),
  pillar_raise_on_missing: defaulted(flag, false, 'Make `pillar.get` fail for a missing key that has no default.'),
  backup_mode: optional(text, 'The default for the `backup` argument of file states.'),
  cmd_safe: optional(flag, 'With false, `cmd.run` uses a shell even when a template calls it.'),
};
