import { defaulted, flag } from '../../../states/params.ts';
import { dict } from '../../../states/values/value.ts';
import { defineMasterFunction, type MasterFunction } from '../declare.ts';

export const rotationFunctions: readonly MasterFunction[] = [
  defineMasterFunction({
    name: 'master.rotate_key',
    doc: 'Gives the master a new key. Each device follows when it next connects, and then trusts the old one no more.',
    params: { ca: defaulted(flag, false, 'Also make a new `ca.pem`, which MQTT tools and browsers then need.') },
    only: 'local',
    async run({ ca }, { master, caller, send }) {
      const { identity, listeners, links, desired, view, log } = master;
      const previous = identity.current.fingerprint;
      await identity.rotate(ca);
      listeners.renewCertificate();
      master.dashboard?.renewCertificate();
      links.dropAll();
      desired.signAgain();
      view.refreshAll();
      identity.writePublicFiles();
      log.info({ user: caller.name, fingerprint: identity.current.fingerprint }, "rotated the master's key");
      send({ type: 'notice', text: 'Make a backup now: devices will not trust one that holds the old key.' });
      return dict({ master_finger: identity.current.fingerprint, previous });
    },
  }),
];
