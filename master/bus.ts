/** The broker through which devices are reached. */
export interface Bus {
  publish(topic: string, payload: Buffer | string, retain?: boolean): void;
  /** Ends a key's connections, where the broker allows it. */
  disconnect(key: string): void;
}
