import type { Module } from '../../declare.ts';
import { accumulated } from './accumulated.ts';
import { directory } from './directory.ts';
import { hardlink, symlink } from './links.ts';
import { managed } from './managed.ts';
import { copy, renamed } from './move.ts';
import { absent, exists, missing, mknod, pruned, touch } from './presence.ts';
import { replace, replaceFunctions } from './replace.ts';

export const filesModules: readonly Module[] = [
  {
    states: [
      managed,
      directory,
      symlink,
      hardlink,
      copy,
      renamed,
      absent,
      exists,
      missing,
      mknod,
      pruned,
      touch,
      replace,
      accumulated,
    ],
    functions: replaceFunctions,
  },
];
