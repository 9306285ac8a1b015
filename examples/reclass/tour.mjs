export default async function tour(fleet) {
  await fleet.startMaster();
  await fleet.addDevices({ 'cam-gate': '', unlisted: '' });
  await fleet.shell('pinch-key -A -y');

  fleet.say('The inventory answers for every node, enrolled or not.');
  await fleet.show('pinch-run reclass.top');
  await fleet.show('pinch-run reclass.pillar cam-yard');

  fleet.say('Applications become states, and parameters pillar. A device with no node file waits for inventory.');
  await fleet.show("pinch '*' state.apply --state-output=terse", 1);
  await fleet.show('pinch-run pillar.explain cam-gate camera:fps');

  fleet.say("Under a node's name, it converges by itself.");
  await fleet.show('pinch-key --rename unlisted cam-yard -y');
  await fleet.untilExists('devices/unlisted/etc/camera.conf');
  await fleet.show('cat devices/unlisted/etc/camera.conf');
}
