import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { unpackDict } from '../../states/values/pack.ts';
import { stateTree } from '../support/state-tree.ts';

function deviceWith(grains, tree = {}) {
  const device = stateTree(tree, { grains });
  const stored = [];
  device.context.host.storeGrain = (key) => stored.push(key);
  return { ...device, stored };
}

test('looking up one grain reads no other', () => {
  const { call, context } = deviceWith({});
  const read = new Set();
  class Watched extends Map {
    get(key) {
      read.add(key);
      return super.get(key);
    }
    [Symbol.iterator]() {
      read.add('everything');
      return super[Symbol.iterator]();
    }
  }
  context.grains = new Watched(unpackDict({ site: { name: 'barn' }, other: 1 }));
  expect(call('grains.get', 'site:name').value).toBe('barn');
  expect(call('config.get', 'site:name', 'merge=recurse').value).toBe('barn');
  expect(call('grains.filter_by', '{b*: 1}', 'site:name').value).toBe(1);
  expect(call('match.compound', 'G@site:name:barn').value).toBe(true);
  expect([...read]).toEqual(['site']);
});

test('a dry run and a refused change leave grains alone', () => {
  const sls = 'wifi:country:\n  grains.present: [value: NL]\nroles:\n  grains.list_present: [value: [a, b]]\n';
  const { call, stored } = deviceWith({ wifi: { ssid: 'farm' }, roles: ['a'] }, { 'a.sls': sls });
  expect(Object.values(call('state.apply', 'a', 'test=True').byId).map((state) => state.result)).toEqual([null, null]);
  expect(call('grains.set', 'wifi', 'off').value.result).toBe(false);
  expect(call('grains.set', 'wifi:ssid:band', '5').value.result).toBe(false);
  expect([call('grains.items').value, stored]).toEqual([{ wifi: { ssid: 'farm' }, roles: ['a'] }, []]);
  call('state.apply', 'a');
  expect(call('grains.items').value).toEqual({ wifi: { ssid: 'farm', country: 'NL' }, roles: ['a', 'b'] });
});

test('get_or_set_hash draws once', () => {
  const { call, stored } = deviceWith({ app: { port: 1 } });
  const { value } = call('grains.get_or_set_hash', 'app:token', '12', 'ab');
  expect(value).toMatch(/^[ab]{12}$/);
  expect(call('grains.get_or_set_hash', 'app:token').value).toBe(value);
  expect([call('grains.get', 'app').value, stored]).toEqual([{ port: 1, token: value }, ['app']]);
});

test('a file that renders itself is an error', () => {
  const { call } = deviceWith({}, { 'a.yaml': "{{ salt['slsutil.renderer']('salt://a.yaml') }}" });
  expect(call('slsutil.renderer', 'salt://a.yaml')).toMatchObject({
    retcode: 1,
    value: expect.stringMatching(/nests more than/),
  });
});

test('mine.get takes several functions and can leave out this device', () => {
  const { call, context } = deviceWith({});
  context.host.mine = (_target, _type, name) => unpackDict(name === 'ip' ? { 'pi-1': 1, gate: 2 } : {});
  expect(call('mine.get', '*', 'ip', 'exclude_minion=True').value).toEqual({ gate: 2 });
  expect(call('mine.get', '*', 'ip,unknown').value).toEqual({ ip: { 'pi-1': 1, gate: 2 } });
});

// In its own process, since a request blocks this one.
const ECHO_SERVER = `
  const server = require('node:http').createServer(async (request, response) => {
    let body = '';
    for await (const chunk of request) body += chunk;
    if (request.url === '/gone') return response.writeHead(404).end();
    if (request.url === '/roles') return response.setHeader('content-type', 'text/yaml').end('roles: [kiosk, on]');
    const { url, method, headers } = request;
    response.setHeader('content-type', 'application/json').end(JSON.stringify([method, url, headers.authorization, body]));
  });
  server.listen(0, '127.0.0.1', () => console.log(server.address().port));`;

test('http.query sends forms, decodes answers and reports failures', async () => {
  const server = spawn(process.execPath, ['-e', ECHO_SERVER]);
  onTestFinished(() => void server.kill());
  const base = `http://127.0.0.1:${Number(String(await once(server.stdout, 'data')))}`;
  const { call } = deviceWith({});
  expect(call('http.query', `${base}/roles`, 'decode=True', 'status=True').value).toMatchObject({
    status: 200,
    dict: { roles: ['kiosk', true] },
  });
  const sent = call(
    'http.query',
    `${base}/echo`,
    'POST',
    'params={id: a&b}',
    'data={n: [1, 2]}',
    'username=pi',
    'password=x',
    'decode=True',
  );
  expect(sent.value.dict).toEqual(['POST', '/echo?id=a%26b', 'Basic cGk6eA==', 'n=1&n=2']);
  expect(call('http.query', `${base}/gone`).value).toEqual({ status: 404, error: 'HTTP 404' });
});
