import { join, relative } from 'node:path';
import { describe, expect, test } from 'vitest';
import { describeFailure, findCases, runCase } from './cases.cjs';

const root = join(__dirname, 'cases');
const call = `'${process.execPath}' '${join(__dirname, '../../dist/pinch-call.js')}'`;

// Cases in which Pinch differs from Salt on purpose, with the reason. Their recorded answers stay Salt's.
const DELIBERATE_DIFFERENCES: Record<string, string> = {};

describe.concurrent("gives Salt's recorded answer", () => {
  for (const path of findCases(root)) {
    const name = relative(root, path);
    const reason = DELIBERATE_DIFFERENCES[name];
    test(reason ? `${name} differs: ${reason}` : name, async () => {
      const failed = (await runCase(path, call)).filter(({ passed }) => !passed);
      const report = failed.map((step) => `${step.step}\n${describeFailure(step)}`).join('\n');
      expect(failed.length > 0, report).toBe(reason !== undefined);
    });
  }
});
