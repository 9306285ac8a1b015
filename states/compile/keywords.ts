// The arguments that belong to the compiler and the runner, and so to every state.

/** Each names states that this one depends on. */
export const REQUISITES = [
  'require',
  'require_any',
  'watch',
  'watch_any',
  'prereq',
  'onfail',
  'onfail_any',
  'onfail_all',
  'onchanges',
  'onchanges_any',
] as const;

export type Requisite = (typeof REQUISITES)[number];

/** Each puts the requisite without `_in` on the states that it names. */
export const REVERSE_REQUISITES: readonly string[] = [
  'require_in',
  'watch_in',
  'onfail_in',
  'onchanges_in',
  'prereq_in',
];

export const GLOBAL_ARGUMENTS: Readonly<Record<string, string>> = {
  names: 'Makes one state for each name. An entry may map its name to arguments of its own.',
  order: '`first`, `last` or a number. Without it, states run in written order, included files first.',
  require: 'Runs after these states, and fails if one of them failed.',
  require_any: 'Like `require`, but one success is enough.',
  require_in: 'Makes these states `require` this one.',
  watch: 'Like `require`. If one of them changed and this state did not, it reacts: a service restarts.',
  watch_any: 'Like `watch`, but one success is enough.',
  watch_in: 'Makes these states `watch` this one.',
  listen: 'Reacts as `watch` does, but at the end of the run and without changing the order.',
  listen_in: 'Makes these states `listen` to this one.',
  onchanges: 'Runs only if one of these states changed and none failed.',
  onchanges_any: 'Runs only if one of these states changed.',
  onchanges_in: 'Gives these states an `onchanges` on this one.',
  onfail: 'Runs only if one of these states failed.',
  onfail_any: 'The same as `onfail`.',
  onfail_all: 'Runs only if all of these states failed.',
  onfail_in: 'Gives these states an `onfail` on this one.',
  onfail_stop: 'If false, a failure that this state handled with success does not fail the run.',
  prereq: 'Runs ahead of these states, and only if a dry run says that one of them will change.',
  prereq_in: 'Gives these states a `prereq` on this one.',
  use: 'Takes the arguments that it lacks from these states.',
  use_in: 'Makes these states `use` this one.',
  onlyif: 'Runs only if all of these commands, or `{fun, args, get_return}` calls, succeed.',
  unless: 'Does not run if all of these commands, or `{fun, args, get_return}` calls, succeed.',
  creates: 'Does not run if all of these paths exist.',
  cmd_opts_exclude: 'Arguments, such as `cwd` or `runas`, that `onlyif` and `unless` do not inherit.',
  check_cmd: 'Commands that run afterwards. Their exit status replaces the result.',
  retry: 'True, or `attempts` (2), `interval` (30 seconds), `splay` (0) and `until` (True).',
  failhard: 'Ends the run if this state fails.',
  runas: 'The user that runs the commands of this state.',
  umask: 'The umask while this state runs.',
  saltenv: 'The environment that `salt://` means in this state.',
  lifeline: 'If this state changes something, the time within which the device must reach the master again.',
  reload_grains: 'Loads the grains afresh after this state.',
  reload_modules: 'Has no effect: Pinch looks for programs each time it needs them.',
  reload_pillar: 'Has no effect: pillar is fixed for a run.',
  aggregate: 'Has no effect: each state runs by itself.',
  parallel: 'Has no effect: states run one after another.',
};

const CHUNK_KEYS = new Set(['state', 'fun', 'name', 'name_order', 'prerequired']);

export function isGlobalArgument(key: string): boolean {
  return Object.hasOwn(GLOBAL_ARGUMENTS, key) || CHUNK_KEYS.has(key) || key.startsWith('__');
}
