import { serveTasks } from '../master/sources/worker.ts';

serveTasks();
