import type { FileServer, Listing } from './file-server.ts';

/** One environment of a file server. */
export interface Layer {
  readonly files: FileServer;
  readonly saltenv: string;
}

/** Environments that are made of other servers' environments. The first layer that holds a file wins. */
export function layeredFiles(environments: ReadonlyMap<string, readonly Layer[]>): FileServer {
  function first<T>(saltenv: string, ask: (layer: Layer) => T | undefined): T | undefined {
    for (const layer of environments.get(saltenv) ?? []) {
      const answer = ask(layer);
      if (answer !== undefined) return answer;
    }
    return undefined;
  }

  return {
    environments: () => [...environments.keys()],
    commit: (name) => first(name, ({ files, saltenv }) => files.commit(saltenv)),
    list(name, folder): Listing {
      const listings = (environments.get(name) ?? []).map(({ files, saltenv }) => files.list(saltenv, folder));
      const union = (part: 'files' | 'folders'): string[] =>
        [...new Set(listings.flatMap((each) => each[part]))].sort();
      const links = new Map(listings.flatMap((each) => [...each.links]).reverse());
      return { files: union('files'), folders: union('folders'), links };
    },
    stat: (name, path) => first(name, ({ files, saltenv }) => files.stat(saltenv, path)),
    hash: (name, path) => first(name, ({ files, saltenv }) => files.hash(saltenv, path)),
    read: (name, path) => first(name, ({ files, saltenv }) => files.read(saltenv, path)),
    localPath: (name, path) => first(name, ({ files, saltenv }) => files.localPath(saltenv, path)),
    prefetch(paths) {
      for (const { saltenv: name, path } of paths) {
        for (const { files, saltenv } of environments.get(name) ?? []) files.prefetch([{ saltenv, path }]);
      }
    },
  };
}

/** Every environment of the servers, in their order. */
export function stackedFiles(servers: readonly FileServer[]): FileServer {
  const environments = new Map<string, Layer[]>();
  for (const files of servers) {
    for (const saltenv of files.environments()) {
      environments.set(saltenv, [...(environments.get(saltenv) ?? []), { files, saltenv }]);
    }
  }
  return layeredFiles(environments);
}

/** A server that is opened when it is first used. */
export function lazyFiles(open: () => FileServer): FileServer {
  let opened: FileServer | undefined;
  const files = (): FileServer => {
    opened ??= open();
    return opened;
  };
  return {
    environments: () => files().environments(),
    commit: (saltenv) => files().commit(saltenv),
    list: (saltenv, folder) => files().list(saltenv, folder),
    stat: (saltenv, path) => files().stat(saltenv, path),
    hash: (saltenv, path) => files().hash(saltenv, path),
    read: (saltenv, path) => files().read(saltenv, path),
    localPath: (saltenv, path) => files().localPath(saltenv, path),
    prefetch: (paths) => files().prefetch(paths),
  };
}
