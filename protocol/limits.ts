const KIB = 1024;
const MIB = 1024 * KIB;

export const LIMITS = {
  /** An MQTT packet from a client that has not logged in. */
  packetBeforeLogin: 4 * KIB,
  packet: 256 * KIB,
  /** The message that opens a session. */
  hello: KIB,
  /** A keepalive counts only whole packets, so a long message travels in frames of this size. */
  frame: 32 * KIB,
  /** One message of a session, uncompressed. */
  message: 64 * MIB,
  /** The same from a key that is not accepted: its grains and a little more. */
  messageBeforeAcceptance: 576 * KIB,
  /** This and the next four are counted as JSON. */
  grains: 512 * KIB,
  pillar: 32 * MIB,
  result: 32 * MIB,
  arguments: 16 * MIB,
  /** Anyone can make keys, so those that are not accepted share this much for grains above the usual size. */
  strangersGrains: 32 * MIB,
  usualGrains: 16 * KIB,
  /** Those of a highstate must fit into one packet, as part of the desired message. */
  publishedArguments: 128 * KIB,
  /** A desired message. Pillar that does not fit is fetched through the session. */
  desired: 48 * KIB,
  /** Files up to this size come with their snapshot; larger ones only when a run names them. */
  smallFile: 64 * KIB,
  /** One answer to a request for files. */
  transfer: 4 * MIB,
  /** All results of a job, in one answer of the request API. */
  jobResults: 128 * MIB,
  /** One reply to an MQTT tool. */
  reply: 8 * MIB,
  /** Lists and mappings inside each other, in a message. */
  nesting: 300,
} as const;

export function describeSize(bytes: number): string {
  return bytes % MIB === 0 ? `${bytes / MIB} MiB` : `${bytes / KIB} KiB`;
}
