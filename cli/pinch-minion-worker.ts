import { serveAssignments } from '../minion/worker/main.ts';
import { tuneForShortJobs } from './engine.ts';

const [extraCertificates] = process.argv.slice(2);
if (extraCertificates) process.env.NODE_EXTRA_CA_CERTS = extraCertificates;
tuneForShortJobs();
serveAssignments();
