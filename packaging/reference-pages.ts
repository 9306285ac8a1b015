import { readFileSync } from 'node:fs';
import { enrolSsh } from '../cli/enrol-ssh.ts';
import { ownFunctions } from '../cli/own-functions.ts';
import { masterFunctions } from '../master/api/functions/index.ts';
import { masterSettings } from '../master/config.ts';
import { minionSettings } from '../minion/config.ts';
import { sourceSettings } from '../sources/settings.ts';
import type { Declared } from '../states/describe.ts';
import type { Params } from '../states/params.ts';
import { masterFunctionsPage, referencePage, settingsSection } from '../states/reference.ts';
import { createRegistry } from '../states/registry.ts';
import { stateSettings } from '../states/settings.ts';

const MARKER = '<!-- `npm run reference` writes the rest of this page. -->';

function own(settings: Params): Params {
  const shared: Params = { ...stateSettings, ...sourceSettings };
  return Object.fromEntries(Object.entries(settings).filter(([name, param]) => shared[name] !== param));
}

function configurationPage(): string {
  const [introduction] = readFileSync('docs/configuration.md', 'utf8').split(MARKER);
  const sections = [
    settingsSection('The master', own(masterSettings)),
    settingsSection('The minion', own(minionSettings)),
    settingsSection('Sources', sourceSettings),
    settingsSection('The state language', stateSettings),
  ];
  return `${introduction}${[MARKER, ...sections].join('\n\n')}\n`;
}

/** The generated pages, by path. */
export function referencePages(): Record<string, string> {
  const localFunctions = [...ownFunctions, enrolSsh].map((each) => ({
    ...each,
    doc: `${each.doc} Only \`pinch-run\` has it.`,
  }));
  return {
    'docs/reference.md': referencePage(createRegistry()),
    'docs/master-functions.md': masterFunctionsPage([
      ...masterFunctions.values(),
      ...localFunctions,
    ] as unknown as Declared[]),
    'docs/configuration.md': configurationPage(),
  };
}
