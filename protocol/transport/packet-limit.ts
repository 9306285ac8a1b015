/** Follows the length headers of an MQTT byte stream, since Aedes and MQTT.js buffer a packet of any size. */
export class PacketSizeWatch {
  /** How many bytes of the current packet's header have been seen. */
  private headerBytes = 0;
  private length = 0;
  private bodyLeft = 0;

  /** Returns false once a packet announces more than `limit` bytes. */
  accepts(chunk: Uint8Array, limit: number): boolean {
    let at = 0;
    while (at < chunk.length) {
      if (this.bodyLeft > 0) {
        const skipped = Math.min(this.bodyLeft, chunk.length - at);
        this.bodyLeft -= skipped;
        at += skipped;
      } else if (!this.readHeaderByte(chunk[at++] ?? 0, limit)) {
        return false;
      }
    }
    return true;
  }

  private readHeaderByte(byte: number, limit: number): boolean {
    const position = this.headerBytes++;
    if (position === 0) return true;
    this.length += (byte & 0x7f) * 128 ** (position - 1);
    if (this.length > limit || position > 4) return false;
    if (byte < 0x80) [this.bodyLeft, this.length, this.headerBytes] = [this.length, 0, 0];
    return true;
  }
}
