export interface FileInfo {
  readonly size: number;
  /** Permission bits. */
  readonly mode: number;
  /** Where it points, if it is a symbolic link in the tree. The other fields describe its target. */
  readonly link?: string;
}

export interface Listing {
  readonly files: readonly string[];
  readonly folders: readonly string[];
  /** Where the symbolic links below the folder point, be it to files, to folders or to nothing. */
  readonly links: ReadonlyMap<string, string>;
}

/** The trees behind `salt://`. Paths are relative and use `/`; one that leaves its tree is absent. */
export interface FileServer {
  environments(): readonly string[];
  /** The git commit that an environment comes from. */
  commit(saltenv: string): string | undefined;
  /** Everything at any depth below a folder, sorted, as paths from the tree's root. */
  list(saltenv: string, folder?: string): Listing;
  stat(saltenv: string, path: string): FileInfo | undefined;
  /** The content's SHA-256, in hex. */
  hash(saltenv: string, path: string): string | undefined;
  read(saltenv: string, path: string): Buffer | undefined;
  /** A local file with the content, not to be changed: for what is too large to hold in memory. */
  localPath(saltenv: string, path: string): string | undefined;
  /** Brings these files and folders onto the device, or throws `InputUnavailable`. Absent paths are passed over. */
  prefetch(paths: readonly { readonly saltenv: string; readonly path: string }[]): void;
}
