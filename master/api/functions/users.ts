import { PinchError } from '../../../states/errors.ts';
import { defaulted, type Kind, listOf, oneOf, optional, required, text } from '../../../states/params.ts';
import { dict } from '../../../states/values/value.ts';
import { publicAddress } from '../../identity.ts';
import { defineMasterFunction, type MasterFunction } from '../declare.ts';

const name = required(text, "The login's name.");

function globs(what: string): Kind<string[]> {
  return {
    name: `${what}, as a list or separated by commas`,
    read(value) {
      const items = listOf(text)
        .read(value)
        ?.flatMap((each) => each.split(',').map((item) => item.trim()));
      return items?.length && items.every((item) => /^[\w.*?[\]!-]+$/.test(item)) ? items : undefined;
    },
  };
}

export const userFunctions: readonly MasterFunction[] = [
  defineMasterFunction({
    name: 'user.add',
    doc: 'Makes a login for MQTT tools and the dashboard, and shows how to connect. The password is shown only now.',
    params: {
      name,
      role: defaulted(
        oneOf('viewer', 'operator'),
        'viewer',
        'A viewer watches and sees no secret. An operator runs anything.',
      ),
      functions: optional(
        globs('names or globs of functions'),
        'What a viewer may run besides, such as state.reapply.',
      ),
      targets: optional(globs('globs for device IDs'), 'The only devices that it can reach or see.'),
    },
    only: 'local',
    run(login, { master, send }) {
      if (login.role === 'operator' && login.functions) {
        throw new PinchError('an operator may run every function: give either role=operator or functions');
      }
      const password = master.logins.add(login);
      const [host, port, cafile] = [publicAddress(master.config), master.listeners.port, master.identity.caFile];
      const options = `-h ${host} -p ${port} --cafile ${cafile} -u ${login.name} -P PASSWORD`;
      send({ type: 'notice', text: `To watch the fleet: mosquitto_sub ${options} -t 'pinch/#' -v` });
      if (master.dashboard) send({ type: 'notice', text: `The dashboard is at ${master.dashboard.url}` });
      return dict({ username: login.name, password, host, port, cafile });
    },
  }),
  defineMasterFunction({
    name: 'user.list',
    doc: 'Lists the logins.',
    params: {},
    only: 'local',
    view: 'table',
    run: (_args, { master }) =>
      master.store.logins.all().map(({ name, role, functions = [], targets = ['*'], created }) =>
        dict({
          username: name,
          role,
          functions: [...functions],
          targets: [...targets],
          created: new Date(created).toISOString(),
        }),
      ),
  }),
  defineMasterFunction({
    name: 'user.revoke',
    doc: 'Removes a login, and ends its connections.',
    params: { name },
    only: 'local',
    run({ name }, { master }) {
      master.logins.revoke(name);
      return true;
    },
  }),
];
