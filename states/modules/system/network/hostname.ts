import { hostname } from 'node:os';
import type { Context } from '../../../context.ts';
import { defineFunction, defineState, type Module, type Plan } from '../../../declare.ts';
import { PinchError } from '../../../errors.ts';
import { defaulted, flag, optional, required, text } from '../../../params.ts';
import { planHostname } from '../../../system/hostname.ts';
import { str } from '../../../values/print.ts';
import { dict } from '../../../values/value.ts';
import { carryOut, planAction } from '../plan.ts';

function planRename(context: Context, name: string, running: boolean): Plan {
  const steps = planHostname(name).filter(({ path }) => running || path !== undefined);
  const rename = (): void => {
    for (const step of steps) {
      if (step.path) context.host.beforeChange(step.path);
      step.run();
    }
  };
  const changes = dict({ network_settings: `hostname ${name}: ${steps.map(({ what }) => what).join(', ')}` });
  return planAction('The hostname', name, changes, steps.length > 0 && rename);
}

/** Salt reads these on Red Hat only. */
const IGNORED_ON_DEBIAN = ['gateway', 'gatewaydev', 'nozeroconf', 'nisdomain'];

export const hostnames: Module = {
  states: [
    defineState({
      name: 'network.system',
      doc: 'Sets the hostname: in /etc/hostname, /etc/hosts and the kernel, and for cloud-init and avahi.',
      params: {
        name: required(text, 'A label.'),
        hostname: optional(text, 'The name. A domain goes into /etc/hosts only.'),
        apply_hostname: defaulted(flag, true, 'False leaves the running name until the next boot.'),
        enabled: defaulted(flag, true, 'False is refused: it would cut the device off.'),
        retain_settings: defaulted(flag, true, 'Other settings are always kept.'),
        require_reboot: defaulted(flag, false, 'Networking is never restarted.'),
      },
      extra: 'Refused, except those that Salt ignores on Debian.',
      check({ hostname, apply_hostname, enabled }, context) {
        const unsupported = [...context.extra.keys()].map(str).filter((key) => !IGNORED_ON_DEBIAN.includes(key));
        if (!enabled) unsupported.push('enabled: False');
        if (unsupported.length > 0) {
          throw new PinchError(`network.system sets only the hostname, and does not support ${unsupported.join(', ')}`);
        }
        return hostname === undefined
          ? { comment: 'No hostname is given' }
          : planRename(context, hostname, apply_hostname);
      },
    }),
  ],
  functions: [
    defineFunction({
      name: 'network.get_hostname',
      aliases: ['system.get_computer_name'],
      doc: 'The running hostname.',
      params: {},
      run: () => hostname(),
    }),
    defineFunction({
      name: 'network.get_fqdn',
      doc: 'The hostname with its domain.',
      params: {},
      run: (_, { grains }) => grains.get('fqdn') ?? hostname(),
    }),
    defineFunction({
      name: 'network.mod_hostname',
      aliases: ['system.set_computer_name'],
      doc: 'Sets the hostname, as `network.system` does.',
      params: { hostname: required(text, 'The name.') },
      run({ hostname }, context) {
        carryOut(planRename(context, hostname, true));
        return true;
      },
    }),
  ],
};
