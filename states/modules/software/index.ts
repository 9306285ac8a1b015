import type { Module } from '../../declare.ts';
import { alternativesModule } from './alternatives.ts';
import { cmdFunctions } from './cmd/functions.ts';
import { scriptModule } from './cmd/script.ts';
import { cmdStates } from './cmd/states.ts';
import { debconfModule } from './debconf.ts';
import { npmModule } from './npm.ts';
import { pkgFunctions } from './pkg/functions.ts';
import { repoStates } from './pkg/repo.ts';
import { pkgStates } from './pkg/states.ts';
import { pipModule } from './python/pip.ts';
import { virtualenvModule } from './python/virtualenv.ts';
import { serviceFunctions } from './service/functions.ts';
import { serviceStates } from './service/states.ts';

export const softwareModules: readonly Module[] = [
  { states: cmdStates, functions: cmdFunctions },
  scriptModule,
  { states: [...pkgStates, ...repoStates], functions: pkgFunctions },
  { states: serviceStates, functions: serviceFunctions },
  debconfModule,
  alternativesModule,
  pipModule,
  virtualenvModule,
  npmModule,
];
