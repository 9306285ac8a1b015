import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';

export default async function tour(fleet) {
  // A real information system may know a device by its address. Here they all share one, so the URL holds the ID.
  const service = createServer((request, response) => {
    const answer = JSON.parse(readFileSync(fleet.path('register.json'), 'utf8'))[request.url.slice(1)];
    response.writeHead(answer ? 200 : 404, { 'content-type': 'application/json', connection: 'close' });
    response.end(JSON.stringify(answer));
  });
  await once(service.listen(0, '127.0.0.1'), 'listening');
  const config = `grains_url: http://127.0.0.1:${service.address().port}/{id}`;
  await fleet.startMaster();
  await fleet.addDevices({ roof: config, cellar: config });
  await fleet.shell('pinch-key -A -y');

  fleet.say('Each device asks the service for its roles. The top file adds the states that exist for them.');
  await fleet.show("pinch '*' state.apply --state-output=terse");
  await fleet.show('pinch-run top.explain roof');
  await fleet.show("pinch -G 'roles:weather' test.ping");

  fleet.say('With the service down, the last good roles stay, marked stale.');
  await once(service.close(), 'close');
  await fleet.show('pinch roof state.apply --state-output=terse');
  await fleet.show('pinch roof grains.item roles stale_grains');
}
