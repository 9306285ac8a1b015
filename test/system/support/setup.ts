import { ensureDebianRoot } from './debian-root.ts';

export async function setup(): Promise<void> {
  if (process.getuid?.() !== 0) throw new Error('The system tests boot containers, so they must run as root.');
  await ensureDebianRoot();
}
