import { defineFunction, type Module } from '../../declare.ts';
import { defaulted, type Kind, required, text } from '../../params.ts';
import { writeAtomically } from '../../system/atomic.ts';
import { resolveLinks } from '../../system/paths.ts';
import {
  decodeBase64,
  encodeBase64,
  encodeBase64Lines,
  hexDigest,
  hmac,
  sameDigest,
  textOrBytes,
} from '../../text/digest.ts';
import { bytesOf, contentThroughLinks, hashOf } from '../files/content.ts';

export const textOrBinary: Kind<string | Uint8Array> = {
  name: 'text or bytes',
  read: (value) => (value instanceof Uint8Array ? value : text.read(value)),
};

const instr = required(textOrBinary, 'The input.');
const checksum = defaulted(text, 'md5', 'The hash, such as `sha256`.');
const signed = { string: required(textOrBinary, 'The message.'), shared_secret: required(textOrBinary, 'The key.') };

export const hashutilModule: Module = {
  functions: [
    ...['md5', 'sha256', 'sha512'].map((algorithm) =>
      defineFunction({
        name: `hashutil.${algorithm}_digest`,
        doc: `The ${algorithm} hash, in hex.`,
        params: { instr },
        run: (args) => hexDigest(args.instr, algorithm),
      }),
    ),
    defineFunction({
      name: 'hashutil.digest',
      doc: 'A hash, in hex.',
      params: { instr, checksum },
      run: (args) => hexDigest(args.instr, args.checksum),
    }),
    defineFunction({
      name: 'hashutil.digest_file',
      doc: "A file's hash, in hex.",
      params: { infile: required(text, 'The file.'), checksum },
      run: (args) => hashOf(contentThroughLinks(args.infile), args.checksum),
    }),
    defineFunction({
      name: 'hashutil.base64_b64encode',
      doc: 'Base64 on one line.',
      params: { instr },
      run: (args) => encodeBase64(args.instr),
    }),
    defineFunction({
      name: 'hashutil.base64_encodestring',
      doc: 'Base64 in lines of 76 characters.',
      params: { instr },
      run: (args) => encodeBase64Lines(args.instr),
    }),
    defineFunction({
      name: 'hashutil.base64_encodefile',
      doc: 'A file as base64, in lines of 76 characters.',
      params: { fname: required(text, 'The file.') },
      run: ({ fname }) => encodeBase64Lines(bytesOf(contentThroughLinks(fname))),
    }),
    defineFunction({
      name: 'hashutil.base64_b64decode',
      aliases: ['hashutil.base64_decodestring'],
      doc: 'Decodes base64, to text if it is UTF-8 and otherwise to bytes.',
      params: { instr },
      run: (args) => textOrBytes(decodeBase64(args.instr)),
    }),
    defineFunction({
      name: 'hashutil.base64_decodefile',
      doc: 'Decodes base64 into a file.',
      params: { instr, outfile: required(text, 'The file to write.') },
      run(args, { host }) {
        const content = decodeBase64(args.instr);
        const path = resolveLinks(args.outfile);
        host.beforeChange(path);
        writeAtomically(path, content);
        return true;
      },
    }),
    defineFunction({
      name: 'hashutil.hmac_compute',
      doc: 'An HMAC-SHA256, in hex.',
      params: signed,
      run: (args) => hmac(args.string, args.shared_secret).toString('hex'),
    }),
    defineFunction({
      name: 'hashutil.hmac_signature',
      doc: 'Whether an HMAC-SHA256 is right.',
      params: { ...signed, challenge_hmac: required(text, 'The HMAC, in base64.') },
      run: (args) => sameDigest(hmac(args.string, args.shared_secret), decodeBase64(args.challenge_hmac)),
    }),
    defineFunction({
      name: 'hashutil.github_signature',
      doc: "Whether a web hook's signature is right.",
      params: { ...signed, challenge_hmac: required(text, 'The signature, such as `sha256=…`.') },
      run(args) {
        const [algorithm = '', hex = ''] = args.challenge_hmac.split('=');
        return sameDigest(
          Buffer.from(hmac(args.string, args.shared_secret, algorithm).toString('hex')),
          Buffer.from(hex),
        );
      },
    }),
  ],
};
