// What templates may call on the master.
import type { Registry } from '../../states/context.ts';
import { defineFunction, type FunctionDeclaration } from '../../states/declare.ts';
import { PinchError } from '../../states/errors.ts';
import { commaList } from '../../states/modules/software/kinds.ts';
import { optional, required, text } from '../../states/params.ts';
import { createRegistry } from '../../states/registry.ts';
import { findSls } from '../../states/render/sls.ts';

/** These depend on nothing but their arguments, the device and the pillar tree. */
const REPEATABLE = new RegExp(
  `^(?:${[
    String.raw`grains\.(?:get|item|items|ls|has_value|filter_by|equals|fetch)`,
    String.raw`pillar\.(?:get|item|items|raw|ls|keys|data|fetch|filter_by|obfuscate)`,
    String.raw`config\.(?:get|option|merge|items|dot_vals)`,
    String.raw`(?:defaults|slsutil|match|log|json|yaml)\.\w+`,
    String.raw`hashutil\.(?!digest_file|base64_(?:en|de)codefile)\w+`,
    String.raw`file\.(?:basename|dirname|join|normpath)`,
    String.raw`cp\.(?:envs|list_states|list_master|list_master_dirs)`,
    String.raw`network\.(?:ip_in_subnet|convert_cidr|calc_net|is_private|is_loopback)`,
    String.raw`test\.(?:ping|true|false|echo|version)`,
  ].join('|')})$`,
);

const HARMLESS = /^(?:random\.\w+|test\.(?:random_hash|rand_str))$/;
/** Pillar may ask the master's own machine, as in Salt. A state top file means the device's, so it may not. */
const LOOKS_AROUND = new RegExp(
  `^(?:${[
    String.raw`(?:cmd|http|dig|dnsutil|network|hashutil)\.\w+`,
    String.raw`file\.(?:\w+_exists|read|readdir|readlink|find|search|contains\w*|stats|get_\w+|is_link)`,
    String.raw`cp\.get_file_str|environ\.(?:get|item|has_value)|user\.info|group\.info`,
  ].join('|')})$`,
);

/** It may render a file of the tree, but no text: that could come from a grain. */
const RENDERER = 'slsutil.renderer';

const SLS_EXISTS = 'state.sls_exists';

/** Only the device can tell whether the files also render, so the master goes by their presence. */
function slsExists(onGuess?: () => void): FunctionDeclaration {
  return defineFunction({
    name: SLS_EXISTS,
    doc: 'Whether the named SLS files exist.',
    params: { mods: required(commaList, 'The SLS names.'), saltenv: optional(text, 'Their environment.') },
    run({ mods, saltenv }, context) {
      onGuess?.();
      return mods.every((sls) => findSls(context.files, saltenv ?? context.saltenv, sls) !== undefined);
    },
  });
}

export function isRepeatable(name: string): boolean {
  return REPEATABLE.test(name);
}

/** Every other function fails by name. `onRefusal` hears of it even if a template catches the error. */
export function masterFunctions(purpose: 'pillar' | 'state top', onRefusal?: () => void): Registry {
  const { functions } = createRegistry();
  function refuse(what: string): never {
    onRefusal?.();
    throw new PinchError(`${what} is not available on the master`);
  }
  for (const [name, declaration] of functions) {
    const isSafe = isRepeatable(name) || HARMLESS.test(name) || (purpose === 'pillar' && LOOKS_AROUND.test(name));
    if (isSafe && name !== RENDERER) continue;
    functions.set(name, {
      ...declaration,
      run(args, context, rest) {
        if (name === RENDERER && args.string === undefined) return declaration.run(args, context, rest);
        return refuse(`the function '${name}'`);
      },
    });
  }
  if (purpose === 'state top') functions.set(SLS_EXISTS, slsExists(onRefusal));
  const beforeSystemFilter = purpose === 'pillar' ? undefined : (name: string): never => refuse(`the filter '${name}'`);
  return { functions, states: new Map(), beforeSystemFilter };
}
