// Runs that change nothing, as whole `pinch-call --local` processes on Node 18.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { build } from 'esbuild';
import { report } from '../support/report.mjs';
import { PROJECT } from '../support/scratch.mjs';

const SUPPORT = join(PROJECT, 'test/system/support');
const RUNS = 15;

const { outputFiles } = await build({
  stdin: {
    contents: "export { Container } from './container.ts'; export { ensureDebianRoot } from './debian-root.ts';",
    resolveDir: SUPPORT,
  },
  bundle: true,
  write: false,
  platform: 'node',
  format: 'esm',
  define: { 'import.meta.dirname': JSON.stringify(SUPPORT) },
  // Nothing that is used here needs the test runner, so its import drops out.
  plugins: [
    {
      name: 'no-vitest',
      setup: (on) => on.onResolve({ filter: /^vitest$/ }, () => ({ external: true, sideEffects: false })),
    },
  ],
});
const { Container, ensureDebianRoot } = await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);

export async function measure() {
  await ensureDebianRoot();
  const box = new Container();
  try {
    await box.boot();
    const packages = (await box.sh("sed -n 's,^Package: ,,p' /var/lib/dpkg/status | head -50")).split('\n');
    const services = Array.from({ length: 20 }, (_, index) => `bench-${index}`);
    const unit = '[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n';
    for (const name of services) await box.write(`/etc/systemd/system/${name}.service`, unit);
    await box.sh(`systemctl enable --now ${services.join(' ')}`);
    const states = [
      ...packages.map((name) => `${name}: pkg.installed`),
      ...services.map((name) => `${name}: {service.running: [enable: true]}`),
    ];
    await box.write('/srv/salt/bench.sls', states.join('\n'));

    const call = 'node /opt/pinch/pinch-call.js --local --file-root /srv/salt --out=json';
    const results = Object.values(JSON.parse(await box.sh(`${call} state.apply bench`)).local);
    assert.equal(results.filter(({ result, changes }) => result && Object.keys(changes).length === 0).length, 70);
    for (const [label, words, atMost] of [
      ['50 packages and 20 services', 'state.apply bench', 0.3],
      ['test.ping, for comparison', 'test.ping'],
    ]) {
      const once = `start=$(date +%s%N); ${call} ${words} > /dev/null; echo $((($(date +%s%N) - start) / 1000000))`;
      const times = (await box.sh(`for _ in $(seq ${RUNS}); do ${once}; done | sort -n`)).split('\n');
      report(label, times[RUNS >> 1] / 1000, 's', { atMost });
    }
  } finally {
    await box.destroy();
  }
}
