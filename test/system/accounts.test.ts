import { beforeAll, describe, expect, test } from 'vitest';
import { useContainer } from './support/container.ts';
import { apply, call, converge } from './support/states.ts';

const box = useContainer();
const HASH = '$6$salt$IxDD3jeSOb5eB1CX5LBsqZFVkJdido3OUILO5Ifz5iwMuTS4XMS130MTSuDDl3aCI6WouIL9AjRbLCelDCy.g.';
const shadowOf = async (name: string) => (await box.sh(`getent shadow ${name}`)).split(':');

describe('users and groups', () => {
  test('are created, changed and removed, and no secret reaches a result or a command line', async () => {
    for (const name of ['useradd', 'usermod', 'chpasswd', 'perl']) {
      const real = await box.sh(`command -v ${name}`);
      await box.write(`/usr/local/sbin/${name}`, `#!/bin/sh\necho "$@" >> /tmp/argv\nexec ${real} "$@"\n`, '755');
    }
    const created = await converge(
      box,
      `
gpio: {group.present: [gid: 1997]}
kiosk:
  user.present: [uid: 1500, groups: [gpio, video], optional_groups: [spi], shell: /bin/bash, fullname: Front Desk,
    password: '${HASH}', maxdays: 90]
guest: {user.present: [password: open sesame, hash_password: True, system: True, createhome: False]}
`,
    );
    expect(created[1].changes).toMatchObject({ uid: 1500, groups: ['gpio', 'kiosk', 'video'], maxdays: 90 });
    expect((await shadowOf('kiosk'))[1]).toBe(HASH);
    const guest = (await shadowOf('guest'))[1];
    expect(await box.sh(`/usr/bin/perl -e 'print crypt("open sesame", <STDIN>)'`, guest)).toBe(guest);

    const changed = await converge(
      box,
      `
kiosk: {user.present: [groups: [audio], shell: /bin/sh, home: /srv/homes/kiosk, password_lock: True, roomnumber: 4]}
guest: {user.present: [password: other words, hash_password: True, createhome: False]}
gpio: {group.present: [gid: 1996, addusers: [guest]]}
`,
    );
    expect(await call(box, 'user.info', 'kiosk')).toMatchObject({
      groups: ['audio', 'kiosk'],
      fullname: 'Front Desk',
      roomnumber: '4',
      shell: '/bin/sh',
    });
    expect(await box.sh('stat -c %U /srv/homes /srv/homes/kiosk')).toBe('root\nkiosk');
    expect((await shadowOf('kiosk'))[1]).toBe(`!${HASH}`);
    expect(JSON.stringify([created, changed]) + (await box.read('/tmp/argv'))).not.toMatch(/\$6\$|sesame|other words/);

    const removed = await converge(box, 'kiosk: {user.absent: [purge: True]}\ngpio: group.absent');
    expect(removed[0].changes).toEqual({ kiosk: 'removed', 'kiosk group': 'removed' });
    expect(await box.sh('ls /srv/homes')).toBe('');
  });

  test('a password that passwd hashed is recognised, and an ID changes only when allowed', async () => {
    await box.sh('useradd -m pi; echo pi:raspberry | /usr/sbin/chpasswd');
    const results = await apply(
      box,
      `
same: {user.present: [name: pi, password: raspberry, hash_password: True]}
unenforced: {user.present: [name: pi, password: '${HASH}', enforce_password: False]}
uid: {user.present: [name: pi, uid: 1777]}
group: {user.present: [name: pi, groups: [nowhere]]}
`,
    );
    expect(results.map(({ result, changes }) => [result, changes])).toEqual([
      [true, {}],
      [true, {}],
      [false, {}],
      [false, {}],
    ]);
    expect(results[2].comment).toContain('allow_uid_change');
  });
});

