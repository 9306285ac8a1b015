// `pinch-run enrol.ssh`. It runs here and not in the master, so that ssh and sudo can prompt.
import { type SpawnSyncOptions, spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { readFingerprint } from '../protocol/keys.ts';
import { bindCall } from '../states/call.ts';
import { messageOf, PinchError } from '../states/errors.ts';
import { parseArguments } from '../states/formats/arguments.ts';
import { defaulted, listOf, optional, required, seconds, text } from '../states/params.ts';
import { isHostname } from '../states/text/hostname.ts';
import { quoteWord, splitWords } from '../states/text/shell.ts';
import { str } from '../states/values/print.ts';
import { callMaster, type Daemon, printNotice } from './api-client.ts';
import { type DeviceKey, fetchKeys } from './keys/list.ts';

const POLL_MS = 250;

export const enrolSsh = {
  name: 'enrol.ssh',
  doc: "Installs the minion on a Debian device through this machine's ssh, and accepts it under a name.",
  params: {
    host: required(text, 'As ssh takes it: user@host. A user other than root needs sudo.'),
    name: required(text, "The device's name."),
    deb: optional(text, "The minion's package. By default it is built from this installation."),
    ssh: defaulted(text, '', "Further options for ssh, such as '-p 2222 -i KEY'."),
    address: optional(listOf(text), "Where the device reaches the master. By default the first of 'public_names'."),
    timeout: defaulted(seconds, 90, 'How long the installed device may take to connect.'),
  },
};

export async function enrolThroughSsh(master: Daemon, words: readonly string[]): Promise<string> {
  const { positional, keywords } = parseArguments(words);
  const { host, name, deb, ssh, address, timeout } = bindCall(enrolSsh, positional, keywords).args;
  if (!isHostname(name))
    throw new PinchError(`'${name}' is not a valid hostname: use letters, digits and inner hyphens`);
  const holder = (await fetchKeys(master, '*')).find(({ id }) => id.toLowerCase() === name.toLowerCase());
  if (holder?.status === 'accepted') {
    throw new PinchError(`the name '${holder.id}' is in use: enrol under another, then see 'pinch-key --replace'`);
  }
  const settings = str(await callMaster(master, 'enrol.config', { uses: 0, address })).replace(/^#.*\n/, '');
  const fingerprint = install(host, splitWords(ssh), deb, `${settings}\nid: '${name}'\n`);
  printNotice('Installed. Waiting for the device to connect.');
  // The key came through ssh, so no other device that asks for the name can be taken for this one.
  const { id } = await waitForKey(master, fingerprint, timeout);
  await callMaster(master, 'key.rename', { pairs: [[id, name]] });
  await callMaster(master, 'key.accept', { fingerprints: [fingerprint] });
  return `${name} is enrolled and accepted.`;
}

/** Returns the fingerprint of the device's key. */
function install(host: string, options: readonly string[], deb: string | undefined, config: string): string {
  const scratch = mkdtempSync(join(tmpdir(), 'pinch-ssh-'));
  // One login serves all steps.
  const shared = [...options, '-o', 'ControlMaster=auto', '-o', `ControlPath=${scratch}/c`, '-o', 'ControlPersist=60'];
  const remotely = (script: string, how: SpawnSyncOptions, ...flags: string[]): string =>
    runOrExplain('ssh', [...shared, ...flags, '--', host, `sh -ec ${quoteWord(script)}`], how);
  try {
    const input = readPackage(deb ?? buildPackage(scratch));
    const upload = 'folder=$(mktemp -d); chmod 755 "$folder"; cat > "$folder/minion.deb"; echo "$folder"';
    const folder = quoteWord(remotely(upload, { input, stdio: ['pipe', 'pipe', 'inherit'] }));
    const asRoot = `[ "$(id -u)" = 0 ] || set -- sudo; "$@" sh -ec ${quoteWord(installScript(folder, config))}`;
    const removeOnFailure = `trap ${quoteWord(`[ $? = 0 ] || rm -rf ${folder}`)} EXIT`;
    remotely(`${removeOnFailure}; ${asRoot}`, { stdio: ['inherit', 2, 2] }, ...(process.stdin.isTTY ? ['-t'] : []));
    const fingerprint = readFingerprint(remotely(`cat ${folder}/finger; rm -rf ${folder}`, {}));
    if (!fingerprint) throw new PinchError(`${host} did not tell its key`);
    return fingerprint;
  } finally {
    spawnSync('ssh', [...shared, '-O', 'exit', '--', host]);
    rmSync(scratch, { recursive: true, force: true });
  }
}

function installScript(folder: string, config: string): string {
  return `export DEBIAN_FRONTEND=noninteractive
mkdir -p /etc/pinch/minion.d
printf %s ${quoteWord(config)} > /etc/pinch/minion.d/10-enrol.conf
install() { apt-get install --yes --quiet --option DPkg::Lock::Timeout=120 ${folder}/minion.deb; }
install || { apt-get update --quiet; install; }
systemctl restart pinch-minion
for _ in $(seq 60); do pinch-minion --finger > /dev/null 2>&1 && break; sleep 1; done
pinch-minion --finger > ${folder}/finger
chmod 644 ${folder}/finger`;
}

function buildPackage(folder: string): string {
  return runOrExplain(process.execPath, ['packaging/deb.mjs', '--out', folder], { cwd: join(__dirname, '..') });
}

function readPackage(file: string): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    throw new PinchError(`cannot be read (${messageOf(error)})`, { file });
  }
}

/** Returns the last line of the output, since a login script may print before it. */
function runOrExplain(program: string, args: readonly string[], how: SpawnSyncOptions): string {
  const { status, error, stdout } = spawnSync(program, args, { stdio: ['ignore', 'pipe', 'inherit'], ...how });
  if (status === 0) return String(stdout).trim().split('\n').at(-1) ?? '';
  const what = program === 'ssh' ? 'ssh' : "building the package (name one with 'deb=')";
  throw new PinchError(`${what} failed: ${status === null ? messageOf(error ?? 'it was ended') : `status ${status}`}`);
}

async function waitForKey(master: Daemon, fingerprint: string, timeout: number): Promise<DeviceKey> {
  for (const start = performance.now(); performance.now() - start < timeout * 1000; await sleep(POLL_MS)) {
    const key = (await fetchKeys(master, '*')).find((each) => each.fingerprint === fingerprint);
    if (key) return key;
  }
  throw new PinchError(
    "the minion is installed, but has not reached the master: 'journalctl -u pinch-minion' on the device says why " +
      "(is 'address' right?); once it does, it waits in 'pinch-key -L'",
  );
}
