import { X509Certificate } from 'node:crypto';
import { createServer } from 'node:tls';
import { expect, test } from 'vitest';
import { makeAuthority, makeServerCertificate } from '../../broker/certificates.ts';
import { KeyPair } from '../../protocol/keys.ts';
import { vouchForCertificate } from '../../protocol/trust.ts';
import { PATIENTLY, startFleet } from '../support/fleet.ts';
import { someCertificate } from '../support/fleet-broker.ts';
import { masterKeysOf } from '../support/hand-device.ts';
import { serve } from '../support/network.ts';

test('a device sends not a byte to a server that is not its master or its broker', async () => {
  const fleet = await startFleet({ outside: null });
  const { server, authority, chain } = masterKeysOf(fleet);
  const copiedProof = /URI:(pinch:[\w-]+)/.exec(new X509Certificate(server.cert).subjectAltName)[1];
  const other = new KeyPair();
  const own = { key: other.public.text };
  const vouched = async (keys) =>
    makeServerCertificate(await makeAuthority(), ['127.0.0.1'], (key) => vouchForCertificate(other, keys, key));
  let received = 0;
  const listen = ({ key, cert }) =>
    serve(
      createServer({ key, cert }, (socket) =>
        socket
          .on('error', () => {})
          .on('data', ({ length }) => {
            received += length;
          }),
      ),
    );
  const misnamed = await someCertificate(['elsewhere.test']);
  const impostors = [
    ['master', 'mqtts', await someCertificate(), "not a Pinch master's"],
    ['master', 'wss', await vouched([own]), 'does not have the fingerprint'],
    ['master', 'mqtts', await vouched([...chain, own]), 'not endorsed'],
    ['master', 'mqtts', await makeServerCertificate(authority, ['127.0.0.1'], () => copiedProof), 'does not vouch'],
    ['broker_url', 'mqtts', await someCertificate(), 'not trusted'],
    ['broker_url', 'wss', misnamed, 'ALTNAME'],
  ] as const;
  const addresses = { master: [], broker_url: [] };
  const complaints: RegExp[] = [];
  for (const [setting, scheme, certificate, complaint] of impostors) {
    const port = await listen(certificate);
    addresses[setting].push(`${scheme}://127.0.0.1:${port}`);
    complaints.push(new RegExp(`:${port}: .*${complaint}`));
  }
  fleet.write('ca.pem', misnamed.ca);
  const login = { broker_username: 'pi', broker_password: 'secret', broker_ca_file: '@ROOT@/ca.pem' };
  const minion = fleet.minion('pi-1', JSON.stringify({ ...addresses, ...login, enrol_token: 'some.token' }));
  minion.launch();
  for (const complaint of complaints) await expect.poll(() => minion.log, PATIENTLY).toMatch(complaint);
  expect(received).toBe(0);
});
