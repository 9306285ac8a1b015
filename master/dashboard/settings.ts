import { defaulted, flag, optional, port, text } from '../../states/params.ts';

export const USUAL_PORT = 8880;

export const dashboardSettings = {
  dashboard: defaulted(flag, true, 'Serve the dashboard, the metrics and the health check.'),
  dashboard_interface: defaulted(text, '127.0.0.1', 'The address for them. Any but loopback is served over TLS.'),
  dashboard_port: optional(port, `Their port. By default ${USUAL_PORT}, or a free one if that is taken.`),
  dashboard_cert: optional(text, "A PEM file with a certificate chain to serve instead of the master's own."),
  dashboard_key: optional(text, 'A PEM file with the key of `dashboard_cert`, unless that file holds it too.'),
};
