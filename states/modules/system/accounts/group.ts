import { defineState, type Module, type Outcome } from '../../../declare.ts';
import { PinchError } from '../../../errors.ts';
import { defaulted, flag, integer, optional, required } from '../../../params.ts';
import { findGroup } from '../../../system/accounts.ts';
import { dict } from '../../../values/value.ts';
import { commaList } from '../kinds.ts';
import { planAction, planSteps } from '../plan.ts';
import { accountName, describeGroup } from './info.ts';
import { changeAccounts } from './shadow.ts';

const name = required(accountName, 'The group.');
const userNames = commaList(accountName);

export const groups: Module = {
  states: [
    defineState({
      name: 'group.present',
      doc: 'Creates a group, or brings its ID and members up to date.',
      params: {
        name,
        gid: optional(integer, 'The group ID.'),
        system: defaulted(flag, false, "Takes a new group's ID from the system's range."),
        addusers: defaulted(userNames, [], 'Users who must be members.'),
        delusers: defaulted(userNames, [], 'Users who must not be members.'),
        members: optional(userNames, 'All of the members.'),
        non_unique: defaulted(flag, false, 'Allows a group ID that is in use.'),
      },
      check({ name, gid, system, addusers, delusers, members, non_unique }, context) {
        if (members && addusers.length + delusers.length > 0) {
          throw new PinchError("give either 'members', or 'addusers' and 'delusers'");
        }
        const both = addusers.find((user) => delusers.includes(user));
        if (both !== undefined) throw new PinchError(`${both} is in both 'addusers' and 'delusers'`);

        const group = findGroup(name);
        const current = group?.members ?? [];
        const wanted = [...new Set(members ?? [...current.filter((user) => !delusers.includes(user)), ...addusers])];
        const membersDiffer = wanted.length !== current.length || wanted.some((user) => !current.includes(user));
        const setMembers = (): void => changeAccounts(context, ['gpasswd', '--members', wanted.join(','), name]);
        const id = gid === undefined ? [] : ['--gid', String(gid), ...(non_unique ? ['--non-unique'] : [])];
        if (group) {
          const setId = (): void => changeAccounts(context, ['groupmod', ...id, name]);
          return planSteps(`The group ${name}`, 'up to date', [
            gid !== undefined && gid !== group.gid && { key: 'gid', value: gid, run: setId },
            membersDiffer && { key: 'members', value: wanted, run: setMembers },
          ]);
        }
        const apply = (): Outcome => {
          changeAccounts(context, ['groupadd', ...id, ...(system ? ['--system'] : []), name]);
          if (membersDiffer) setMembers();
          return { comment: `The group ${name} is created`, changes: describeGroup(findGroup(name)) };
        };
        return { comment: `The group ${name} would be created`, changes: dict({ name, gid, members: wanted }), apply };
      },
    }),
    defineState({
      name: 'group.absent',
      doc: 'Removes a group.',
      params: { name },
      check({ name }, context) {
        const remove = (): void => changeAccounts(context, ['groupdel', name]);
        return planAction(`The group ${name}`, 'absent', dict({ [name]: '' }), findGroup(name) && remove);
      },
    }),
  ],
};
