export interface TreePlace {
  readonly saltenv: string;
  readonly path: string;
}

/** Splits `salt://path?saltenv=name`. Nothing if it is not a `salt://` URL. */
export function parseTreeUrl(context: { readonly saltenv: string }, url: string): TreePlace | undefined {
  const [, path, saltenv = context.saltenv] = /^salt:\/\/\/*\|?(.*?)(?:\?(?:salt)?env=(.*))?$/s.exec(url) ?? [];
  return path === undefined ? undefined : { saltenv, path };
}
