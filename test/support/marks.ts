// A tree whose every run leaves a line in `ran-<id>`, so that a test sees what ran where, and how often.
import type { startFleet } from './fleet.ts';

type Fleet = Awaited<ReturnType<typeof startFleet>>;

export const markingTree = (word: string) => ({
  'states/top.sls': "base: {'*': [app]}",
  'states/app.sls': `
mark:
  cmd.run:
    - name: echo ${word} {{ pillar.secret }} >> @ROOT@/ran-{{ grains.id }}
`,
  'pillar/top.sls': "base: {'*': [secret]}",
  'pillar/secret.sls': 'secret: of-{{ grains.id }}',
});

export const edit = (fleet: Fleet, word: string) => fleet.write('states/app.sls', markingTree(word)['states/app.sls']);

export function publish(fleet: Fleet, word: string, target = '*') {
  edit(fleet, word);
  return fleet.pinch(target, 'state.apply');
}

/** The word of each run on a device. */
export const marks = (fleet: Fleet, id: string) => fleet.read(`ran-${id}`)?.match(/^\w+/gm) ?? [];

/** A command that adds a line to the file `name` when it starts, and ends once the file `go-<name>` exists. */
export const waitingCommand = ({ root }: Fleet, name: string) =>
  `echo started >> ${root}/${name}; until [ -e ${root}/go-${name} ] || [ ! -e ${root} ]; do sleep 0.05; done; echo done`;