describe('SSH keys', () => {
  let keys: string[];
  beforeAll(async () => {
    await box.sh('for name in a b c; do ssh-keygen -q -t ed25519 -N "" -C "key $name" -f /tmp/$name; done');
    keys = (await box.sh('cat /tmp/a.pub /tmp/b.pub /tmp/c.pub')).split('\n');
  });

  test('are added, updated and removed in files that only the user reads', async () => {
    await box.write('/srv/salt/team.pub', `# team\r\n${keys[1]}\r\nno-pty ${keys[2]}\r\n`);
    await converge(
      box,
      `
ana: user.present
one: {ssh_auth.present: [name: '${keys[0]}', user: ana]}
team: {ssh_auth.present: [source: 'salt://team.pub', user: ana]}
hub: {ssh_known_hosts.present: [user: ana, port: 2222, key: ${keys[0].split(' ')[1]}, enc: ssh-ed25519]}
`,
    );
    expect(await box.sh('cd /home/ana/.ssh; stat -c "%U %a" . *')).toBe('ana 700\nana 600\nana 600');
    expect(await box.sh("ssh-keygen -F '[hub]:2222' -f /home/ana/.ssh/known_hosts")).toContain(keys[0].split(' ')[1]);
    await converge(
      box,
      `
one: {ssh_auth.present: [name: '${keys[0]}', user: ana, options: ['command="echo a, b"', no-pty]]}
team: {ssh_auth.absent: [source: 'salt://team.pub', user: ana]}
hub: {ssh_known_hosts.absent: [user: ana, port: 2222]}
`,
    );
    expect(await box.sh('cat /home/ana/.ssh/*')).toBe(`command="echo a, b",no-pty ${keys[0]}`);
    await converge(box, `only: {ssh_auth.manage: [user: ana, ssh_keys: ['${keys[1]}']]}`);
    expect(await box.read('/home/ana/.ssh/authorized_keys')).toBe(keys[1]);
  });

  test('of the keys that a host offers, only the one with the fingerprint is trusted', async () => {
    const offer = keys.slice(0, 2).map((key) => `echo hub ${key}`);
    await box.write('/usr/local/bin/ssh-keyscan', `#!/bin/sh\n${offer.join('\n')}\n`, '755');
    const [, wanted, , , other] = (
      await box.sh('cat /tmp/b.pub /tmp/c.pub | ssh-keygen -lf - | cut -d" " -f1-3')
    ).split(/\s/);
    await converge(box, `hub: {ssh_known_hosts.present: [fingerprint: '${wanted}', hash_known_hosts: False]}`);
    const [refused] = await apply(box, `hub: {ssh_known_hosts.present: [fingerprint: '${other}']}`);
    expect(refused.comment).toContain('has the given fingerprint');
    expect(await box.read('/etc/ssh/ssh_known_hosts')).toBe(`hub ${keys[1].replace(' key b', '')}`);
  });

  test("a link from a home to root's files is refused", async () => {
    await box.sh(`mkdir /srv/private; echo secret > /srv/private/file; useradd -m bo; useradd -m cy
      su bo -c 'ln -s /srv/private ~/.ssh'; su cy -c 'mkdir ~/.ssh; ln -s /srv/private/file ~/.ssh/authorized_keys'`);
    const results = await apply(
      box,
      ['bo', 'cy'].map((user) => `${user}: {ssh_auth.present: [name: '${keys[0]}', user: ${user}]}`).join('\n'),
    );
    expect(results.map(({ comment }) => comment)).toEqual(Array(2).fill(expect.stringContaining('refusing to follow')));
    expect(await box.sh('cd /srv/private; ls; cat file; stat -c %U . file')).toBe('file\nsecret\nroot\nroot');
  });
});

test("cron jobs and variables join a user's own lines", async () => {
  await box.sh("useradd di; echo '1 2 * * * by hand' | crontab -u di -");
  await converge(
    box,
    `
backup --all: {cron.present: [user: di, minute: random, hour: 3, identifier: backup, comment: Nightly]}
warm  up: {cron.present: [user: di, special: '@reboot']}
MAILTO: {cron.env_present: [user: di]}
PATH: {cron.env_present: [user: di, value: /bin]}
`,
  );
  await converge(
    box,
    `
backup --new: {cron.present: [user: di, minute: '*/5', identifier: backup]}
warm  up: {cron.absent: [user: di]}
PATH: {cron.env_absent: [user: di]}
`,
  );
  expect((await box.sh('crontab -u di -l')).split('\n')).toEqual([
    '1 2 * * * by hand',
    '# Lines below here are managed by Salt, do not edit',
    'MAILTO=""',
    '# Nightly SALT_CRON_IDENTIFIER:backup',
    '*/5 * * * * backup --new',
  ]);
  const [refused] = await apply(box, 'late: {cron.present: [user: di, hour: 25]}');
  expect(refused).toMatchObject({ result: false, comment: expect.stringContaining('bad hour') });

  await box.write('/srv/crontab', '0 {{ 1 + 1 }} * * * nightly\r\n@reboot start');
  await converge(box, '/srv/crontab: {cron.file: [user: di, template: jinja]}');
  expect(await box.sh('crontab -u di -l')).toBe('0 2 * * * nightly\n@reboot start');
});

test('git runs as the user, with their own configuration', async () => {
  await box.sh(
    `useradd -m ed; su ed -c 'cd; git init -q origin; git -C origin -c user.name=E -c user.email=e@example.org commit -q --allow-empty -m one'`,
  );
  await converge(
    box,
    `
/home/ed/origin: {git.latest: [target: /home/ed/app, user: ed]}
user.name: {git.config_set: [value: Ed, user: ed, global: True]}
`,
  );
  expect(await box.sh('stat -c %U /home/ed/app/.git /home/ed/.gitconfig')).toBe('ed\ned');
  await converge(box, String.raw`'user\..*': {git.config_unset: [user: ed, global: True]}`);
});
