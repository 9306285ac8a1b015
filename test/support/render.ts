import { renderJinja } from '../../states/jinja/render.ts';
import { unpackDict } from '../../states/values/pack.ts';
import { stateTree } from './state-tree.ts';

/** Renders templates as `main.j2`, beside the files of a tree. */
export function renderer(tree: Record<string, string> = {}, settings = {}) {
  const device = stateTree(tree, settings);
  const render = (text: string, variables = {}) =>
    renderJinja(device.context, { text, file: 'main.j2', path: 'main.j2' }, unpackDict(variables));
  return { ...device, render };
}
