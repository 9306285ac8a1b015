// `pinch-call doctor`.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import type { Finding } from '../minion/doctor.ts';
import { dict } from '../states/values/value.ts';
import { EXIT, type Flags } from './command.ts';
import { Printer, type stateOutputOptions } from './output/printer.ts';
import { oneLine } from './output/style.ts';

/** Returns the exit code. It reads no config itself, since a broken one is among the things to find. */
export function reportFindings(configDir: string, flags: Flags<typeof stateOutputOptions>): number {
  const printer = new Printer(flags, { state_output: 'full', state_verbose: true });
  const args = [join(__dirname, 'pinch-minion.js'), '--findings', '--config-dir', configDir];
  const findings: Finding[] = JSON.parse(execFileSync(process.execPath, args, { encoding: 'utf8' }));
  const line = ({ check, ok, detail }: Finding): string =>
    printer.paint(ok ? 'green' : 'red', `${ok ? 'ok  ' : 'FAIL'}  ${check.padEnd(9)}  ${oneLine(detail)}`);
  if (printer.forPeople) printer.lines(findings.map(line));
  else printer.data(findings.map((finding) => dict({ ...finding })));
  return findings.every(({ ok }) => ok) ? EXIT.ok : EXIT.failed;
}
