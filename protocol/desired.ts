// The retained message by which a device learns its desired state: signed by the master, sealed to the device.
import * as v from 'valibot';
import { seal, unseal } from './cipher.ts';
import type { KeyPair, PublicKey } from './keys.ts';
import { LIMITS } from './limits.ts';
import { Offer } from './messages.ts';
import { conform, parseJson } from './parse.ts';
import { openDocument, signDocument } from './signed.ts';

/** Pillar that would have to shrink more than this to fit is not worth the try. */
const MOST_COMPRESSION = 20;

export const Desired = v.object({ id: v.string(), publication: v.number(), states: v.string(), sealed: v.string() });

export function writeDesired(master: KeyPair, device: PublicKey, offer: Offer): string {
  const key = master.sharedKey(device);
  const text = JSON.stringify(offer);
  const whole = text.length <= MOST_COMPRESSION * LIMITS.desired ? seal(key, text) : undefined;
  const fits = whole !== undefined && whole.length <= LIMITS.desired;
  const sealed = fits ? whole : seal(key, JSON.stringify({ ...offer, inputs: undefined }));
  const body = { id: offer.inputs?.id, publication: offer.desired?.publication, states: offer.inputs?.states, sealed };
  return signDocument(master, device.fingerprint, 'desired', body);
}

/** An old one still opens; it is the claim that keeps it from running. */
export function readDesired(device: KeyPair, master: PublicKey, text: string): Offer {
  const expected = { type: 'desired', schema: Desired, recipient: device.fingerprint, sender: (): PublicKey => master };
  const { sealed } = openDocument(text, expected);
  return conform(Offer, parseJson(unseal(device.sharedKey(master), sealed, LIMITS.message)));
}
