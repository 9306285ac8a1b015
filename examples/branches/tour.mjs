export default async function tour(fleet) {
  const git = 'git -C repository -c user.name=Example -c user.email=example@example.org';
  await fleet.shell(`${git} init -q -b master && ${git} add . && ${git} commit -qm stable`);
  await fleet.shell(
    `${git} switch -qc next && echo next > repository/release && ${git} commit -qam next && ${git} switch -q master`,
  );
  await fleet.startMaster();
  await fleet.addDevices({ 'pi-1': '', canary: '' });
  await fleet.shell('pinch-key -A -y');

  fleet.say("The branch 'master' is the environment 'base'. One device is pinned to 'next'.");
  await fleet.show('pinch-run env.pin canary next');
  await fleet.show("pinch '*' state.apply --state-output=terse");
  await fleet.show('grep . devices/*/etc/release');
  await fleet.show('pinch-run fleet.status');

  fleet.say('A device whose branch was deleted is held, and says why.');
  await fleet.shell(`${git} branch -qD next`);
  await fleet.show('pinch canary state.apply', 1);
  await fleet.show('pinch-run env.unpin canary');
  await fleet.show('pinch canary state.apply --state-output=terse');
  await fleet.show('cat devices/canary/etc/release');
}
