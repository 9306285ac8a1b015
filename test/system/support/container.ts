// A throwaway Debian machine, booted with systemd. Its disk lasts through reboots.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { afterAll, beforeAll } from 'vitest';
import { CACHE, DEBIAN_ROOT } from './debian-root.ts';
import { attempt, type Finished, host, until } from './host.ts';

const ENVIRONMENT = ['PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin', 'HOME=/root', 'LANG=C.UTF-8'];

export class Container {
  private readonly subnet = freeSubnet();
  /** Its host name, and the name of the host's end of the veth. */
  readonly name = `pinch${randomInt(2 ** 32).toString(16)}`;
  /** Where the container reaches the host. */
  readonly hostAddress = `${this.subnet}.1`;
  readonly address = `${this.subnet}.2`;
  private readonly cgroups = ownCgroups().map((parent) => join(parent, this.name));
  private keeper?: ChildProcessWithoutNullStreams;
  private init = 0;
  private console = '';

  /** The built commands are in /opt/pinch. */
  async boot(): Promise<void> {
    const scratch = join(CACHE, 'mount');
    mkdirSync(scratch, { recursive: true });
    const script = [join(import.meta.dirname, 'container.sh'), this.name, DEBIAN_ROOT, scratch, resolve('dist')];
    // Detached, so that Ctrl-C reaches it only as the end of its input, and it cleans up.
    const keeper = spawn('unshare', ['--mount', '--net', 'sh', ...script, ...this.cgroups], { detached: true });
    this.keeper = keeper;
    keeper.stderr.on('data', (text) => {
      this.console += text;
    });
    await Promise.race([once(keeper.stdout, 'data'), once(keeper, 'close')]);
    if (keeper.exitCode !== null) throw new Error(`the container did not start: ${this.console}`);
    await host(
      ['ip', '-batch', '-'],
      `link add ${this.name} type veth peer name eth0 netns ${keeper.pid}
       address add ${this.hostAddress}/24 dev ${this.name}
       link set ${this.name} up\n`,
    );
    await host(
      ['nsenter', `--target=${keeper.pid}`, '--net', 'ip', '-batch', '-'],
      `address add ${this.address}/24 dev eth0\nlink set eth0 up\nlink set lo up\n`,
    );
    await this.nextBoot();
  }

  async destroy(): Promise<void> {
    if (this.keeper?.exitCode !== null) return;
    this.keeper.stdin.end();
    await once(this.keeper, 'exit');
  }

  /** Waits until a boot that follows the last one seen has finished: for a reboot that the container starts itself. */
  async nextBoot(): Promise<void> {
    const last = this.init;
    const booted = async (): Promise<boolean> => {
      this.init = this.findInit();
      if (!this.init || this.init === last) return false;
      return /running|degraded/.test((await this.attempt('systemctl is-system-running')).stdout);
    };
    await until('the container to boot', booted).catch((error) => {
      throw new Error(`${error.message}\n${this.console.slice(-2000)}`);
    });
  }

  async reboot(): Promise<void> {
    await this.attempt('systemctl reboot');
    await this.nextBoot();
  }

  /** Ends every process at once and boots again. Unlike a real power cut, it loses no unsynced write. */
  async cutPower(): Promise<void> {
    process.kill(this.init, 'SIGKILL');
    await this.nextBoot();
  }

  /** Pulls the network cable, or plugs it in. */
  async setLink(state: 'up' | 'down'): Promise<void> {
    await host(['ip', 'link', 'set', this.name, state]);
  }

  /** Runs a shell script as root, whatever its exit status. */
  attempt(script: string, input?: string): Promise<Finished> {
    return attempt(this.inside(['sh', '-c', script]), input);
  }

  /** Runs a shell script as root and returns its stdout. It throws at the first command that fails. */
  sh(script: string, input?: string): Promise<string> {
    return host(this.inside(['sh', '-ec', script]), input);
  }

  read(path: string): Promise<string> {
    return host(this.inside(['cat', path]));
  }

  async write(path: string, content: string, mode = '644'): Promise<void> {
    const script = 'mkdir -p "$1" && cat > "$2" && chmod "$3" "$2"';
    await host(this.inside(['sh', '-c', script, 'sh', dirname(path), path, mode]), content);
  }

  /** Copies a file or folder of the host to exactly this path. */
  async copy(from: string, to: string): Promise<void> {
    await host(this.inside(['mkdir', '-p', dirname(to)]));
    await host(['cp', '-rT', from, `/proc/${this.init}/root${to}`]);
  }

  private inside(argv: readonly string[]): string[] {
    return ['nsenter', `--target=${this.init}`, '--all', 'env', '-i', ...ENVIRONMENT, ...argv];
  }

  private findInit(): number {
    try {
      const pids = readFileSync(`${this.cgroups[0]}/payload/init.scope/cgroup.procs`, 'utf8').trim().split('\n');
      return Number(pids.find((pid) => /^NSpid:.*\s1$/m.test(readFileSync(`/proc/${pid}/status`, 'utf8'))) ?? 0);
    } catch {
      // Between two boots there is none.
      return 0;
    }
  }
}

/** A container that is booted before the tests of a file or `describe`, and removed after them. */
export function useContainer(): Container {
  const container = new Container();
  beforeAll(() => container.boot());
  afterAll(() => container.destroy());
  return container;
}

/** From the range that is set aside for testing networks. */
function freeSubnet(): string {
  const subnet = `198.${randomInt(18, 20)}.${randomInt(256)}`;
  const used = Object.values(networkInterfaces()).flat();
  return used.some((each) => each?.address.startsWith(`${subnet}.`)) ? freeSubnet() : subnet;
}

/** Our place in the hierarchies by which systemd tracks processes. */
function ownCgroups(): string[] {
  const places = readFileSync('/proc/self/cgroup', 'utf8');
  const within = (mount: string, hierarchy: string): string =>
    join('/sys/fs/cgroup', mount, new RegExp(`^\\d+:${hierarchy}:(.*)`, 'm').exec(places)?.[1] ?? '');
  if (existsSync('/sys/fs/cgroup/cgroup.procs')) return [within('', '')];
  return [within('systemd', 'name=systemd'), within('unified', '')].filter((folder) => existsSync(folder));
}
