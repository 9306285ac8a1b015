import { serveAssignments } from '../minion/worker/main.ts';

const [extraCertificates] = process.argv.slice(2);
if (extraCertificates) process.env.NODE_EXTRA_CA_CERTS = extraCertificates;
serveAssignments();
