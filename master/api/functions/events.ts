import { on } from 'node:events';
import { topics } from '../../../protocol/topics.ts';
import { defaulted, flag, integer, text } from '../../../states/params.ts';
import { globMatch } from '../../../states/text/glob.ts';
import { defineMasterFunction, type MasterFunction } from '../declare.ts';

export const eventFunctions: readonly MasterFunction[] = [
  defineMasterFunction({
    name: 'state.event',
    doc: 'Prints events as they happen. A login subscribes to pinch/event/# instead.',
    params: {
      tagmatch: defaulted(text, '*', 'A glob for their kind, such as `run_*`, or for their topic.'),
      count: defaulted(integer, -1, 'End after this many.'),
      quiet: defaulted(flag, false, 'Only wait for them.'),
      pretty: defaulted(flag, false, 'Indent the JSON.'),
    },
    only: 'local',
    view: 'text',
    async run({ tagmatch, count, quiet, pretty }, { master, send, signal }) {
      const announced = on(master.events, 'announced', { signal });
      send({ type: 'notice', text: 'Waiting for events.' });
      let left = count;
      for await (const [event] of announced) {
        const topic = topics.event(event.kind);
        if (!globMatch(tagmatch, event.kind) && !globMatch(tagmatch, topic)) continue;
        if (!quiet)
          send({ type: 'item', data: event, text: `${topic}\t${JSON.stringify(event, null, pretty ? 4 : 0)}` });
        if (--left === 0) break;
      }
      return null;
    },
  }),
];
