import { parentPort, workerData } from 'node:worker_threads';
import { messageOf } from '../../states/errors.ts';
import { Tasks } from './tasks.ts';

export interface TaskCall {
  readonly name: keyof Tasks;
  readonly args: unknown[];
}

export type TaskReply = { readonly value: unknown } | { readonly error: string };

/** Answers each call in turn. */
export function serveTasks(): void {
  const tasks = new Tasks(workerData);
  const answer = ({ name, args }: TaskCall): TaskReply => {
    try {
      return { value: Reflect.apply(tasks[name], tasks, args) };
    } catch (error) {
      return { error: messageOf(error) };
    }
  };
  parentPort?.on('message', (call: TaskCall) => parentPort?.postMessage(JSON.stringify(answer(call))));
}
