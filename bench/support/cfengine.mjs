// CFEngine's agent on a policy that makes the files of the benchmark's tree, with as many promises.
import assert from 'node:assert/strict';
import { chmodSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { median, run } from './processes.mjs';

const TEMPLATE = `# {{app}} on {{id}}
listen {{port}}
workers {{workers}}
log /var/log/{{app}}/{{part}}.log
peers alpha,beta,gamma,delta
limit burst {{burst}}
limit rate {{rate}}
`;

const BODIES = `
body common control { bundlesequence => { "main" }; }
body perms mode(bits) { mode => "$(bits)"; rxdirs => "false"; }
body copy_from copy(path) { source => "$(path)"; compare => "digest"; copy_backup => "false"; }
body link_from link(path) { source => "$(path)"; link_type => "symlink"; }
body classes repaired(name) { promise_repaired => { "$(name)" }; }
body contain shell { useshell => "useshell"; }
body replace_with value(text) { replace_value => "$(text)"; occurrences => "all"; }
body edit_defaults no_backup { edit_backup => "false"; }
bundle edit_line port(port) { replace_patterns: "^PORT=(?!$(port)$).*" replace_with => value("PORT=$(port)"); }
`;

function bundle(scratch, n) {
  const [app, dir] = [`app${n}`, scratch.path('cfengine/out', `app${n}`)];
  const configs = ['main', 'worker', 'metrics'].map((part) => {
    const data = JSON.stringify({ app, id: 'pi-1', port: 8000 + n, workers: 2, part, burst: 4 * n + 4, rate: n + 1 });
    return `"${dir}/${part}.conf" create => "true", perms => mode("640"), classes => repaired("${part}_${app}"),
      edit_template => "${scratch.path('cfengine/template')}", template_method => "mustache",
      template_data => parsejson('${data}');`;
  });
  return `bundle agent ${app} {
  files:
    "${dir}/." create => "true", perms => mode("755");
    ${configs.join('\n    ')}
    "${dir}/table.txt" copy_from => copy("${scratch.path('states', app, 'files/table.txt')}");
    "${dir}/env" content => "PORT=0$(const.n)DEBUG=false$(const.n)", unless => fileexists("${dir}/env");
    "${dir}/env" edit_line => port("${8000 + n}"), edit_defaults => no_backup;
    "${dir}/current.conf" link_from => link("${dir}/main.conf");
  commands:
    "/usr/bin/touch ${dir}/.initialised" unless => fileexists("${dir}/.initialised");
    "/bin/date >> ${dir}/reloads" contain => shell, if => "main_${app}";
}`;
}

/** Resolves with the seconds of a run that has nothing to change. */
export async function timeCfengine(scratch, agent) {
  const numbers = Array.from({ length: 20 }, (_, n) => n);
  const main = `bundle agent main { methods: ${numbers.map((n) => `"app${n}" usebundle => app${n};`).join(' ')} }`;
  scratch.write('cfengine/template', TEMPLATE);
  const policy = scratch.write(
    'cfengine/inputs/promises.cf',
    [BODIES, main, ...numbers.map((n) => bundle(scratch, n))].join('\n'),
  );
  chmodSync(policy, 0o600);
  mkdirSync(scratch.path('cfengine/bin'));
  symlinkSync(join(dirname(resolve(agent)), 'cf-promises'), scratch.path('cfengine/bin/cf-promises'));
  const check = () =>
    run(['env', `CFENGINE_TEST_OVERRIDE_WORKDIR=${scratch.path('cfengine')}`, agent, '--no-lock', '--inform']);
  await check();
  assert.match(readFileSync(scratch.path('cfengine/out/app19/env'), 'utf8'), /^PORT=8019$/m);
  assert.equal((await check()).stdout, '');
  return median(7, check);
}
