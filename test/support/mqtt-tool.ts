// A stock MQTT client with a login, as Node-RED would be. It verifies the master's certificate.
import { readFileSync } from 'node:fs';
import { connectAsync } from 'mqtt';
import { expect, onTestFinished } from 'vitest';
import { PATIENTLY } from './fleet.ts';

/** Subscribes to everything. `topics` holds the latest message of each topic that has not been cleared. */
export async function watchBroker(url: string, options = {}) {
  const client = await connectAsync(url, { reconnectPeriod: 0, ...options }, false);
  onTestFinished(() => client.endAsync(true));
  const messages = [];
  const topics = new Map();
  client.on('message', (topic, payload) => {
    const text = payload.toString();
    if (text) topics.set(topic, JSON.parse(text));
    else topics.delete(topic);
    messages.push({ topic, text, body: topics.get(topic) });
  });
  const [granted] = await client.subscribeAsync('#', { qos: 2 });
  expect(granted.qos).toBe(2);
  const on = (start: string) => messages.filter(({ topic }) => topic.startsWith(start)).map(({ body }) => body);
  /** Waits for an event, and gives all of its kind. */
  async function events(kind: string, count = 1) {
    await expect.poll(() => on(`pinch/event/${kind}`).length, PATIENTLY).toBeGreaterThanOrEqual(count);
    return on(`pinch/event/${kind}`);
  }
  return { client, messages, topics, on, events };
}

let transactions = 0;

export async function connectTool(login) {
  const { host, port, username, password, cafile } = login;
  const tool = await watchBroker(`mqtts://${host}:${port}`, { username, password, ca: readFileSync(cafile) });
  const responses = () => tool.on(`pinch/api/response/${username}`);

  /** Publishes as it is, and gives the answer. */
  async function send(fun: string, payload: string, options = {}) {
    const answers = () => responses().filter(({ type }) => type === 'answer');
    const before = answers().length;
    await tool.client.publishAsync(`pinch/api/request/${fun}`, payload, options);
    await expect.poll(() => answers().length, PATIENTLY).toBeGreaterThan(before);
    return answers()[before];
  }

  /** Gives the answer, with the results by device if it started a job. */
  async function request(fun: string, fields = {}) {
    const answer = await send(fun, JSON.stringify({ transaction: `t${++transactions}`, ...fields }));
    if (!answer.data?.minions || answer.repeated) return answer;
    const own = (type: string) =>
      responses().filter((each) => each.transaction === answer.transaction && each.type === type);
    await expect.poll(() => own('done').length, PATIENTLY).toBe(1);
    return { ...answer, results: Object.fromEntries(own('result').map(({ data }) => [data.id, data])) };
  }

  return { ...tool, login, responses, send, request };
}

export async function addTool(fleet, name: string, ...rights: string[]) {
  return connectTool(await fleet.runJson('user.add', name, ...rights));
}
