// Wi-Fi profiles as NetworkManager's key files. The key is in that file only: in no message and no command line.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { defineState, type Module } from '../../../declare.ts';
import { PinchError } from '../../../errors.ts';
import { type ArgsOf, anything, defaulted, flag, integer, oneOf, optional, required } from '../../../params.ts';
import { run, runOrFail, which } from '../../../system/command.ts';
import { remove } from '../../../system/entries.ts';
import { readLines } from '../../../system/lines.ts';
import { inspect, resolveFolders } from '../../../system/paths.ts';
import { writeText } from '../../../system/text-file.ts';
import { traverse } from '../../../values/traverse.ts';
import { type Dict, dict, type Value } from '../../../values/value.ts';
import { IniDocument } from '../ini/document.ts';
import { matching, oneLine, word } from '../kinds.ts';
import { planAction, planSteps } from '../plan.ts';

const PROFILES = '/etc/NetworkManager/system-connections';
const SECURITY = 'wifi-security';
const LONGEST_SSID_BYTES = 32;

const name = required(
  matching("a profile's name, without a slash", /^[^./\s][^/\r\n\0]*$/),
  'The name of the profile.',
);

const params = {
  name,
  ssid: optional(oneLine, "The network's name. That of the profile unless given."),
  psk: optional(anything, 'The passphrase, or 64 hexadecimal digits.'),
  psk_pillar: optional(oneLine, 'The pillar key that holds it, such as `wifi:psk`.'),
  security: defaulted(oneOf('wpa-psk', 'sae', 'none'), 'wpa-psk', 'WPA2, WPA3, or an open network.'),
  hidden: defaulted(flag, false, 'The network does not announce its name.'),
  autoconnect: defaulted(flag, true, 'Joins the network when it is in reach.'),
  priority: defaulted(integer, 0, 'Of the networks in reach, the highest is joined.'),
  interface: optional(word, 'The only interface to use it on.'),
  powersave: optional(flag, "Switches the radio's power saving on or off."),
};

type Args = ArgsOf<typeof params>;

/** A section, a key and its value, which is undefined where NetworkManager leaves out a default. */
type Setting = readonly [section: string, key: string, value: string | undefined];

function pathOf(profile: string): string {
  return `${PROFILES}/${profile}.nmconnection`;
}

function escapeValue(value: string): string {
  return value.replaceAll('\\', '\\\\').replace(/^ | $/g, '\\s');
}

/** Anything but plain text is written as a list of bytes, which cannot be misread. */
function encodeSsid(ssid: string): string {
  const bytes = [...Buffer.from(ssid)];
  if (bytes.length === 0 || bytes.length > LONGEST_SSID_BYTES) throw new PinchError('an SSID has 1 to 32 bytes');
  return /^[\w.-]([\w .-]*[\w.-])?$/.test(ssid) ? ssid : `${bytes.join(';')};`;
}

function checkKey(key: Value | undefined, security: Args['security']): string | undefined {
  if (security === 'none') {
    if (key === undefined) return undefined;
    throw new PinchError("an open network has no 'psk'");
  }
  if (key === undefined || key === null) throw new PinchError("give 'psk' or 'psk_pillar', or say 'security: none'");
  // YAML reads 01234567 as a number, and the key would silently lose its zero.
  if (typeof key !== 'string') throw new PinchError('the Wi-Fi key must be text: put it in quotes');
  if (/\p{Cc}/u.test(key)) throw new PinchError('the Wi-Fi key holds a line break or another control character');
  const length = Buffer.byteLength(key);
  if (security === 'sae' ? length > 0 : (length >= 8 && length <= 63) || /^[\da-f]{64}$/i.test(key)) return key;
  throw new PinchError('the Wi-Fi key must be 8 to 63 characters, or 64 hexadecimal digits');
}

function settingsOf(args: Args, key: string | undefined): Setting[] {
  const { name, ssid = name, security, hidden, autoconnect, priority, powersave } = args;
  return [
    ['connection', 'id', escapeValue(name)],
    ['connection', 'type', 'wifi'],
    ['connection', 'interface-name', args.interface],
    ['connection', 'autoconnect', autoconnect ? undefined : 'false'],
    ['connection', 'autoconnect-priority', priority === 0 ? undefined : String(priority)],
    ['wifi', 'ssid', encodeSsid(ssid)],
    ['wifi', 'hidden', hidden ? 'true' : undefined],
    ['wifi', 'powersave', powersave === undefined ? undefined : powersave ? '3' : '2'],
    [SECURITY, 'key-mgmt', key && security],
    [SECURITY, 'psk', key && escapeValue(key)],
  ];
}

function newProfile(profile: string): string[] {
  const uuid = createHash('sha256')
    .update(profile)
    .digest('hex')
    .replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5');
  return [
    '[connection]',
    `uuid=${uuid}`,
    '[wifi]',
    'mode=infrastructure',
    '[ipv4]',
    'method=auto',
    '[ipv6]',
    'method=auto',
  ];
}

/** Where NetworkManager is not running, it reads the files when it starts. */
function reloadProfiles(): void {
  const options = { timeout: 60 };
  if (
    !which('nmcli') ||
    run(['nmcli', '--terse', '--fields', 'RUNNING', 'general'], options).stdout.trim() !== 'running'
  )
    return;
  runOrFail(['nmcli', 'connection', 'reload'], options);
}

export const wifi: Module = {
  states: [
    defineState({
      name: 'wifi.present',
      doc: 'Keeps a Wi-Fi profile for NetworkManager. A connection that is up stays up.',
      params,
      check(args, context) {
        const given = args.psk_pillar === undefined ? args.psk : traverse(context.pillar, args.psk_pillar);
        if (args.psk_pillar !== undefined && given === undefined)
          throw new PinchError(`there is no pillar '${args.psk_pillar}'`);
        const key = checkKey(given, args.security);
        const path = pathOf(args.name);
        const found = inspect(path, true);
        const profile = new IniDocument(found ? readLines(path) : newProfile(args.name), '=');
        const changes: Dict = new Map();
        for (const [section, option, value] of settingsOf(args, key)) {
          const old = profile.options(section).get(option);
          if (old === value) continue;
          if (value === undefined) profile.remove(section, option);
          else profile.set(section, option, value);
          changes.set(option, option === 'psk' ? 'changed' : dict({ old: old ?? null, new: value ?? null }));
        }
        if (key === undefined) profile.removeSection(SECURITY);
        // NetworkManager ignores a profile that anyone but root can read.
        if (found && ((found.mode & 0o077) !== 0 || found.uid !== 0)) changes.set('mode', '0600');
        const write = (): void => {
          if (!existsSync(dirname(PROFILES))) throw new PinchError('NetworkManager is not installed');
          writeText(context, path, `${profile.lines('=').join('\n')}\n`, {
            mode: 0o600,
            uid: 0,
            gid: 0,
            makedirs: true,
          });
          reloadProfiles();
        };
        return planAction(`The Wi-Fi profile ${args.name}`, 'up to date', changes, changes.size > 0 && write);
      },
    }),
    defineState({
      name: 'wifi.absent',
      doc: 'Removes a Wi-Fi profile, which ends a connection that uses it.',
      params: { name },
      check({ name }, context) {
        const path = resolveFolders(pathOf(name));
        const run = (): void => {
          remove(context, path);
          reloadProfiles();
        };
        return planSteps(`The Wi-Fi profile ${name}`, 'absent', [
          inspect(path) && { key: 'removed', value: path, run },
        ]);
      },
    }),
  ],
};
