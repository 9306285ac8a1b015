// Mosquitto as the manual sets it up for a fleet: TLS, two logins, and the very ACL that it prints.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { connectAsync } from 'mqtt';
import { onTestFinished } from 'vitest';
import { makeAuthority, makeServerCertificate } from '../../broker/certificates.ts';
import { startMosquitto } from './mosquitto.ts';
import { scratchFolder } from './scratch-device.ts';

const fromManual = (file: string) =>
  new RegExp(`\`\`\`\n# /etc/mosquitto/${file}\n(.*?)\`\`\``, 's').exec(readFileSync('docs/brokers.md', 'utf8'))[1];

/** A certificate for 127.0.0.1 that is no Pinch master's, and its authority. */
export async function someCertificate(names = ['127.0.0.1']) {
  const authority = await makeAuthority();
  return { ca: authority.cert, ...(await makeServerCertificate(authority, names, () => 'urn:test')) };
}

/** `config` is added to Mosquitto's; in it, `@ROOT@` is a folder of its own. */
export async function startFleetBroker(config = '') {
  const { ca, cert, key } = await someCertificate();
  const { root } = scratchFolder({
    'ca.pem': ca,
    'broker.pem': cert,
    'broker.key': key,
    'pinch.acl': fromManual('pinch.acl'),
    'pinch.passwords': 'pinch-master:of-pinch-master\npinch-device:of-pinch-device\n',
  });
  execFileSync('mosquitto_passwd', ['-U', join(root, 'pinch.passwords')]);
  const settings = fromManual('conf.d/pinch.conf')
    .replace(/^listener.*/m, '')
    .replaceAll('/etc/mosquitto', root);
  const mosquitto = await startMosquitto(settings + config.replaceAll('@ROOT@', root));
  const url = `mqtts://127.0.0.1:${mosquitto.port}`;
  const lines = (user: string) =>
    `broker_url: ${url}\nbroker_username: ${user}\nbroker_password: of-${user}\nbroker_ca_file: ${root}/ca.pem\n`;

  async function logIn(username: string, clientId?: string) {
    const client = await connectAsync(url, { ca, username, password: `of-${username}`, clientId, reconnectPeriod: 0 });
    onTestFinished(() => void client.end(true));
    return client.on('error', () => {});
  }

  return { ...mosquitto, root, logIn, master: lines('pinch-master'), minion: lines('pinch-device') };
}
