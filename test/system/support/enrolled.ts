import { startFleet } from '../../support/fleet.ts';
import type { Container } from './container.ts';
import { host } from './host.ts';
import { inOrder } from './states.ts';

export const ID = 'kiosk-1';

export async function buildDeb(folder: string, version: string): Promise<string> {
  return host([process.execPath, 'packaging/deb.mjs', '--version', version, '--out', folder]);
}

/** A master on the host, and the container as its device, with the minion from the .deb. */
export async function enrolled(box: Container, files: Record<string, string> = {}) {
  const fleet = await startFleet({ files, config: `auto_accept: true\ninterface: ${box.hostAddress}` });
  await box.copy(await buildDeb(fleet.root, '1.0'), '/tmp/minion.deb');
  await box.write(
    '/etc/pinch/minion.d/master.conf',
    `id: ${ID}\nmaster: ${box.hostAddress}\nmaster_port: ${fleet.port}\nmaster_finger: '${fleet.finger}'\n`,
  );
  await box.sh('rm -r /opt/pinch; apt-get install -y /tmp/minion.deb');
  await fleet.untilUp(ID);
  const apply = async (...words: string[]) => inOrder((await fleet.pinchJson(ID, 'state.apply', ...words))[ID]);
  return { ...fleet, apply };
}
