// Each function as a whole command, with 1,000 devices connected and 1,000 jobs on each in the store.
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { startPinch, untilStarted } from '../support/fleet.mjs';
import { peakMemory, timed } from '../support/processes.mjs';
import { report } from '../support/report.mjs';
import { withSimulated } from '../support/simulated.mjs';

const [DEVICES, JOBS] = [1000, 1000];
const SLOWEST_NAMED = 8;

/** The arguments of those that need any. They run in this order, after the others. */
const ARGUMENTS = {
  'jobs.lookup_jid': ({ jid }) => [jid],
  'jobs.list_job': ({ jid }) => [jid],
  'jobs.print_job': ({ jid }) => [jid],
  'jobs.exit_success': ({ jid }) => [jid],
  'jobs.list_jobs_filter': () => ['100'],
  'publication.show': ({ publication }) => [publication],
  'key.grains': ({ keys }) => [keys[0]],
  'device.show': () => ['sim-1'],
  'device.result': ({ jid }) => ['sim-1', jid],
  'target.preview': () => ['G@kernel:Linux and I@apps:app1:port:8001', 'tgt_type=compound'],
  'pillar.show_pillar': () => ['sim-1'],
  'pillar.explain': () => ['sim-1', 'site:out'],
  'top.explain': () => ['sim-1'],
  'reclass.pillar': () => ['sim-1'],
  'key.pillar_keys': ({ keys }) => [keys[0]],
  'key.accept': ({ keys }) => [keys[0]],
  'key.reject': ({ keys }) => [keys[1]],
  'key.delete': ({ keys }) => [keys[2]],
  'key.rename': () => ['[[sim-2, moved]]'],
  'key.replace': () => ['pi-1', 'sim-3'],
  'user.add': () => ['ann'],
  'user.revoke': () => ['ann'],
  'enrol.revoke': ({ printed }) => [/token: *([\w.-]+)/.exec(printed['enrol.config'])[1]],
  'env.pin': () => ['sim-4', 'base'],
  'env.unpin': () => ['sim-4'],
  'grains.approve': () => ['sim-*'],
  'grains.grant': () => ['sim-*', 'site', 'north'],
  'grains.revoke': () => ['sim-*', 'site'],
  'publication.promote': ({ publication }) => [publication, '*', 'wait=False'],
  'publication.rollback': () => ['wait=False'],
  'publication.cancel': ({ publication }) => [publication],
  'jobs.prune': () => [],
  'master.rotate_key': () => [],
};
/** The first streams until it is ended. The others need a job that is running or has halted. */
const LEFT_OUT = ['state.event', 'jobs.cancel', 'jobs.resume', 'publication.resume'];

export async function measure(scratch) {
  scratch.writeTree();
  for (const id of ['pi-1', 'sim-1']) scratch.write(`inventory/nodes/${id}.yml`, 'parameters: {room: 1}');
  const fleet = await startPinch(scratch, { inventory: scratch.path('inventory') });
  await withSimulated(fleet, DEVICES, async ({ tell, untilAll }) => {
    await tell('start').then(() => untilAll('up'));
    await fleet.run('', 'sim-*', 'state.apply', '--async');
    await untilAll('confirmed');
    await scratch.stop(fleet.master);
    const known = { ...addHistory(join(fleet.configDir, 'var/lib/pinch/master/store.sqlite')), printed: {} };
    report("The master's start", (await timed(() => untilStarted(fleet))).seconds, 's');
    await untilAll('up');
    await tell('hold');

    report('pinch TARGET test.ping', (await fleet.ping('sim-*', DEVICES)).seconds, 's');
    report('pinch-key -L', (await fleet.run('-key', '-L')).seconds, 's');
    const names = Object.keys(JSON.parse((await fleet.run('-run', 'doc.runners', '--out=json')).stdout));
    const times = [];
    const plain = names.filter((each) => !ARGUMENTS[each] && !LEFT_OUT.includes(each));
    for (const name of [...plain, ...Object.keys(ARGUMENTS)]) {
      try {
        const { seconds, stdout } = await fleet.run('-run', name, ...(ARGUMENTS[name]?.(known) ?? []));
        known.printed[name] = stdout;
        times.push({ name, seconds });
      } catch (error) {
        console.error(`${name} was not timed: ${error.message.split('\n')[1]}`);
        process.exitCode = 1;
      }
    }
    times.sort((a, b) => b.seconds - a.seconds);
    for (const { name, seconds } of times.splice(0, SLOWEST_NAMED)) report(`\`${name}\``, seconds, 's');
    report(`The slowest of the other ${times.length} functions`, times[0].seconds, 's');
    report("The master's peak memory", peakMemory(fleet.master.pid), 'MiB');
  });
}

/** Gives each device as many earlier results of a command. Returns what names the real highstate, and some keys. */
function addHistory(file) {
  const db = new Sqlite(file);
  const { jid, id } = db.prepare('SELECT jid, id FROM publications ORDER BY id DESC').get();
  const keys = db.prepare("SELECT key FROM devices WHERE id LIKE 'sim-1_'").pluck().all();
  db.exec(`
    PRAGMA cache_size = -1000000;
    WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ${JOBS})
    INSERT INTO jobs (jid, user, created, spec)
      SELECT printf('2020%016d', n), 'earlier', created, json_set(spec, '$.fun', 'cmd.run')
      FROM numbers, jobs WHERE jid = '${jid}';
    INSERT INTO runs (jid, key, id, state, nonce, outcome, retcode, finished, result)
      SELECT jid, key, id, 'done', hex(randomblob(8)), 'succeeded', 0, created, json_quote(hex(randomblob(40)))
      FROM jobs CROSS JOIN devices WHERE user = 'earlier'`);
  db.close();
  return { jid, publication: String(id), keys };
}
