// Runs a large bundle from its compiled code, which is kept beside it as Python keeps a .pyc file.
import { createHash } from 'node:crypto';
import { accessSync, constants, readFileSync } from 'node:fs';
import { Script } from 'node:vm';
import { writeAtomically } from '../states/system/atomic.ts';

/** The bundle as a function of `require`, `__filename` and `__dirname`. The build fills it in. */
declare const BUNDLE: string;

const SEAL_BYTES = 20;

const source = BUNDLE;
const file = `${__filename}.compiled`;

/** V8 would run code that is damaged, or that belongs to another source of the same length. */
function sealOf(code: Buffer): Buffer {
  return createHash('sha1').update(process.version).update(source).update(code).digest();
}

function readCompiled(): Buffer | undefined {
  const kept = unlessRefused(() => readFileSync(file));
  const code = kept?.subarray(SEAL_BYTES);
  return code && kept?.subarray(0, SEAL_BYTES).equals(sealOf(code)) ? code : undefined;
}

function compileAndKeep(): Buffer {
  accessSync(__dirname, constants.W_OK);
  const { setFlagsFromString }: typeof import('node:v8') = require('node:v8');
  // Otherwise each function is compiled at its first call, and would be missing from what is kept.
  setFlagsFromString('--no-lazy');
  const whole = new Script(source);
  setFlagsFromString('--lazy');
  const code = whole.createCachedData();
  writeAtomically(file, Buffer.concat([sealOf(code), code]), { mode: 0o644 });
  return code;
}

/** On a full or read-only disk the bundle runs all the same, only more slowly. */
function unlessRefused(action: () => Buffer): Buffer | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

const cachedData = readCompiled() ?? unlessRefused(compileAndKeep);
new Script(source, { filename: __filename, cachedData }).runInThisContext()(require, __filename, __dirname);
