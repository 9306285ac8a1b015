// Reads, runs and records conformance cases. README.md beside this file describes their format.
const { execFile } = require('node:child_process');
const fs = require('node:fs');
const { tmpdir } = require('node:os');
const { dirname, join } = require('node:path');
const { isDeepStrictEqual } = require('node:util');

const CONFIG = `id: pi-1
root_dir: @ROOT@/run
file_client: local
file_roots: {base: ['@ROOT@/states']}
pillar_roots: {base: ['@ROOT@/pillar']}
enable_fqdns_grains: False
`;

function findCases(path) {
  if (!fs.statSync(path).isDirectory()) return path.endsWith('.txt') ? [path] : [];
  return fs
    .readdirSync(path)
    .sort()
    .flatMap((name) => findCases(join(path, name)));
}

function readSections(text) {
  const parts = text.split(/^-- (\S+) --\n/m);
  const sections = new Map();
  for (let i = 1; i < parts.length; i += 2) sections.set(parts[i], parts[i + 1]);
  return sections;
}

function shell(command, cwd) {
  const env = { ...process.env, TZ: 'UTC', LC_ALL: 'C.UTF-8' };
  return new Promise((resolve) => {
    const child = execFile(
      'bash',
      ['-c', `umask 022; ${command}`],
      { cwd, env, timeout: 60_000, maxBuffer: 2 ** 26 },
      (error, stdout, stderr) => resolve({ failed: error !== null, killed: Boolean(error?.signal), stdout, stderr }),
    );
    child.stdin.end();
  });
}

const isObject = (value) => value !== null && typeof value === 'object' && !Array.isArray(value);
const allObjectsHave = (values, key) => values.length > 0 && values.every((value) => isObject(value) && key in value);

// Keeps what a user's script can rely on, and drops wording, timing and numbering.
function observe({ failed, killed, stdout }) {
  if (killed) return { killed };
  let value;
  try {
    value = JSON.parse(stdout).local;
  } catch {
    return failed ? { error: true } : { notJson: stdout };
  }
  if (isObject(value) && allObjectsHave(Object.values(value), '__run_num__')) {
    const states = Object.entries(value)
      .sort(([, a], [, b]) => a.__run_num__ - b.__run_num__)
      .map(([tag, state]) => `${tag} result=${state.result} changed=${Object.keys(state.changes ?? {}).length > 0}`);
    return { failed, states };
  }
  if (failed) return { error: true };
  if (Array.isArray(value) && allObjectsHave(value, '__id__'))
    return { value: value.map(({ order, ...chunk }) => chunk) };
  return { value };
}

async function runSteps(sections, call) {
  const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'case-')));
  try {
    for (const folder of ['states', 'pillar', 'work']) fs.mkdirSync(join(root, folder));
    for (const [name, text] of [['etc/minion', CONFIG], ...sections]) {
      if (name === 'steps' || name === 'expected') continue;
      fs.mkdirSync(dirname(join(root, name)), { recursive: true });
      fs.writeFileSync(join(root, name), text.replaceAll('@ROOT@', root));
    }
    const results = [];
    for (const step of sections.get('steps').split('\n').filter(Boolean)) {
      const [, kind, rest] = /^(call|sh) (.+)$/.exec(step.replaceAll('@ROOT@', root)) ?? [];
      if (!kind) throw new Error(`a step starts with "call" or "sh": ${step}`);
      const command = kind === 'sh' ? rest : `${call} -c ${root}/etc --local --retcode-passthrough --out=json ${rest}`;
      const ran = await shell(command, root);
      const seen = kind === 'sh' ? { failed: ran.failed, stdout: ran.stdout } : observe(ran);
      results.push({
        step,
        output: ran.stdout + ran.stderr,
        seen: JSON.parse(JSON.stringify(seen).replaceAll(root, '@ROOT@')),
      });
    }
    return results;
  } finally {
    fs.rmSync(root, { recursive: true, force: true });
  }
}

// An expected error may list words that the message has to contain, such as the file at fault.
function holds({ seen, output }, { mentions = [], ...expected }) {
  return isDeepStrictEqual(seen, expected) && mentions.every((word) => output.includes(word));
}

/** Runs a case with a salt-call-compatible command. Each step has `expected`, `seen`, `output` and `passed`. */
async function runCase(path, call) {
  const sections = readSections(fs.readFileSync(path, 'utf8'));
  const answers = (sections.get('expected') ?? '').split('\n').filter(Boolean);
  return (await runSteps(sections, call)).map((result, i) => {
    const expected = JSON.parse(answers[i] ?? '{}');
    return { ...result, expected, passed: holds(result, expected) };
  });
}

/** Writes what the steps gave into the case, and keeps its `mentions`. */
function recordCase(path, steps) {
  const [inputs] = fs.readFileSync(path, 'utf8').split(/^-- expected --\n/m);
  const lines = steps.map(({ seen, expected }) =>
    JSON.stringify(seen.error ? { ...seen, mentions: expected.mentions } : seen),
  );
  fs.writeFileSync(path, `${inputs}-- expected --\n${lines.join('\n')}\n`);
}

function describeFailure({ expected, seen, output }) {
  return `  expected ${JSON.stringify(expected)}\n  got      ${JSON.stringify(seen)}\n${output.slice(0, 1000)}`;
}

module.exports = { describeFailure, findCases, recordCase, runCase };
