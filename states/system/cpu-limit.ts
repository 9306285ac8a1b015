import { createContext, Script } from 'node:vm';
import { codeOf } from '../errors.ts';

let runner: { readonly script: Script; readonly scope: { work?: () => unknown } } | undefined;

/** Gives `undefined` if the work takes more CPU time than this. It may be cut off anywhere, and begun again. */
export function withinCpuTime<T>(seconds: number, work: () => T): T | undefined {
  runner ??= { script: new Script('work()'), scope: createContext({}) };
  const { script, scope } = runner;
  const start = process.cpuUsage();
  // The timeout goes by the clock, which also runs while the machine is busy or suspended.
  for (let timeout = Math.ceil(seconds * 1100); ; timeout *= 2) {
    try {
      scope.work = work;
      return script.runInContext(scope, { timeout });
    } catch (error) {
      if (codeOf(error) !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
      if (process.cpuUsage(start).user >= seconds * 1e6) return undefined;
    } finally {
      scope.work = undefined;
    }
  }
}
