import { defineState } from '../../declare.ts';
import { required, text } from '../../params.ts';
import { redactUrl } from '../../system/http.ts';
import { inspect } from '../../system/paths.ts';
import { dict } from '../../values/value.ts';
import { contentAt, hashOf } from './content.ts';
import { downloadPath, forgetDownload } from './download.ts';
import { chooseSource, hashParams, isWebUrl, treeSources } from './source.ts';

const name = required(text, 'A salt://, http(s):// or local file.');

export const cached = defineState({
  name: 'file.cached',
  doc: "Makes sure that a file is in the device's cache. Files of the tree always are.",
  params: { name, ...hashParams },
  sources: (args) => treeSources({ ...args, source: args.name }),
  check(args, context) {
    const source = chooseSource(context, { ...args, source: args.name });
    const comment = `${source.label} is on the device`;
    if (source.kind !== 'web') {
      source.content();
      return { comment };
    }
    const path = downloadPath(context, args.name);
    const type = source.checksum?.type;
    const old = inspect(path) ? hashOf(contentAt(path), type) : null;
    if (old !== null && (source.checksum ? old === source.checksum.hex : !args.use_etag)) return { comment };
    return {
      comment: `${source.label} would be fetched`,
      changes: dict(),
      apply() {
        const hash = hashOf(source.content(), type);
        return { comment, changes: dict({ hash: hash === old ? undefined : dict({ old, new: hash }) }) };
      },
    };
  },
});

export const notCached = defineState({
  name: 'file.not_cached',
  doc: "Removes a download from the device's cache.",
  params: { name },
  check({ name }, context) {
    const label = redactUrl(name);
    if (!isWebUrl(name) || !inspect(downloadPath(context, name)))
      return { comment: `There is no download of ${label}` };
    return {
      comment: `The download of ${label} would be removed`,
      changes: dict({ deleted: true }),
      apply() {
        forgetDownload(context, name);
        return { comment: `The download of ${label} was removed` };
      },
    };
  },
});
