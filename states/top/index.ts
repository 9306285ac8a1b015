export { type Assignment, explainTop, pinnedEnvironment } from './assign.ts';
