import { userInfo } from 'node:os';
import { run } from './processes.mjs';
import { freePort } from './proxy.mjs';

/** Starts it on loopback with TLS, and resolves with the settings that lead master and devices to it. */
export async function startMosquitto(scratch, program) {
  const [port, certificate, key] = [await freePort(), scratch.path('broker.pem'), scratch.path('broker.key')];
  const request = 'req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=bench'.split(' ');
  await run(['openssl', ...request, '-addext', 'subjectAltName=IP:127.0.0.1', '-keyout', key, '-out', certificate]);
  const config = `user ${userInfo().username}
listener ${port} 127.0.0.1
certfile ${certificate}
keyfile ${key}
allow_anonymous true
`;
  scratch.launch('mosquitto', [program, '-c', scratch.write('mosquitto.conf', config)]);
  return { broker_url: `mqtts://127.0.0.1:${port}`, broker_ca_file: certificate };
}
