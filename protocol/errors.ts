/** A message that is malformed, forged, or meant for someone else. It is dropped. */
export class BadMessage extends Error {}

/** A message from a Pinch that speaks another version of the protocol. */
export class VersionMismatch extends BadMessage {
  constructor(readonly theirs: number) {
    super(`it speaks protocol version ${theirs}`);
  }
}
