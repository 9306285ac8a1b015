import { defaulted, type Kind, oneOf, optional, text } from '../../states/params.ts';

function matching(name: string, pattern: RegExp): Kind<string> {
  return { name, read: (value) => (typeof value === 'string' && pattern.test(value) ? value : undefined) };
}

const url = matching(
  'mqtt://HOST[:PORT] or mqtts://HOST[:PORT]',
  /^mqtts?:\/\/(?:[\w.-]+|\[[\da-f:]+\])(?::\d{1,5})?\/?$/i,
);
const prefix = matching('the start of a topic, such as site/pinch', /^[\w-]+(?:\/[\w-]+)*$/);

export const mirrorSettings = {
  mirror_url: optional(url, 'A broker of your own, to which status and events are copied.'),
  mirror_username: optional(text, 'The login there.'),
  mirror_password: optional(text, 'Its password.'),
  mirror_ca_file: optional(text, "The authority that signed that broker's certificate, if it is not a public one."),
  mirror_prefix: defaulted(prefix, 'pinch', 'How the copied topics start. Each master on a broker needs its own.'),
  mirror_discovery: defaulted(
    oneOf('none', 'fleet', 'devices'),
    'fleet',
    'What Home Assistant is told of: nothing, a summary of the fleet, or each device as well.',
  ),
  mirror_discovery_prefix: defaulted(prefix, 'homeassistant', "Home Assistant's discovery prefix."),
};
