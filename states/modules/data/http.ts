import { defineFunction, defineState, type Module, type StateDeclaration } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { loadJson } from '../../formats/json.ts';
import { loadYaml } from '../../formats/yaml.ts';
import {
  type ArgsOf,
  anything,
  defaulted,
  flag,
  listOf,
  mapping,
  oneOf,
  optional,
  required,
  seconds,
  text,
} from '../../params.ts';
import { type HttpRequest, type HttpResponse, httpRequest, redactUrl } from '../../system/http.ts';
import { sleep } from '../../system/sleep.ts';
import { regexSearch } from '../../text/regex.ts';
import { str } from '../../values/print.ts';
import { type Dict, dict, isDict } from '../../values/value.ts';

const params = {
  url: required(text, 'The address.'),
  method: defaulted(text, 'GET', 'The HTTP method.'),
  params: optional(mapping, 'Values to add to the query string.'),
  data: optional(anything, 'The body: text, or a mapping to send as a form.'),
  header_dict: optional(mapping, 'Headers by name.'),
  header_list: optional(listOf(text), 'Headers as `Name: value`.'),
  username: optional(text, 'For basic authentication.'),
  password: optional(text, 'For basic authentication.'),
  decode: defaulted(flag, false, 'Adds the parsed body as `dict`.'),
  decode_type: defaulted(
    oneOf('auto', 'json', 'yaml', 'plain'),
    'auto',
    'The format; `auto` follows the content type.',
  ),
  decode_body: defaulted(flag, true, 'Gives the body as text, not as bytes.'),
  status: defaulted(flag, false, 'Adds `status`.'),
  headers: defaulted(flag, false, 'Adds `headers`.'),
  text: defaulted(flag, false, 'Adds the body as `text` too.'),
  raise_error: defaulted(flag, true, 'Reports a status of 300 or more as `error`.'),
  verify_ssl: defaulted(flag, true, "Checks the server's certificate."),
  ca_bundle: optional(text, 'A file of certificates to trust.'),
  timeout: optional(seconds, 'How long the server may stay silent; a minute unless given.'),
  backend: optional(text, 'Has no effect: there is one HTTP client.'),
};

type Args = ArgsOf<typeof params>;

function encodeForm(values: Dict): string {
  const form = new URLSearchParams();
  for (const [name, value] of values)
    for (const item of Array.isArray(value) ? value : [value]) form.append(str(name), str(item));
  return form.toString();
}

function requestOf(args: Args): HttpRequest {
  const { url, data = null } = args;
  const method = args.method.toUpperCase();
  const headers: Record<string, string> = {};
  if (method === 'POST' || isDict(data)) headers['content-type'] = 'application/x-www-form-urlencoded';
  if (args.username !== undefined)
    headers.authorization = `Basic ${Buffer.from(`${args.username}:${args.password ?? ''}`).toString('base64')}`;
  for (const [name, value] of args.header_dict ?? []) headers[str(name).toLowerCase()] = str(value);
  for (const line of args.header_list ?? []) {
    const [name = '', ...value] = line.split(':');
    headers[name.trim().toLowerCase()] = value.join(':').trim();
  }
  const body = data instanceof Uint8Array ? data : isDict(data) ? encodeForm(data) : str(data);
  return {
    url: args.params?.size ? `${url}${url.includes('?') ? '&' : '?'}${encodeForm(args.params)}` : url,
    method,
    headers,
    body: data === null ? undefined : body,
    timeout: args.timeout,
    verifyTls: args.verify_ssl,
    caFile: args.ca_bundle,
  };
}

function resultOf({ status, headers, body: bytes }: HttpResponse, args: Args): Dict {
  const body = args.decode_body ? bytes.toString() : bytes;
  if (args.raise_error && status >= 300) return dict({ status, error: `HTTP ${status}` });
  const detected = /xml|json|yaml/.exec(headers['content-type'] ?? 'json')?.[0] ?? 'plain';
  const format = args.decode && (args.decode_type === 'auto' ? detected : args.decode_type);
  if (format === 'xml') throw new PinchError(`${redactUrl(args.url)} answered with XML, which cannot be decoded`);
  const load = format === 'json' ? loadJson : format === 'yaml' ? loadYaml : undefined;
  const capitalize = (name: string): string => name.replace(/\b[a-z]/g, (letter) => letter.toUpperCase());
  return dict({
    body,
    status: args.status ? status : undefined,
    headers: args.headers
      ? new Map(Object.entries(headers).map(([name, value]) => [capitalize(name), value]))
      : undefined,
    dict: load?.(bytes.toString(), redactUrl(args.url)),
    text: args.text || format === 'plain' ? body : undefined,
  });
}

function query(args: Args): Dict {
  let response: HttpResponse;
  try {
    response = httpRequest(requestOf(args));
  } catch (error) {
    if (!(error instanceof PinchError)) throw error;
    return dict({ status: args.status ? 0 : undefined, error: error.message });
  }
  return resultOf(response, args);
}

const { url, status: _, text: __, ...requestParams } = params;
const stateParams = {
  name: url,
  match: optional(text, 'What the body must contain.'),
  match_type: defaulted(oneOf('string', 'pcre'), 'string', 'With `pcre`, `match` is a regular expression.'),
  status: optional(listOf(text), 'The status that it must have, or several to choose from.'),
  status_type: defaulted(oneOf('string', 'pcre', 'list'), 'string', 'With `pcre`, `status` is a regular expression.'),
  wait_for: optional(seconds, 'How long to keep trying.'),
  request_interval: defaulted(seconds, 1, 'The pause between tries.'),
  ...requestParams,
};

/** Why the answer is not the wanted one, if it is not. */
function faultOf(args: ArgsOf<typeof stateParams>): string | undefined {
  const { match, status } = args;
  const answer = query({ ...args, url: args.name, status: true, text: true });
  const [code, body] = [str(answer.get('status') ?? 0), str(answer.get('text') ?? '')];
  if (code === '0') return str(answer.get('error') ?? '');
  const isWanted = (each: string): boolean => (args.status_type === 'pcre' ? !!regexSearch(each, code) : each === code);
  if (status && !status.some(isWanted)) return `The status is ${code}, not ${status.join(' or ')}`;
  if (match === undefined || (args.match_type === 'pcre' ? regexSearch(match, body) : body.includes(match))) return;
  return `The answer, with the status ${code}, does not contain '${match}'`;
}

function queryState(name: string, doc: string, patience: number): StateDeclaration {
  return defineState({
    name,
    doc,
    params: stateParams,
    check(args) {
      if (args.match === undefined && !args.status) throw new PinchError("give 'match' or 'status'");
      return {
        comment: `${redactUrl(args.name)} would be asked`,
        changes: dict(),
        apply() {
          const deadline = process.uptime() + (args.wait_for ?? patience);
          for (; ; sleep(args.request_interval)) {
            const fault = faultOf(args);
            if (fault === undefined) return { comment: 'The answer is as expected' };
            if (process.uptime() >= deadline) return { result: false, comment: fault };
          }
        },
      };
    },
  });
}

export const httpModule: Module = {
  states: [
    queryState('http.query', 'Makes an HTTP request, and fails unless the answer is as expected.', 0),
    queryState('http.wait_for_successful_query', 'Like `http.query`, and by default keeps trying for 300 s.', 300),
  ],
  functions: [
    defineFunction({
      name: 'http.query',
      doc: 'Makes an HTTP request. The result has `body`, and `error` if it failed.',
      params,
      run: query,
    }),
  ],
};
