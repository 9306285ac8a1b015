import { expect, test } from 'vitest';
import { referencePage } from '../../states/reference.ts';
import { createRegistry } from '../../states/registry.ts';

const registry = createRegistry();
const declarations = [...registry.states.values(), ...registry.functions.values()];

test('the reference page has every declaration, in sound tables', () => {
  const page = referencePage(registry);
  for (const { name } of declarations) expect(page).toContain(`\n#### ${name}\n`);
  expect(page).toContain('| `pillarenv` | text | The environment to take pillar from. |');
  expect(page).not.toMatch(/\| undefined|\[object /);
  for (const line of page.split('\n').filter((each) => each.startsWith('|'))) expect(line).toMatch(/ \|$/);
});

test('every declaration and argument is documented', () => {
  const undocumented = declarations.filter(
    ({ doc, params }) => !doc || Object.values(params).some((each) => !each.doc),
  );
  expect(undocumented.map(({ name }) => name)).toEqual([]);
});
