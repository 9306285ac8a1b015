// What each address answers. All that concerns the fleet goes through the request API, as the login that asks.
import { readFile } from 'node:fs/promises';
import type { IncomingMessage, RequestListener } from 'node:http';
import { join } from 'node:path';
import * as v from 'valibot';
import type { ApiReply, ApiRequest } from '../../protocol/api.ts';
import { BadMessage } from '../../protocol/errors.ts';
import { messageOf, PinchError } from '../../states/errors.ts';
import { type Json, toPlain, unpack } from '../../states/values/pack.ts';
import type { Caller } from '../access/caller.ts';
import { mayCall, NotPermitted } from '../access/permissions.ts';
import { handleRequest } from '../api/api.ts';
import { masterFunctions } from '../api/functions/index.ts';
import { ownNames } from '../identity.ts';
import type { Master } from '../master.ts';
import { healthCheck } from './health.ts';
import { type Answer, credentials, json, Refusal, readJson, refuseForeignHost, respond } from './http.ts';
import { Sessions } from './sessions.ts';
import { FUNCTIONS, type Session } from './shapes.ts';

type Route = (request: IncomingMessage, query: URLSearchParams) => Answer | Promise<Answer>;

const SignIn = v.object({ name: v.string(), password: v.string() });
const Call = v.object({ fun: v.picklist(FUNCTIONS), kwarg: v.optional(v.unknown()) });

export function createRoutes(master: Master, pagesFolder: string): RequestListener {
  const { public_names, dashboard_interface } = master.config.settings;
  const names = ownNames([...public_names, dashboard_interface]);
  const page =
    (name: string, type: string): Route =>
    async () => ({ type, body: await readFile(join(pagesFolder, name)) });
  const routes = new Map<string, Route>([
    ['GET /', page('index.html', 'text/html')],
    ['GET /main.js', page('main.js', 'text/javascript')],
    ['GET /style.css', page('style.css', 'text/css')],
    ['GET /icon.svg', page('icon.svg', 'image/svg+xml')],
    ['GET /health', healthCheck(master)],
    ['GET /metrics', (request, query) => metrics(master, request, query)],
    ...sessionRoutes(master),
  ]);

  return async (request, response) => {
    try {
      refuseForeignHost(request, names);
      const [path, query] = (request.url ?? '').split('?');
      const route = routes.get(`${request.method === 'HEAD' ? 'GET' : request.method} ${path}`);
      if (!route) throw new Refusal(404, 'there is nothing here');
      respond(response, await route(request, new URLSearchParams(query)));
    } catch (error) {
      const { status, message, headers } = refusalFor(master, error);
      respond(response, { status, headers, body: `${message}\n` });
    }
  };
}

function sessionRoutes(master: Master): [string, Route][] {
  const sessions = new Sessions(master.logins);
  const callerOf = (request: IncomingMessage): Caller => {
    const caller = sessions.resume(credentials(request, 'bearer'));
    if (!caller) throw new Refusal(401, 'the session has ended');
    return caller;
  };

  const signIn: Route = async (request) => {
    const { name, password } = await readJson(request, SignIn);
    const caller = master.logins.authenticate(name, password, request.socket.remoteAddress);
    if (!caller) throw new Refusal(401, 'the name or the password is wrong');
    return json(sessions.begin(caller));
  };
  const describe: Route = (request) => {
    const caller = callerOf(request);
    const may = FUNCTIONS.filter((name) => {
      const declaration = masterFunctions.get(name);
      return declaration && mayCall(caller, declaration);
    });
    return json({ name: caller.name, role: caller.role, may, revision: master.store.revision() } satisfies Session);
  };
  const signOut: Route = (request) => {
    sessions.end(credentials(request, 'bearer'));
    return json(null);
  };
  const call: Route = async (request) => json(await ask(master, callerOf(request), await readJson(request, Call)));

  return [
    ['POST /api/session', signIn],
    ['GET /api/session', describe],
    ['DELETE /api/session', signOut],
    ['POST /api/call', call],
  ];
}

async function metrics(master: Master, request: IncomingMessage, query: URLSearchParams): Promise<Answer> {
  const [name, ...password] = Buffer.from(credentials(request, 'basic'), 'base64').toString().split(':');
  const caller = name && master.logins.authenticate(name, password.join(':'), request.socket.remoteAddress);
  if (!caller) throw new Refusal(401, 'the metrics need a login', { 'www-authenticate': 'Basic realm="Pinch"' });
  const text = await ask(master, caller, {
    fun: 'master.metrics',
    kwarg: { devices: query.get('devices') === 'true' },
  });
  return { type: 'text/plain; version=0.0.4', body: `${text}\n` };
}

async function ask(master: Master, caller: Caller, request: ApiRequest): Promise<Json> {
  let data: Json = null;
  const send = (reply: ApiReply): void => {
    if (reply.type === 'done') data = toPlain(unpack(reply.data));
  };
  await handleRequest(request, { master, caller, send, signal: new AbortController().signal });
  return data;
}

function refusalFor({ log }: Master, error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  if (error instanceof NotPermitted) return new Refusal(403, error.message);
  if (error instanceof PinchError || error instanceof BadMessage) return new Refusal(400, error.message);
  log.error({ err: error }, messageOf(error));
  return new Refusal(500, "something went wrong: see the master's log");
}
