import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { sha256 } from '../../states/files/hash.ts';
import { httpRequest } from '../../states/system/http.ts';
import { scratchDevice } from '../support/file-states.ts';

async function serve(folder: string, scheme = 'http') {
  const server = spawn(process.execPath, [join(__dirname, '../support/file-host.cjs'), folder, scheme]);
  onTestFinished(() => void server.kill());
  const [port] = await once(server.stdout, 'data');
  return `${scheme}://127.0.0.1:${Number(port)}`;
}

async function deviceWithServer() {
  const device = scratchDevice();
  device.sh('mkdir www; echo one > www/f; touch www/requests');
  const requests = () => device.sh('cat www/requests; : > www/requests');
  return { ...device, requests, url: await serve(join(device.work, 'www')) };
}

describe('requests', () => {
  test('send a body, and take any status as an answer', async () => {
    const { url } = await deviceWithServer();
    const body = Buffer.from([0, 10, 255]);
    expect(httpRequest({ url: `${url}/echo`, method: 'POST', body }).body).toEqual(body);
    expect(httpRequest({ url: `${url}/none` }).status).toBe(404);
  });

  test('fail with the cause', async () => {
    const { url } = await deviceWithServer();
    expect(() => httpRequest({ url: `${url}/silent`, timeout: 0.2 })).toThrow('silent for 0.2 seconds');
    expect(() => httpRequest({ url: `${url}/loop` })).toThrow('more than 10 redirects');
    expect(() => httpRequest({ url: `${url}/cut` })).toThrow('cut before the end');
    expect(() => httpRequest({ url: `${url}/f`, maxBytes: 2 })).toThrow('larger than 2 bytes');
  });

  test('keep credentials from another server', async () => {
    const { url, work } = await deviceWithServer();
    const other = await serve(join(work, 'www'));
    const seenAt = (server) =>
      JSON.parse(httpRequest({ url: `${url}/redirect?to=${server}/headers`, headers: { token: 'x' } }).body).token;
    expect([seenAt(url), seenAt(other)]).toEqual(['x', undefined]);
  });

  test('check certificates, and never fall back to plain HTTP', async () => {
    const { sh, work, url: plain } = await deviceWithServer();
    sh(`cd www; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem \\
      -subj /CN=test -addext subjectAltName=IP:127.0.0.1 2>/dev/null`);
    const url = await serve(join(work, 'www'), 'https');
    const caFile = join(work, 'www/cert.pem');
    expect(() => httpRequest({ url: `${url}/f` })).toThrow(/self.signed/);
    expect(httpRequest({ url: `${url}/f`, verifyTls: false }).status).toBe(200);
    expect(() => httpRequest({ url: `${url}/redirect?to=${plain}/f`, caFile })).toThrow('away from HTTPS');
  });
});

describe('HTTP sources', () => {
  test('a file that has its hash is not fetched again', async () => {
    const { state, url, read, requests, sh } = await deviceWithServer();
    const args = { source: `${url}/f`, source_hash: sha256('one\n'), keep_source: false };
    state('file.managed', 'f', args);
    expect([read('f'), requests(), sh('ls -A ../cache/downloads')]).toEqual(['one\n', 'GET /f', '']);
    expect([state('file.managed', 'f', args).changes, requests()]).toEqual([{}, '']);
  });

  test('a wrong or missing hash writes nothing, and the message holds no login', async () => {
    const { state, url, sh } = await deviceWithServer();
    const source = `${url.replace('//', '//me:hunter2@')}/f?token=hunter2`;
    for (const args of [{ source }, { source, source_hash: sha256('two') }]) {
      const { result, comment } = state('file.managed', 'f', args);
      expect([result, comment]).toEqual([false, expect.stringContaining(`${url}/f `)]);
      expect(comment).not.toContain('hunter2');
    }
    expect(sh('ls -A; ls -A ../cache/downloads')).toBe('www');
  });

  test('a list passes over what is not there, and a file of hashes may be remote', async () => {
    const { state, url, read, sh } = await deviceWithServer();
    sh('cd www; sha512sum --tag requests f > SUMS');
    state('file.managed', 'copy', { source: [`${url}/none`, `${url}/f`], source_hash: `${url}/SUMS` });
    expect(read('copy')).toBe('one\n');
  });

  test('use_etag follows the server', async () => {
    const { state, url, read, sh } = await deviceWithServer();
    const apply = () => state('file.managed', 'f', { source: `${url}/f`, use_etag: true });
    apply();
    expect(apply()).toMatchObject({ result: true, comment: expect.stringContaining('as it should be') });
    sh('echo two > www/f');
    apply();
    expect(read('f')).toBe('two\n');
  });

  test('an archive that is in place is not fetched again, though its download was dropped', async () => {
    const { state, url, sh, requests } = await deviceWithServer();
    const hash = sh('mkdir app; touch app/f; tar czf www/a.tgz app; sha256sum < www/a.tgz | cut -c-64');
    const args = { source: `${url}/a.tgz`, source_hash: hash, keep_source: false };
    expect(state('archive.extracted', 'out', args).changes.extracted_files).toEqual(['app', 'app/f']);
    expect([state('archive.extracted', 'out', args).changes, requests()]).toEqual([{}, 'GET /a.tgz']);
  });

  test('file.cached and file.not_cached', async () => {
    const { call, url } = await deviceWithServer();
    const changes = (fun, ...more) =>
      Object.values(call('state.single', fun, `name=${url}/f`, ...more).byId)[0].changes;
    expect(changes('file.cached', 'skip_verify=True')).toEqual({ hash: { old: null, new: sha256('one\n') } });
    expect(changes('file.cached', 'skip_verify=True')).toEqual({});
    expect([changes('file.not_cached'), changes('file.not_cached')]).toEqual([{ deleted: true }, {}]);
  });
});
