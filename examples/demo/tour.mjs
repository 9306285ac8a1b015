export default async function tour(fleet) {
  await fleet.startMaster();
  await fleet.addDevices({ 'kiosk-hall': '', sensor: '', spare: '' });

  fleet.say('Three devices ask to be accepted.');
  await fleet.show('pinch-key -A -y');

  fleet.say('A highstate publishes the tree in states/ and pillar/.');
  await fleet.show("pinch '*' state.apply --state-output=terse");

  fleet.say('One device is switched off, and renamed while it is away.');
  await fleet.switchOff('spare');
  await fleet.show('pinch-key --rename spare kiosk-cafe -y');
  await fleet.show('pinch-run fleet.status');

  fleet.say('It comes back. With no further command, it takes its new name and the states of that name.');
  fleet.switchOn('spare');
  await fleet.until('it has converged', async () => !(await fleet.shell('pinch-run fleet.status')).includes('pending'));
  await fleet.show('cat devices/spare/etc/motd devices/spare/etc/kiosk.conf');
  await fleet.show('pinch-run fleet.status');

  const { username, password } = JSON.parse(
    await fleet.shell('pinch-run user.add demo role=operator --out=json 2>/dev/null'),
  );
  fleet.say(
    `Open the dashboard at ${/http:\S+/.exec(fleet.greeting)} and sign in as ${username}, password ${password}`,
  );
}
