// Zip archives, read here because a small system may lack `unzip`.
import { chmodSync, closeSync, mkdirSync, openSync, readSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { PinchError } from '../../../errors.ts';
import { withRegularFile } from '../../../system/atomic.ts';
import { runOrFail } from '../../../system/command.ts';
import { attempt } from '../../../system/paths.ts';
import { splitWords } from '../../../text/shell.ts';
import { type Archive, checkMembers, type Member, pathOf } from './members.ts';
import { crc32, decrypter } from './zip-crypto.ts';

const CHUNK_BYTES = 2 ** 20;
const MAX_IN_MEMORY_BYTES = 16 * 2 ** 20;
const MAX_DIRECTORY_BYTES = 64 * 2 ** 20;
const SEE_ZIP64 = 0xffffffff;
const [STORED, DEFLATED] = [0, 8];
const GZIP_HEADER = Buffer.from([0x1f, 0x8b, DEFLATED, 0, 0, 0, 0, 0, 0, 3]);

interface ZipMember extends Member {
  readonly mode: number;
  readonly method: number;
  readonly encrypted: boolean;
  readonly crc: number;
  readonly packedSize: number;
  readonly offset: number;
}

export interface ZipOptions {
  readonly password?: string;
  readonly extract_perms: boolean;
  readonly options?: string;
}

function damaged(what: string): PinchError {
  return new PinchError(`the zip archive is damaged: ${what}`);
}

function readAt(fd: number, position: number, length: number): Buffer {
  const buffer = Buffer.allocUnsafe(length);
  if (position < 0 || readSync(fd, buffer, 0, length, position) < length) throw damaged('it is cut short');
  return buffer;
}

function readDirectory(fd: number, size: number): Buffer {
  const tailLength = Math.min(size, 0xffff + 42);
  const tail = readAt(fd, size - tailLength, tailLength);
  const end = tail.lastIndexOf('PK\x05\x06', -22);
  if (end === -1) throw new PinchError('it is not a zip archive, or is cut short');
  let [length, offset] = [tail.readUInt32LE(end + 12), tail.readUInt32LE(end + 16)];
  if (end >= 20 && tail.toString('latin1', end - 20, end - 16) === 'PK\x06\x07') {
    const record = readAt(fd, Number(tail.readBigUInt64LE(end - 12)), 56);
    [length, offset] = [Number(record.readBigUInt64LE(40)), Number(record.readBigUInt64LE(48))];
  }
  if (length > MAX_DIRECTORY_BYTES) throw damaged('its directory is too large');
  return readAt(fd, offset, length);
}

/** Gives the 64-bit values that stand in for full 32-bit fields, in their fixed order. */
function widener(extra: Buffer): (value: number) => number {
  let at = 0;
  while (at + 4 <= extra.length && extra.readUInt16LE(at) !== 1) at += 4 + extra.readUInt16LE(at + 2);
  at -= 4;
  return (value) => {
    if (value !== SEE_ZIP64) return value;
    at += 8;
    if (at + 8 > extra.length) throw damaged('a size is missing');
    return Number(extra.readBigUInt64LE(at));
  };
}

function readMembers(fd: number, archiveSize: number): ZipMember[] {
  const members: ZipMember[] = [];
  for (let rest = readDirectory(fd, archiveSize); rest.length > 0; ) {
    if (rest.length < 46 || rest.toString('latin1', 0, 4) !== 'PK\x01\x02') throw damaged('its directory is garbled');
    const nameEnd = 46 + rest.readUInt16LE(28);
    const extraEnd = nameEnd + rest.readUInt16LE(30);
    const name = rest.toString('utf8', 46, nameEnd);
    const widen = widener(rest.subarray(nameEnd, extraEnd));
    const mode = rest.readUInt16LE(40);
    members.push({
      kind: name.endsWith('/') ? 'folder' : mode >> 12 === 0o12 ? 'link' : 'file',
      name,
      mode: mode & 0o7777,
      method: rest.readUInt16LE(10),
      encrypted: (rest.readUInt16LE(8) & 1) === 1,
      crc: rest.readUInt32LE(16),
      size: widen(rest.readUInt32LE(24)),
      packedSize: widen(rest.readUInt32LE(20)),
      offset: widen(rest.readUInt32LE(42)),
    });
    rest = rest.subarray(extraEnd + rest.readUInt16LE(32));
  }
  return members;
}

function* packedChunks(fd: number, member: ZipMember, password = ''): Generator<Buffer> {
  const header = readAt(fd, member.offset, 30);
  let position = member.offset + 30 + header.readUInt16LE(26) + header.readUInt16LE(28);
  const end = position + member.packedSize;
  const decrypt = member.encrypted ? decrypter(password) : undefined;
  if (decrypt) {
    decrypt(readAt(fd, position, 12));
    position += 12;
  }
  for (; position < end; position += CHUNK_BYTES) {
    const chunk = readAt(fd, position, Math.min(CHUNK_BYTES, end - position));
    yield decrypt?.(chunk) ?? chunk;
  }
}

function unreadable({ name, encrypted }: ZipMember): PinchError {
  return encrypted ? new PinchError(`the password does not open ${name}`) : damaged(`${name} fails its checksum`);
}

/** A deflated member in a gzip wrapper, whose readers check its size and checksum. */
function* asGzip(chunks: Iterable<Buffer>, { crc, size }: ZipMember): Generator<Buffer> {
  const trailer = Buffer.alloc(8);
  trailer.writeUInt32LE(crc);
  trailer.writeUInt32LE(size % 2 ** 32, 4);
  yield GZIP_HEADER;
  yield* chunks;
  yield trailer;
}

function* checked(chunks: Iterable<Buffer>, member: ZipMember): Generator<Buffer> {
  let [crc, size] = [0, 0];
  for (const chunk of chunks) {
    [crc, size] = [crc32(chunk, crc), size + chunk.length];
    if (size > member.size) break;
    yield chunk;
  }
  if (crc !== member.crc || size !== member.size) throw unreadable(member);
}

function unpackInMemory(chunks: Iterable<Buffer>, member: ZipMember): Buffer {
  if (member.method === STORED) return Buffer.concat([...checked(chunks, member)]);
  const { gunzipSync } = require('node:zlib') as typeof import('node:zlib');
  const packed = Buffer.concat([...asGzip(chunks, member)]);
  try {
    return gunzipSync(packed, { maxOutputLength: member.size + 1 });
  } catch {
    throw unreadable(member);
  }
}

function writeChunks(path: string, chunks: Iterable<Buffer>): void {
  const fd = openSync(path, 'wx');
  try {
    for (const chunk of chunks) writeFileSync(fd, chunk);
  } finally {
    closeSync(fd);
  }
}

function unpackMember(chunks: Iterable<Buffer>, member: ZipMember, folder: string): void {
  const path = join(folder, pathOf(member.name));
  mkdirSync(member.kind === 'folder' ? path : dirname(path), { recursive: true });
  if (member.kind === 'folder') return;
  rmSync(path, { force: true });
  if (Math.max(member.size, member.packedSize) <= MAX_IN_MEMORY_BYTES) {
    const content = unpackInMemory(chunks, member);
    if (member.kind === 'link') symlinkSync(content, path);
    else writeChunks(path, [content]);
  } else if (member.method === STORED) writeChunks(path, checked(chunks, member));
  else {
    // Node cannot inflate piece by piece in synchronous code. The file size limit stops a member that lies.
    const packed = join(folder, '.pinch-member.gz');
    writeChunks(packed, asGzip(chunks, member));
    const script = `ulimit -f ${Math.ceil(member.size / 512)} && exec gzip -dc <.pinch-member.gz >"./$1"`;
    runOrFail(['sh', '-c', script, 'sh', pathOf(member.name)], { cwd: folder });
    rmSync(packed);
  }
}

export function zipArchive(path: string, { password, extract_perms, options }: ZipOptions): Archive {
  return {
    list: () =>
      withRegularFile(path, (fd, { size }) =>
        readMembers(fd, size).map(({ kind, name, size, encrypted, method }) => {
          if (encrypted && password === undefined) throw new PinchError("the archive is encrypted: give 'password'");
          if (method !== STORED && method !== DEFLATED) {
            throw new PinchError(`${name} is packed by zip method ${method}; only stored and deflated are supported`);
          }
          return { kind, name, size };
        }),
      ),
    unpack(folder, listed) {
      if (options) runOrFail(['unzip', '-o', ...splitWords(options), path], { cwd: folder });
      else {
        withRegularFile(path, (fd, { size }) => {
          const members = readMembers(fd, size);
          checkMembers(members, size);
          for (const member of members) {
            attempt('unpack', member.name, () => unpackMember(packedChunks(fd, member, password), member, folder));
            if (extract_perms && member.mode !== 0 && member.kind !== 'link') {
              chmodSync(join(folder, pathOf(member.name)), member.mode);
            }
          }
        });
      }
      return listed.map(({ name }) => name);
    },
  };
}
