// A fleet whose one state notes each run in a file, and can be made to wait or to fail on chosen devices.
import { expect } from 'vitest';
import { PATIENTLY, startFleet } from './fleet.ts';

export async function startReleases(names: string[], config = '') {
  const fleet = await startFleet({
    files: { 'states/top.sls': "base: {'*': [app]}", 'pillar/top.sls': "base: {'*': [app]}", 'pillar/app.sls': '' },
    config: `auto_accept: true\n${config}`,
  });
  const minions = await fleet.enrol(...names);

  /** A device in `failing` fails until `fixed` exists; one in `waiting` goes on when `go` does. */
  function release(word: string, { failing = [], waiting = [], more = '' } = {}) {
    fleet.write(
      'states/app.sls',
      `mark:
  cmd.run:
    - name: |
        echo ${word} >> @ROOT@/ran-{{ grains.id }}
        {% if grains.id in ${JSON.stringify(waiting)} %}until [ -e @ROOT@/go ] || [ ! -d @ROOT@ ]; do sleep 0.05; done{% endif %}
        {% if grains.id in ${JSON.stringify(failing)} %}test -e @ROOT@/fixed{% endif %}
${more}`,
    );
  }

  /** For each device, the words of its runs so far. */
  const ran = () => names.map((name) => (fleet.read(`ran-${name}`) ?? '').trim().replaceAll('\n', ' '));
  const standing = async () => (await fleet.runJson('fleet.status')).map(({ status }) => status);
  const show = (number: number) => fleet.runJson('publication.show', String(number));

  return {
    ...{ ...fleet, minions, release, ran, standing, show },
    untilRan: (...words: string[]) => expect.poll(ran, PATIENTLY).toEqual(words),
    untilStanding: (...statuses: string[]) => expect.poll(standing, PATIENTLY).toEqual(statuses),
    untilPublication: (number: number, status: string) =>
      expect.poll(() => show(number), PATIENTLY).toMatchObject({ status }),
    /** Starts a job without waiting, and returns its ID. */
    begin: async (...args: string[]) => /\d{20}/.exec((await fleet.pinch('--async', ...args)).stdout)[0],
    async crashMaster() {
      await fleet.master.stop('SIGKILL');
      await fleet.master.start();
    },
  };
}
