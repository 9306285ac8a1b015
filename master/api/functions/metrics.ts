import { defaulted, flag } from '../../../states/params.ts';
import { defineMasterFunction, type MasterFunction } from '../declare.ts';

export const metricsFunction: MasterFunction = defineMasterFunction({
  name: 'master.metrics',
  doc: "Gives the metrics in Prometheus's text format.",
  params: { devices: defaulted(flag, false, 'Add two series for each device.') },
  readOnly: true,
  view: 'text',
  run: ({ devices }, { master }) => master.metrics.text(devices),
});
