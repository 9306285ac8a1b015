// The two files of the master's data folder that only make sense together.

export const KEYS_FILE = 'keys.json';
export const STORE_FILE = 'store.sqlite';
