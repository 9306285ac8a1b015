import { describeFunction, optional, text } from '../../../states/params.ts';
import { defineMasterFunction, type MasterFunction } from '../declare.ts';
import { enrolFunctions } from './enrol.ts';
import { eventFunctions } from './events.ts';
import { fleetFunctions } from './fleet.ts';
import { grainFunctions } from './grains.ts';
import { jobFunctions } from './jobs.ts';
import { keyFunctions } from './keys.ts';
import { manageFunctions } from './manage.ts';
import { metricsFunction } from './metrics.ts';
import { overviewFunctions } from './overview.ts';
import { publicationFunctions } from './publications.ts';
import { rotationFunctions } from './rotation.ts';
import { sourceFunctions } from './sources.ts';
import { userFunctions } from './users.ts';

const docs = defineMasterFunction({
  name: 'doc.runners',
  doc: "Describes the master's functions.",
  params: { name: optional(text, 'A function, or the start of its name.') },
  readOnly: true,
  scoped: true,
  run({ name = '' }) {
    const matching = [...masterFunctions.values()].filter((each) => each.name.startsWith(name));
    return new Map(matching.map((each) => [each.name, describeFunction(each)]));
  },
});

export const masterFunctions: ReadonlyMap<string, MasterFunction> = new Map(
  [
    docs,
    ...enrolFunctions,
    ...grainFunctions,
    ...sourceFunctions,
    ...fleetFunctions,
    ...jobFunctions,
    ...publicationFunctions,
    ...keyFunctions,
    ...manageFunctions,
    ...overviewFunctions,
    ...rotationFunctions,
    ...userFunctions,
    ...eventFunctions,
    metricsFunction,
  ]
    .sort((a, b) => a.name.localeCompare(b.name))
    .map((each) => [each.name, each]),
);
