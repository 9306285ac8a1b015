// A build of the minion, as the master vouches for it: the hash of each bundle, under its signature.
import * as v from 'valibot';
import { BadMessage } from './errors.ts';
import { type KeyPair, PublicKey } from './keys.ts';
import { Hash } from './messages.ts';
import { openDocument, signDocument } from './signed.ts';

export const MINION_BUNDLE = 'pinch-minion.js';
export const WORKER_BUNDLE = 'pinch-minion-worker.js';

const Build = v.object({
  version: v.string(),
  files: v.array(v.object({ name: v.pipe(v.string(), v.regex(/^[\w-]+\.js$/)), hash: Hash, size: v.number() })),
});
export type Build = v.InferOutput<typeof Build>;

export function signBuild(master: KeyPair, build: Build): string {
  return signDocument(master, undefined, 'build', { ...build, key: master.public.text });
}

/** `trusted` is the fingerprint of the device's master. */
export function openBuild(text: string, trusted: string): Build {
  const sender = ({ key }: { key: string }): PublicKey => {
    const signer = new PublicKey(key);
    if (signer.fingerprint !== trusted) throw new BadMessage("the build is not signed by this device's master");
    return signer;
  };
  const schema = v.object({ ...Build.entries, key: v.string() });
  return openDocument(text, { type: 'build', schema, recipient: undefined, sender });
}
