import type { Module } from '../../declare.ts';
import { mineModule } from './mine.ts';
import { minionModule } from './minion.ts';
import { moduleStates } from './module.ts';
import { saltutilFunctions } from './saltutil.ts';
import { applyFunctions } from './state-apply.ts';
import { showFunctions } from './state-show.ts';
import { sysFunctions } from './sys.ts';
import { testFunctions } from './test-functions.ts';
import { testStates } from './test-states.ts';

export const languageModules: readonly Module[] = [
  { functions: [...applyFunctions, ...showFunctions, ...saltutilFunctions, ...sysFunctions, ...testFunctions] },
  { states: [...testStates, ...moduleStates] },
  mineModule,
  minionModule,
];
