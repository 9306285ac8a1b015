// Every topic is built and parsed here.

export const ID_LEAVES = ['status', 'grains', 'result', 'desired', 'moved'] as const;
export type IdLeaf = (typeof ID_LEAVES)[number];

const KEY_LEAVES = ['up', 'down', 'will'] as const;
export type KeyLeaf = (typeof KEY_LEAVES)[number];

export const topics = {
  masterStatus: 'pinch/master/status',
  minion: (id: string, leaf: IdLeaf | '+'): string => `pinch/minion/${id}/${leaf}`,
  key: (fingerprint: string, leaf: KeyLeaf): string => `pinch/key/${fingerprint}/${leaf}`,
  request: (fun: string): string => `pinch/api/request/${fun}`,
  response: (user: string): string => `pinch/api/response/${user}`,
  event: (kind: string): string => `pinch/event/${kind}`,
} as const;

export type Topic =
  | { readonly kind: 'master-status' }
  | { readonly kind: 'minion'; readonly id: string; readonly leaf: IdLeaf }
  | { readonly kind: 'key'; readonly fingerprint: string; readonly leaf: KeyLeaf }
  | { readonly kind: 'request'; readonly fun: string }
  | { readonly kind: 'response'; readonly user: string }
  | { readonly kind: 'event'; readonly event: string };

export function parseTopic(topic: string): Topic | undefined {
  if (topic === topics.masterStatus) return { kind: 'master-status' };
  const [root, area, name, last, ...more] = topic.split('/');
  if (root !== 'pinch' || !name || more.length > 0) return undefined;
  if (last === undefined) return area === 'event' ? { kind: 'event', event: name } : undefined;
  if (area === 'api' && name === 'request') return { kind: 'request', fun: last };
  if (area === 'api' && name === 'response') return { kind: 'response', user: last };
  const keyLeaf = KEY_LEAVES.find((leaf) => leaf === last);
  if (area === 'key' && keyLeaf) return { kind: 'key', fingerprint: name, leaf: keyLeaf };
  const idLeaf = ID_LEAVES.find((leaf) => leaf === last);
  return area === 'minion' && idLeaf ? { kind: 'minion', id: name, leaf: idLeaf } : undefined;
}

/** An ID is safe as a topic level, a file name and a word in a command. */
export function isValidId(id: string): boolean {
  return /^[A-Za-z0-9_][A-Za-z0-9_.-]{0,252}$/.test(id);
}

export const STATUS = { online: '{"state":"online"}', offline: '{"state":"offline"}' } as const;
