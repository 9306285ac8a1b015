import type { Module } from '../../declare.ts';
import { accumulated } from './accumulated.ts';
import { append, prepend } from './append.ts';
import { extracted } from './archive/extracted.ts';
import { blockreplace, blockreplaceFunction } from './block.ts';
import { cached, notCached } from './cached.ts';
import { comment, commentFunctions, uncomment } from './comment.ts';
import { directory } from './directory.ts';
import { changeFunctions } from './functions/change.ts';
import { find } from './functions/find.ts';
import { lookFunctions } from './functions/look.ts';
import { readFunctions } from './functions/read.ts';
import { keyvalue } from './keyvalue.ts';
import { line, lineFunction } from './line.ts';
import { hardlink, symlink } from './links.ts';
import { managed } from './managed.ts';
import { copy, renamed } from './move.ts';
import { patch } from './patch.ts';
import { absent, exists, missing, mknod, pruned, touch } from './presence.ts';
import { recurse } from './recurse.ts';
import { replace, replaceFunctions } from './replace.ts';
import { retentionSchedule } from './retention.ts';
import { decode, serialize } from './serialize.ts';
import { tidied } from './tidied.ts';

export const filesModules: readonly Module[] = [
  { states: [managed, serialize, decode, directory, recurse, extracted, cached, notCached] },
  {
    states: [
      symlink,
      hardlink,
      copy,
      renamed,
      absent,
      exists,
      missing,
      touch,
      mknod,
      pruned,
      tidied,
      retentionSchedule,
    ],
  },
  {
    states: [replace, line, blockreplace, accumulated, append, prepend, comment, uncomment, keyvalue, patch],
    functions: [...replaceFunctions, lineFunction, blockreplaceFunction, ...commentFunctions],
  },
  { functions: [...lookFunctions, ...readFunctions, ...changeFunctions, find] },
];
