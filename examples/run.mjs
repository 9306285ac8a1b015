// Runs an example on a master and minions that live in a temporary folder, and leaves them up until Ctrl-C.
// Usage: node examples/run.mjs [demo|roles|pillar|reclass|branches]
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { ScratchFleet } from './scratch-fleet.mjs';

const name = process.argv[2] ?? 'demo';
const folder = new URL(`${encodeURIComponent(name)}/`, import.meta.url);
if (!existsSync(new URL('tour.mjs', folder))) {
  console.error(`There is no example '${name}'. Try demo, roles, pillar, reclass or branches.`);
  process.exit(2);
}

const fleet = new ScratchFleet(fileURLToPath(folder));
let leaving;
const leave = (code) => {
  leaving ??= fleet.remove().then(() => process.exit(code));
};
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => leave(0));

try {
  const { default: tour } = await import(new URL('tour.mjs', folder));
  await tour(fleet);
  console.log(`
The fleet is up, in ${fleet.root}. In another terminal:

  export PATH=${fleet.root}/bin:$PATH
  pinch '*' test.ping
  pinch-run fleet.status

Ctrl-C stops it and removes the folder.`);
} catch (error) {
  if (!leaving) console.error(error.message);
  leave(1);
}
