/** Splits `salt://path?saltenv=name`. Returns `undefined` for any other kind of source. */
export function parseTreeUrl(url: string, defaultSaltenv: string): { saltenv: string; path: string } | undefined {
  const [, path, saltenv = defaultSaltenv] = /^salt:\/\/\|?\/*(.*?)(?:\?saltenv=(.+))?$/s.exec(url) ?? [];
  return path === undefined ? undefined : { saltenv, path };
}
