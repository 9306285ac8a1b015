import { PinchError } from '../../../states/errors.ts';
import { dumpYaml } from '../../../states/formats/yaml-dump.ts';
import { defaulted, integer, listOf, mapping, optional, required, seconds, text } from '../../../states/params.ts';
import { pack } from '../../../states/values/pack.ts';
import { dict } from '../../../states/values/value.ts';
import { grainsText, readGrains } from '../../devices/grains.ts';
import { issueToken, stateOf, tokenIdOf } from '../../enrol/tokens.ts';
import { publicAddress } from '../../identity.ts';
import { defineMasterFunction, type MasterFunction } from '../declare.ts';

const LONGEST_LIFE_S = 3650 * 86_400;
const HEADING = '# Save this as pinch.conf on the boot partition, beside config.txt.';
const BROKER_LOGIN = "Add the devices' login at the outside broker: broker_username and broker_password.";
const NO_NAMES = "This token lets its devices choose no name. For minion.named or name_url, add names='kiosk-*'.";

export const enrolFunctions: readonly MasterFunction[] = [
  defineMasterFunction({
    name: 'enrol.config',
    doc: "Prints pinch.conf for a device's boot partition: the master's address and fingerprint, and a new token.",
    params: {
      names: optional(listOf(text), 'Globs for the names that its devices may take. Without it, none.'),
      grains: defaulted(mapping, new Map(), 'Grains that its devices are given, approved.'),
      uses: defaulted(integer, 100, 'How many devices it enrols. With 0 there is no token, and devices wait.'),
      expires: defaulted(seconds, '30d', 'For how long it enrols devices.'),
      address: optional(listOf(text), "Where devices reach the master. By default the first of 'public_names'."),
    },
    only: 'operator',
    view: 'text',
    run({ names, grains, uses, expires, address }, { master, caller, send }) {
      if (uses < 0) throw new PinchError("'uses' must not be negative");
      if (expires <= 0 || expires > LONGEST_LIFE_S)
        throw new PinchError("'expires' must be above 0, and 3650d at most");
      if (uses === 0 && (names || grains.size > 0)) throw new PinchError("'names' and 'grains' need a token: uses=1");
      const terms = {
        names: names?.join(',').replace(/\s/g, '') ?? null,
        grains: grainsText(pack(grains)),
        maxUses: uses,
        expires: Date.now() + Math.round(expires * 1000),
        user: caller.name,
      };
      if (uses > 0 && !names) send({ type: 'notice', text: NO_NAMES });
      const brokers = address ? undefined : master.config.settings.broker_url;
      if (brokers?.length) send({ type: 'notice', text: BROKER_LOGIN });
      const [first = publicAddress(master.config), second] = address ?? [];
      const direct = { master: second ? address : first, master_port: master.listeners.port };
      const settings = dict({
        ...(brokers?.length ? { broker_url: brokers } : direct),
        master_finger: master.identity.current.fingerprint,
        manage_hostname: true,
        enrol_token: uses > 0 ? issueToken(master.store, terms) : undefined,
      });
      return `${HEADING}\n${dumpYaml(settings, { flow: false, sortKeys: false }).trimEnd()}`;
    },
  }),
  defineMasterFunction({
    name: 'enrol.tokens',
    doc: 'Lists the tokens, without their secrets.',
    params: {},
    readOnly: true,
    view: 'table',
    run: (_args, { master }) =>
      master.store.tokens.all().map((token) =>
        dict({
          id: token.id,
          state: stateOf(token),
          names: token.names,
          grains: readGrains(token.grains),
          used: token.uses,
          uses: token.maxUses,
          expires: new Date(token.expires).toISOString(),
          by: token.user,
        }),
      ),
  }),
  defineMasterFunction({
    name: 'enrol.revoke',
    doc: 'Revokes a token, and lists the devices that it enrolled. They stay accepted, but can choose no more names.',
    params: { token: required(text, 'The token, or its ID as `enrol.tokens` lists it.') },
    run({ token }, { master }) {
      const { tokens, devices } = master.store;
      const id = tokenIdOf(token);
      if (!tokens.get(id)) throw new PinchError(`there is no token '${id}'; 'pinch-run enrol.tokens' lists them`);
      tokens.update(id, { revoked: 1 });
      return dict({ revoked: id, enrolled: devices.all().flatMap((device) => (device.token === id ? device.id : [])) });
    },
  }),
];
