// The reference pages, from the declarations.
import { GLOBAL_ARGUMENTS } from './compile/keywords.ts';
import { addTo } from './compile/references.ts';
import type { Registry } from './context.ts';
import { type Declared, describeParam, remarksOn } from './describe.ts';
import type { Params } from './params.ts';

function table(heading: readonly string[], rows: readonly (readonly string[])[]): string[] {
  const line = (cells: readonly string[]): string =>
    `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return rows.length === 0 ? [] : [[heading, heading.map(() => '---'), ...rows].map(line).join('\n')];
}

function paramRows(params: Params): string[][] {
  return Object.entries(params).map(([name, param]) => [`\`${name}\``, describeParam(param, '`'), param.doc]);
}

function byModule(declarations: Iterable<Declared>): Map<string, Declared[]> {
  const modules = new Map<string, Declared[]>();
  for (const each of [...new Set(declarations)].sort((a, b) => (a.name < b.name ? -1 : 1))) {
    addTo(modules, each.name.slice(0, each.name.indexOf('.')), each);
  }
  return modules;
}

function entry(declared: Declared, tablesSoFar: Map<string, string>): string[] {
  const rows = paramRows(declared.params);
  const [own] = table(['Argument', 'Takes', 'Meaning'], rows);
  const twin = own !== undefined && rows.length > 3 ? tablesSoFar.get(own) : undefined;
  if (own !== undefined && twin === undefined) tablesSoFar.set(own, declared.name);
  const args = twin === undefined ? own : `It takes the arguments of \`${twin}\`.`;
  return [`#### ${declared.name}`, [declared.doc, ...remarksOn(declared)].join(' '), ...(args ? [args] : [])];
}

function part(title: string, noun: string, declarations: Iterable<Declared>): string[] {
  const modules = [...byModule(declarations)];
  const tablesSoFar = new Map<string, string>();
  return [
    `## ${title}`,
    modules.map(([module]) => `[${module}](#${module}-${noun})`).join(' · '),
    ...modules.flatMap(([module, members]) => [
      `### ${module} ${noun}`,
      ...members.flatMap((each) => entry(each, tablesSoFar)),
    ]),
  ];
}

/** The master's own functions are declared like a device's. */
export function masterFunctionsPage(functions: Iterable<Declared>): string {
  const intro = '`pinch-run FUNCTION [ARGUMENT ...]` calls these, and so does a request to the API that has no target.';
  const blocks = ["# The master's functions", `${intro} \`npm run reference\` writes this page.`];
  return `${[...blocks, ...part('Functions', 'functions', functions)].join('\n\n')}\n`;
}

export function settingsSection(title: string, settings: Params): string {
  return [`## ${title}`, ...table(['Key', 'Takes', 'Meaning'], paramRows(settings))].join('\n\n');
}

export function referencePage({ states, functions }: Registry): string {
  const globals = Object.entries(GLOBAL_ARGUMENTS).map(([name, doc]) => [`\`${name}\``, doc]);
  const blocks = [
    '# States and functions',
    '`npm run reference` writes this page from the declarations. `sys.state_doc NAME` and `sys.doc NAME` print the same on a device.',
    '[Arguments of every state](#arguments-of-every-state) · [States](#states) · [Execution functions](#execution-functions)',
    '## Arguments of every state',
    'A requisite is a list of `ID`, `module: ID` or `sls: name`. A name may stand for the ID. The forms without `_in` also take globs.',
    ...table(['Argument', 'Meaning'], globals),
    ...part('States', 'states', states.values()),
    ...part('Execution functions', 'functions', functions.values()),
  ];
  return `${blocks.join('\n\n')}\n`;
}
