// The functions that `pinch-run` carries out itself, with or without a running master.
import { defaulted, flag, optional, required, text } from '../states/params.ts';

export const treeCheckFunction = {
  name: 'tree.check',
  doc: 'Lists what is broken in a tree, or needs something that Pinch lacks. It needs no running master.',
  params: {
    path: optional(text, "A state tree. Without it, the states and pillar in the master's config."),
    pillar: optional(text, 'A pillar tree.'),
  },
};

export const backupFunction = {
  name: 'master.backup',
  doc: "Writes the master's keys, store and published files to one private file, whether or not the master runs.",
  params: { path: defaulted(text, '.', 'A new file, or a folder in which to make one.') },
};

export const restoreFunction = {
  name: 'master.restore',
  doc: "Checks a backup, and makes it this master's data. The master must be stopped.",
  params: {
    path: required(text, 'The backup.'),
    replace: defaulted(flag, false, "Set aside the master's present data, if it has any."),
  },
};

export const ownFunctions = [backupFunction, restoreFunction, treeCheckFunction];
