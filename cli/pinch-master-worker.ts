import { serveTasks } from '../master/sources/worker.ts';
import { shrinkWhenIdle } from './engine.ts';

shrinkWhenIdle();
serveTasks();
