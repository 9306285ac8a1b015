// A crontab in Salt's format, so that the jobs that Salt left on a device are recognised.

export interface Job {
  /** Five fields, or one such as `@reboot`. */
  readonly schedule: readonly string[];
  readonly command: string;
  readonly identifier?: string;
  readonly comment?: string;
  readonly disabled: boolean;
}

export interface Crontab {
  /** The lines above the marker, which are not ours. */
  readonly unmanaged: readonly string[];
  readonly variables: ReadonlyMap<string, string>;
  readonly jobs: readonly Job[];
  /** Lines below the marker that are neither, such as a comment at the end. */
  readonly leftovers: readonly string[];
}

const MARKER = '# Lines below here are managed by Salt, do not edit';
const IDENTIFIER = 'SALT_CRON_IDENTIFIER:';
const DISABLED = '#DISABLED#';
const JOB = /^(@\w+|[\d*]\S*(?:\s+\S+){4})\s+(.+)$/;
const VARIABLE = /^([^\s=#]+)\s*=\s*(.*)$/;

export function parseCrontab(lines: readonly string[]): Crontab {
  const marker = lines.includes(MARKER) ? lines.indexOf(MARKER) : lines.length;
  const variables = new Map<string, string>();
  const jobs: Job[] = [];
  const leftovers: string[] = [];
  let comments: string[] = [];
  for (const line of lines.slice(marker + 1).map((each) => each.trimStart())) {
    const disabled = line.startsWith(DISABLED);
    const [, schedule, command = ''] = JOB.exec(disabled ? line.slice(DISABLED.length) : line) ?? [];
    const [, name, value = ''] = VARIABLE.exec(line) ?? [];
    if (schedule !== undefined) {
      jobs.push({ schedule: schedule.split(/\s+/), command, disabled, ...parseHeading(comments) });
      comments = [];
    } else if (name !== undefined) variables.set(name, value === '""' ? '' : value);
    else if (line.startsWith('#')) comments.push(line);
    else if (line !== '') leftovers.push(line);
  }
  return { unmanaged: lines.slice(0, marker), variables, jobs, leftovers: [...leftovers, ...comments] };
}

function parseHeading(lines: readonly string[]): Pick<Job, 'comment' | 'identifier'> {
  const heading = lines.map((line) => line.replace(/^# ?/, '')).join('\n');
  const at = heading.indexOf(IDENTIFIER);
  if (at === -1) return { comment: heading.trimEnd() || undefined, identifier: undefined };
  const [identifier, ...below] = heading.slice(at + IDENTIFIER.length).split('\n');
  return { comment: [heading.slice(0, at).trimEnd(), ...below].join('\n').trimEnd() || undefined, identifier };
}

export function isSpecial(job: Job): boolean {
  return job.schedule.length === 1;
}

export function formatJob({ schedule, command, identifier, comment, disabled }: Job): string[] {
  const heading = [comment, identifier && IDENTIFIER + identifier].filter(Boolean).join(' ');
  const headingLines = heading ? heading.split('\n').map((line) => `# ${line}`) : [];
  return [...headingLines, `${disabled ? DISABLED : ''}${schedule.join(' ')} ${command}`];
}

export function formatCrontab({ unmanaged, variables, jobs, leftovers }: Crontab): string[] {
  return [
    ...unmanaged,
    MARKER,
    ...[...variables].map(([name, value]) => `${name}=${value || '""'}`),
    ...[...jobs.filter((job) => !isSpecial(job)), ...jobs.filter(isSpecial)].flatMap(formatJob),
    ...leftovers,
  ];
}
