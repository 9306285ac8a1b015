export default async function tour(fleet) {
  fleet.say("The secret is encrypted to a key that only the master has, in the folder that 'gpg_keydir' names.");
  const gpg = 'gpg --homedir gpg --batch --quiet';
  await fleet.shell(`mkdir -m 700 gpg && ${gpg} --passphrase '' --quick-generate-key master future-default 2>&1`);
  fleet.onRemove(() => fleet.shell('gpgconf --homedir gpg --kill all'));
  const secret = await fleet.shell(`printf 'open sesame' | ${gpg} --encrypt --armor --recipient master`);
  fleet.write('pillar/secrets.sls', `#!yaml|gpg\napp:\n  password: |\n${secret.replace(/^(?=.)/gm, '    ')}`);
  fleet.write('master.d/gpg.conf', `gpg_keydir: ${fleet.path('gpg')}`);
  await fleet.show('head -5 pillar/secrets.sls');

  await fleet.startMaster();
  await fleet.addDevices({ gate: 'grains: {roles: [gateway]}', probe: '' });
  await fleet.shell('pinch-key -A -y');
  await fleet.show("pinch '*' state.apply --state-output=terse");
  await fleet.show("pinch '*' pillar.get app");
  await fleet.show('pinch-run pillar.explain gate app:port');
  await fleet.show('pinch probe mine.get gate address');

  fleet.say('A device that calls itself a gateway gets no secret by it. It is held until the grain is approved.');
  fleet.write('devices/probe/grains', 'roles: [gateway]\n');
  await fleet.show('pinch probe state.apply', 1);
  await fleet.show('pinch-run grains.approve probe roles');
  await fleet.show('pinch probe pillar.get app:password');
}
