// The doctor's work, which is in the minion's bundle so that `pinch-call` need not load MQTT.
import { setTimeout as sleep } from 'node:timers/promises';
import { configFrom, loadMinionConfig, type MinionConfig, namesMaster } from '../minion/config.ts';
import { diagnose, type Finding } from '../minion/doctor.ts';
import { findBootFile, readBootFile } from '../minion/enrol/boot-file.ts';
import type { LinkStatus } from '../minion/link/link.ts';
import { PinchError } from '../states/errors.ts';
import { connectionLost, NotRunning, send } from './api-client.ts';

const ANSWER_TIMEOUT_MS = 10_000;

export function examine(configDir: string, warn: (message: string) => void): Promise<Finding[]> {
  return diagnose({
    loadConfig: () => withBootFile(loadMinionConfig(configDir, warn)),
    askMinion: (config) => Promise.race([askMinion(config), giveUp()]),
  });
}

/** Until a minion has taken the boot file in, a fault in that file is what there is to find. */
function withBootFile(config: MinionConfig): MinionConfig {
  const file = namesMaster(config) ? undefined : findBootFile(config);
  return file ? configFrom(config.dir, new Map([...config.opts, ...readBootFile(file, config.dir).given])) : config;
}

async function askMinion({ paths }: MinionConfig): Promise<LinkStatus | undefined> {
  const minion = { role: 'minion', paths } as const;
  try {
    for await (const reply of send(minion, { fun: 'doctor' }))
      if (reply.type === 'done') return reply.data as LinkStatus;
  } catch (error) {
    if (error instanceof NotRunning) return undefined;
    throw error;
  }
  throw connectionLost(minion);
}

async function giveUp(): Promise<never> {
  await sleep(ANSWER_TIMEOUT_MS, undefined, { ref: false });
  throw new PinchError('it runs, but does not answer: restart it');
}
