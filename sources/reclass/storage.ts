// Finds and reads the files of nodes and classes.
import { PinchError } from '../../states/errors.ts';
import type { FileServer } from '../../states/files/file-server.ts';
import { decodeUtf8 } from '../../states/text/utf8.ts';
import { remembered } from '../cache.ts';
import { INVENTORY } from '../plan.ts';
import { type Entity, readEntity } from './entity.ts';

const EXTENSION = /\.ya?ml$/;

type Namer = (folders: string[], stem: string) => string;

export const className: Namer = (folders, stem) =>
  (stem === 'init' && folders.length > 0 ? folders : [...folders, stem]).join('.');

export function nodeNamer(composed: boolean): Namer {
  return (folders, stem) => (composed && !folders[0]?.startsWith('_') ? [...folders, stem].join('.') : stem);
}

export class EntityFolder {
  /** By name, sorted. */
  private readonly paths: Map<string, string[]>;
  private readonly entities = new Map<string, Entity>();

  constructor(
    private readonly trees: FileServer,
    readonly folder: string,
    nameOf: Namer,
  ) {
    if (!trees.environments().includes(INVENTORY + folder)) {
      throw new PinchError(`the inventory folder ${folder} was not configured when this was published; publish again`);
    }
    const paths = new Map<string, string[]>();
    for (const path of trees.list(INVENTORY + folder).files.filter((each) => EXTENSION.test(each))) {
      const folders = path.split('/');
      const stem = folders.pop()?.replace(EXTENSION, '') ?? '';
      if (folders.some((name) => /^(\.|CVS$|SCCS$)/.test(name))) continue;
      // Editors' lock files and the `._` files of macOS end in .yml too.
      if (!stem.startsWith('.')) remembered(paths, nameOf(folders, stem), () => []).push(path);
    }
    this.paths = new Map([...paths].sort(([a], [b]) => (a < b ? -1 : 1)));
  }

  names(): string[] {
    return [...this.paths.keys()];
  }

  /** The file's path in the folder, without its extension. */
  stem(name: string): string | undefined {
    return this.paths.get(name)?.[0]?.replace(EXTENSION, '');
  }

  get(name: string): Entity | undefined {
    const [path, second] = this.paths.get(name) ?? [];
    if (path === undefined) return undefined;
    const file = `${this.folder}/${path}`;
    if (second !== undefined)
      throw new PinchError(`'${name}' is defined twice: in ${file} and ${this.folder}/${second}`);
    return remembered(this.entities, name, () => {
      const content = this.trees.read(INVENTORY + this.folder, path);
      if (!content) throw new PinchError('the file has gone', { file });
      return readEntity(name, decodeUtf8(content, file), file);
    });
  }
}
