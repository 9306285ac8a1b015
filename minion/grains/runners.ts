// The programs that run users' grain modules. Each reads {modules, grains, opts} as JSON on standard input,
// and writes one line per module to descriptor 3: {"name", "grains"} or {"name", "error"}.

export const JAVASCRIPT_RUNNER = String.raw`
const fs = require('node:fs');
const { compileFunction } = require('node:vm');

async function load(name, source) {
  if (name.endsWith('.mjs')) return import('data:text/javascript,' + encodeURIComponent(source));
  const module = { exports: {} };
  compileFunction(source, ['module', 'exports', 'require'], { filename: name })(module, module.exports, require);
  return typeof module.exports === 'function' ? { default: module.exports } : module.exports;
}

(async () => {
  const { modules, grains, opts } = JSON.parse(fs.readFileSync(0, 'utf8'));
  for (const [name, source] of modules) {
    let line;
    try {
      const found = {};
      for (const [key, exported] of Object.entries(await load(name, source))) {
        if (key.startsWith('_') || typeof exported !== 'function') continue;
        const result = await exported({ ...grains, ...found }, opts);
        if (typeof result === 'object' && !Array.isArray(result)) Object.assign(found, result);
      }
      Object.assign(grains, found);
      line = JSON.stringify({ name, grains: found });
    } catch (error) {
      const at = String(error?.stack).split(name + ':')[1]?.match(/^\d+/);
      line = JSON.stringify({ name, error: (at ? 'line ' + at + ': ' : '') + error });
    }
    fs.writeFileSync(3, line + '\n');
  }
  process.exit();
})();
`;

export const PYTHON_RUNNER = String.raw`
import importlib.util, inspect, json, os, shutil, subprocess, sys, traceback, types

del sys.path[0]
os.set_inheritable(3, False)
job = json.load(sys.stdin.buffer)

def run_all(cmd, cwd=None, **_):
    done = subprocess.run(cmd, shell=isinstance(cmd, str), cwd=cwd, capture_output=True, text=True)
    return {'retcode': done.returncode, 'stdout': done.stdout.rstrip(), 'stderr': done.stderr.rstrip()}

def run(cmd, **options):
    done = run_all(cmd, **options)
    return '\n'.join(filter(None, [done['stdout'], done['stderr']]))

def safe_load(stream):
    import yaml
    return yaml.safe_load(stream)

def stand_in(name, **members):
    if name not in sys.modules:
        sys.modules[name] = types.ModuleType(name)
        sys.modules[name].__path__ = []
        parent, _, child = name.rpartition('.')
        if parent:
            stand_in(parent, **{child: sys.modules[name]})
    vars(sys.modules[name]).update(members)

commands = {
    'run': run,
    'shell': run,
    'run_all': run_all,
    'run_stdout': lambda cmd, **options: run_all(cmd, **options)['stdout'],
    'retcode': lambda cmd, **options: run_all(cmd, **options)['retcode'],
}
others = {'is_' + name: lambda: False for name in 'windows darwin freebsd openbsd netbsd sunos aix proxy'.split()}
stand_in('salt.modules.cmdmod', _run_quiet=run, _run_all_quiet=run_all, _retcode_quiet=commands['retcode'], **commands)
stand_in('salt.utils', fopen=open, which=shutil.which)
stand_in('salt.utils.platform', is_linux=lambda: True, **others)
stand_in('salt.utils.files', fopen=open)
stand_in('salt.utils.path', which=shutil.which)
stand_in('salt.utils.json', load=json.load, loads=json.loads, dumps=json.dumps)
stand_in('salt.utils.yaml', safe_load=safe_load)
stand_in('salt.exceptions', CommandExecutionError=type('CommandExecutionError', (Exception,), {}))

def execute(module, name, source):
    scope = vars(module)
    scope.update(__file__=name, __opts__=job['opts'], __grains__=job['grains'], __pillar__={}, __context__={})
    scope['__salt__'] = {'cmd.' + key: function for key, function in commands.items()}
    exec(compile(source, name, 'exec'), scope)

class Neighbours:
    'Lets one module import another by its plain name.'
    sources = dict(job['modules'])

    def find_spec(self, name, *_):
        return importlib.util.spec_from_loader(name, self) if name + '.py' in self.sources else None

    def create_module(self, _):
        return None

    def exec_module(self, module):
        execute(module, module.__name__ + '.py', self.sources[module.__name__ + '.py'])

sys.meta_path.append(Neighbours())

def grains_of(name, source):
    module = types.ModuleType('_grains.' + name[:-3])
    sys.modules[module.__name__] = module
    execute(module, name, source)
    scope = vars(module)
    wanted = scope.get('__virtual__', lambda: True)()
    found = {}
    if wanted[0] if isinstance(wanted, tuple) else wanted:
        for key, function in sorted(scope.items()):
            if key.startswith('_') or not inspect.isfunction(function) or function.__module__ != module.__name__:
                continue
            takes_grains = 'grains' in inspect.signature(function).parameters
            result = function(grains={**job['grains'], **found}) if takes_grains else function()
            if isinstance(result, dict):
                found.update(result)
    job['grains'].update(found)
    return found

def plain(value):
    if isinstance(value, bytes):
        return value.decode(errors='replace')
    return sorted(value) if isinstance(value, (set, frozenset)) else str(value)

with open(3, 'w') as answers:
    for name, source in job['modules']:
        try:
            line = json.dumps({'name': name, 'grains': grains_of(name, source)}, default=plain)
        except BaseException as error:
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == name]
            at = 'line %d: ' % lines[-1] if lines else ''
            line = json.dumps({'name': name, 'error': '%s%s: %s' % (at, type(error).__name__, error)})
        print(line, file=answers, flush=True)
os._exit(0)
`;
