// What file states do as root: with other users, and on disks that are full, read-only or mounted file by file.
import { expect, test } from 'vitest';
import { useContainer } from './support/container.ts';
import { apply, converge } from './support/states.ts';

const box = useContainer();

test('replacing a file keeps the owner and mode that the state does not set', async () => {
  await box.sh('echo old > /srv/kept; chown daemon:adm /srv/kept; chmod 2750 /srv/kept; cp -p /srv/kept /srv/edited');
  await converge(
    box,
    `/srv/kept: {file.managed: [contents: new]}
/srv/edited: {file.replace: [pattern: old, repl: new]}`,
  );
  expect(await box.sh('cd /srv; stat -c "%U:%G %a" kept edited edited.bak | uniq')).toBe('daemon:adm 2750');
});

test('owners reach new files, their folders, links and the members of archives', async () => {
  await box.sh('mkdir -p /srv/app /srv/tree/sub; touch /srv/app/f /srv/tree/sub/f; tar -C /srv -cf /srv/a.tar app');
  const [file] = await converge(
    box,
    `/srv/own/a/f: {file.managed: [contents: x, user: daemon, group: 4, makedirs: True]}
/srv/own/link: {file.symlink: [target: /etc/passwd, user: daemon, group: adm]}
/srv/own/out: {archive.extracted: [source: /srv/a.tar, user: daemon, group: adm]}
/srv/tree: {file.directory: [user: daemon, group: adm, recurse: [user, group]]}`,
  );
  expect(file.changes).toEqual({ diff: 'New file', user: 'daemon', group: 4 });
  expect(await box.sh('cd /srv; find own/a own/link own/out/app tree -printf "%u:%g\\n" | uniq')).toBe('daemon:adm');
});

test("another user's links lead only to that user's own files", async () => {
  await box.sh(`useradd -m guest; mkdir /srv/private; echo secret > /srv/private/f; cd /home/guest
    runuser -u guest -- sh -c 'ln -s /srv/private/f file; ln -s /srv/private folder; echo x > own; ln -s own mine'`);
  const results = await apply(
    box,
    `a: {file.managed: [name: /home/guest/file, contents: x, user: guest]}
b: {file.append: [name: /home/guest/file, text: x]}
c: {file.managed: [name: /home/guest/folder/new, contents: x]}
d: {file.absent: [name: /home/guest/folder/f]}
e: {file.directory: [name: /home/guest/folder, clean: True]}
f: {file.copy: [name: /home/guest/copy, source: /home/guest/file, user: guest]}
g: {file.directory: [name: /home/guest, user: guest, mode: 700, recurse: [user, mode]]}
h: {file.managed: [name: /home/guest/mine, contents: new]}`,
  );
  expect(results.map(({ result }) => result)).toEqual([false, false, false, false, false, false, true, true]);
  expect(results[0].comment).toContain('refusing to follow the link /home/guest/file');
  expect(await box.sh('cd /srv/private; stat -c "%n %U %a" *; cat f /home/guest/own')).toBe('f root 644\nsecret\nnew');
});

test('a full or read-only disk is named, and keeps the old content', async () => {
  await box.sh(`mkdir -p /srv/small /srv/salt/many; mount -t tmpfs -o size=64k none /srv/small; echo old > /srv/small/f
    head -c 1M /dev/urandom > /srv/salt/big; tar -C /srv -cf /srv/big.tar salt`);
  const sls = `/srv/small/f: {file.managed: [source: 'salt://big']}
/srv/small/out: {archive.extracted: [source: /srv/big.tar]}`;
  const comments = async () => (await apply(box, sls)).map(({ comment }) => comment.toLowerCase());
  expect(await comments()).toEqual([
    'cannot write /srv/small/f: no space left on device',
    expect.stringMatching(/no space|wrote only/),
  ]);
  await box.sh('mount -o remount,ro /srv/small');
  expect(await comments()).toEqual(Array(2).fill(expect.stringContaining('read-only file system')));
  expect(await box.sh('ls -A /srv/small; cat /srv/small/f')).toBe('f\nold');
});

test('a file that is a mount point is written in place, and a move crosses file systems', async () => {
  await box.sh(`mkdir /srv/other; mount -t tmpfs none /srv/other; cd /srv/other; mkdir d; echo moved > d/f
    echo 'a long old line' > hosts; touch /srv/bound; mount --bind hosts /srv/bound`);
  const results = await apply(
    box,
    `/srv/bound: {file.managed: [contents: new]}
/srv/moved: {file.rename: [source: /srv/other/d]}`,
  );
  expect(results.map(({ result }) => result)).toEqual([true, true]);
  expect(await box.sh('cat /srv/other/* /srv/moved/f; ls -A /srv | grep pinch- || true')).toBe('new\nmoved');
});
