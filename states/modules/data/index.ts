import type { Module } from '../../declare.ts';
import { configModule } from './config.ts';
import { cpModule } from './cp.ts';
import { defaultsModule } from './defaults.ts';
import { grainStatesModule } from './grain-states.ts';
import { grainsModule } from './grains.ts';
import { hashutilModule } from './hashutil.ts';
import { httpModule } from './http.ts';
import { logModule } from './log.ts';
import { matchModule } from './match.ts';
import { pillarModule } from './pillar.ts';
import { randomModule } from './random.ts';
import { slsutilModule } from './slsutil.ts';

export const dataModules: readonly Module[] = [
  configModule,
  cpModule,
  defaultsModule,
  grainsModule,
  grainStatesModule,
  hashutilModule,
  httpModule,
  logModule,
  matchModule,
  pillarModule,
  randomModule,
  slsutilModule,
];
