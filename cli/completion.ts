import type { Command } from './command.ts';

// Shell commands that list candidates. `config` holds the -c option of the line being completed.
const QUIETLY = '--out=newline_values_only 2>/dev/null';
const DEVICES = `pinch "\${config[@]}" --preview-target '*' ${QUIETLY}`;
const KEYS = `pinch-key "\${config[@]}" -L ${QUIETLY}`;
const DEVICE_FUNCTIONS = `pinch-call "\${config[@]}" --local sys.list_functions ${QUIETLY}`;
const MASTER_FUNCTIONS = `pinch-run "\${config[@]}" --list-functions 2>/dev/null`;

/** What completes each command's first words. */
const OPERANDS: Readonly<Record<string, readonly string[]>> = {
  pinch: [DEVICES, DEVICE_FUNCTIONS],
  'pinch-call': [DEVICE_FUNCTIONS],
  'pinch-key': [KEYS],
  'pinch-run': [MASTER_FUNCTIONS, DEVICES],
};

/** What completes an option's value, by its name in the help. Anything else falls back to file names. */
const VALUES: Readonly<Record<string, string>> = { GLOB: KEYS, 'OLD NEW': KEYS, 'ID NEW-DEVICE': KEYS };

/** One script serves both shells: zsh runs it through its bash compatibility. */
export function completionScript({ name, options }: Command, shell: string): string {
  const spellings = Object.entries(options).map(([long, option]) => ({
    ...option,
    words: [`--${long}`, ...(option.short ? [`-${option.short}`] : [])],
  }));
  const valued = spellings.filter((option) => option.value);
  const valueCases = valued.map(({ words, choices, value = '' }) => {
    const source = choices ? `printf '%s\\n' ${choices.join(' ')}` : (VALUES[value] ?? ':');
    return `    ${words.join('|')}) candidates=$(${source}) ;;`;
  });
  const operandCases = (OPERANDS[name] ?? []).map((source, index) => `    ${index}) candidates=$(${source}) ;;`);
  const handler = `_${name.replace('-', '_')}_complete`;
  return `${shell === 'zsh' ? 'autoload -U +X bashcompinit && bashcompinit\n' : ''}${handler}() {
  local current=\${COMP_WORDS[COMP_CWORD]} place=0 option= candidates= word i
  local -a config=()
  for ((i = 1; i < COMP_CWORD; i++)); do
    word=\${COMP_WORDS[i]}
    if [[ $word == = && -n $option ]]; then continue; fi
    # Bash splits a word such as os:Debian into three.
    if [[ $word == [:=@] ]]; then i=$((i + 1)); continue; fi
    if [[ $option == -c || $option == --config-dir ]]; then config=(-c "\${word/#\\~/$HOME}"); fi
    if [[ -n $option ]]; then option=; continue; fi
    case $word in
      ${valued.flatMap((option) => option.words).join('|')}) option=$word ;;
      -*) ;;
      *) place=$((place + 1)) ;;
    esac
  done
  if [[ $current == = ]]; then current=; fi
  if [[ -z $option && $current == -* ]]; then option=-; fi
  case \${option:-$place} in
    -) candidates=$(printf '%s\\n' ${spellings.map(({ words }) => words[0]).join(' ')}) ;;
${[...valueCases, ...operandCases].join('\n')}
  esac
  # Names come from devices, so they are compared as text and never expanded.
  COMPREPLY=()
  while IFS= read -r word; do
    if [[ -n $word && $word == "$current"* && $word != *[^[:alnum:]._-]* ]]; then COMPREPLY+=("$word"); fi
  done <<<"$candidates"
}
complete -o default -F ${handler} ${name}`;
}
