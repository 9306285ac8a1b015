import type { Module } from '../../declare.ts';
import { cmdFunctions } from './cmd/functions.ts';
import { cmdStates } from './cmd/states.ts';

export const softwareModules: readonly Module[] = [{ states: cmdStates, functions: cmdFunctions }];
