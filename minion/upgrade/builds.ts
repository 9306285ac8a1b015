// The builds that the master has pushed. They live in the data folder; the installed one is never touched.
import { existsSync, mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { MINION_BUNDLE } from '../../protocol/build.ts';
import { syncFolder, writeAtomically } from '../../states/system/atomic.ts';
import { readUnlessDamaged, writeRecord } from '../../states/system/record.ts';

const FOLDER = 'pushed-builds';

export interface Trial {
  readonly id: string;
  readonly jid: string;
  /** How long it has to connect. */
  readonly seconds: number;
  /** A trial is made once: any other build that finds it started counts it as failed. */
  readonly started?: boolean;
  readonly failure?: string;
}

interface Choice {
  /** The build that the pushed ones stand in for. */
  readonly installed: { readonly dir: string; readonly stamp: string };
  /** The pushed build that has proved itself. */
  readonly current?: string;
  readonly trial?: Trial;
}

export class Builds {
  /** The ID of the running build, if it was pushed. */
  readonly running: string | undefined;
  private readonly dir: string;
  private readonly file: string;

  constructor(
    dataDir: string,
    readonly runningDir: string,
  ) {
    this.dir = join(dataDir, FOLDER);
    this.file = join(dataDir, 'build.json');
    this.running = basename(dirname(runningDir)) === FOLDER ? basename(runningDir) : undefined;
  }

  get trial(): Trial | undefined {
    return this.read()?.trial;
  }

  /** The script of a pushed build, or by default of the last build that worked. */
  script(id = this.read()?.current): string {
    return join(id ? join(this.dir, id) : (this.read()?.installed.dir ?? this.runningDir), MINION_BUNDLE);
  }

  /** The script that the installed build hands over to. Once it has been replaced itself, it wins. */
  successor(): string | undefined {
    const choice = this.running ? undefined : this.read();
    if (!choice) return undefined;
    const installed = this.installed();
    if (choice.installed.stamp === installed.stamp) return choice.current && this.script(choice.current);
    this.update({ installed, current: undefined });
    return undefined;
  }

  store(id: string, files: ReadonlyMap<string, Buffer>): void {
    mkdirSync(join(this.dir, id), { recursive: true, mode: 0o700 });
    for (const [name, content] of files) writeAtomically(join(this.dir, id, name), content, { mode: 0o600 });
    syncFolder(this.dir);
  }

  /** Also removes the builds that are no longer of use. */
  update(changes: Partial<Choice>): void {
    const choice = { installed: this.installed(), ...this.read(), ...changes };
    writeRecord<Choice>(this.file, choice);
    const kept = [choice.current, choice.trial?.id, this.running];
    for (const id of existsSync(this.dir) ? readdirSync(this.dir) : [])
      if (!kept.includes(id)) rmSync(join(this.dir, id), { recursive: true });
  }

  /** The first reason counts. */
  failTrial(failure: string): void {
    const { trial } = this;
    if (trial) this.update({ trial: { failure, ...trial } });
  }

  private read(): Choice | undefined {
    return readUnlessDamaged<Choice>(this.file);
  }

  private installed(): Choice['installed'] {
    const { size, mtimeMs } = statSync(join(this.runningDir, MINION_BUNDLE));
    return { dir: this.runningDir, stamp: `${size} ${Math.floor(mtimeMs / 1000)}` };
  }
}
