import type { Context } from '../../../context.ts';
import { defineFunction, defineState, type Module, type Plan, type StateDeclaration } from '../../../declare.ts';
import { PinchError } from '../../../errors.ts';
import { type ArgsOf, anything, defaulted, integer, oneOf, optional, required, text } from '../../../params.ts';
import { commandFailure, run, runOrFail, which } from '../../../system/command.ts';
import { readLines, toLines, words } from '../../../system/lines.ts';
import { writeText } from '../../../system/text-file.ts';
import { type Dict, dict, truthy } from '../../../values/value.ts';
import { absolutePath, word } from '../kinds.ts';
import { planSteps, type Step } from '../plan.ts';
import { ruleWords } from './rule.ts';

const table = defaulted(word, 'filter', 'The table.');
const family = defaulted(oneOf('ipv4', 'ipv6'), 'ipv4', 'The protocol family.');
const chain = required(word, 'The chain.');
const common = {
  name: required(text, 'A label.'),
  table,
  family,
  save: defaulted(anything, false, 'Saves all rules: True for /etc/iptables/rules.v4 or rules.v6, or a path.'),
};

type Common = ArgsOf<typeof common>;
type Family = Common['family'];
type Place = Pick<Common, 'table' | 'family'>;

function program(family: Family): string {
  return family === 'ipv6' ? 'ip6tables' : 'iptables';
}

function argvFor({ family, table }: Place, args: readonly string[]): string[] {
  return [program(family), '--wait', '-t', table, ...args];
}

/** The lines of `iptables -S`. Nothing if there is no such chain. */
function listChain(place: Place, chain: string): string[] | undefined {
  const argv = argvFor(place, ['-S', chain]);
  const result = run(argv);
  if (result.status > 1) throw commandFailure(argv, result);
  return result.status === 0 ? toLines(result.stdout) : undefined;
}

function policyOf(place: Place, chain: string): string | undefined {
  return words(listChain(place, chain)?.find((line) => line.startsWith('-P ')) ?? '')[2];
}

/** A rule that names a missing chain is absent too. If it is malformed, adding it says so. */
function hasRule(place: Place, chain: string, rule: readonly string[]): boolean {
  const argv = argvFor(place, ['-C', chain, ...rule]);
  const result = run(argv);
  if (result.status === 0 || result.status === 1) return result.status === 0;
  if (result.status === 2 && /does not exist|Couldn't load target/.test(result.stderr)) return false;
  throw commandFailure(argv, result);
}

/** Without comments and counters, which change all the time. */
function essence(lines: readonly string[]): string {
  return lines.flatMap((line) => (line.startsWith('#') ? [] : line.replace(/ \[\d+:\d+\]$/, ''))).join('\n');
}

function savePath(family: Family, given?: string): string {
  return given ?? `/etc/iptables/rules.${family === 'ipv6' ? 'v6' : 'v4'}`;
}

function currentRules(family: Family): string {
  return runOrFail([`${program(family)}-save`]);
}

function saveRules(context: Context, family: Family, path: string): void {
  writeText(context, path, currentRules(family), { makedirs: true });
}

/** `command` gives what iptables must do, or nothing. Salt reports it under the key `locale`. */
function planCommand(context: Context, args: Common, goal: string, command: () => readonly string[] | false): Plan {
  const { name, family, save } = args;
  if (context.test && !which(program(family))) {
    // In a real run, an earlier state may install it.
    const apply = (): never => {
      throw new PinchError(`${program(family)} is not installed`);
    };
    return {
      comment: `${name} would be ${goal}, if ${program(family)} is installed by then`,
      changes: dict({ locale: name }),
      apply,
    };
  }
  const needed = command();
  const path = savePath(family, typeof save === 'string' ? save : undefined);
  const change: Step | false = needed && { key: 'locale', value: name, run: () => runOrFail(argvFor(args, needed)) };
  const mustSave =
    truthy(save) && (change !== false || essence(readLines(path)) !== essence(toLines(currentRules(family))));
  return planSteps(name, goal, [
    change,
    mustSave && { key: 'saved', value: path, run: () => saveRules(context, family, path) },
  ]);
}

function ruleOf(extra: Dict): string[] {
  if (extra.has('rules')) throw new PinchError("'rules' is not supported: write one state for each rule");
  return ruleWords(extra);
}

const RULE = 'The rule. Each is a long option of iptables; `if`, `of`, `proto` and `connstate` are as in Salt.';

const ruleStates: StateDeclaration[] = [
  defineState({
    name: 'iptables.append',
    doc: 'Adds a rule at the end of a chain that lacks it.',
    params: { ...common, chain },
    extra: RULE,
    check(args, context) {
      const rule = ruleOf(context.extra);
      return planCommand(
        context,
        args,
        'in place',
        () => !hasRule(args, args.chain, rule) && ['-A', args.chain, ...rule],
      );
    },
  }),
  defineState({
    name: 'iptables.insert',
    doc: 'Inserts a rule into a chain that lacks it.',
    params: { ...common, chain, position: defaulted(integer, 1, 'Its place, from 1; -1 is the end.') },
    extra: RULE,
    check(args, context) {
      const rule = ruleOf(context.extra);
      const count = (): number => listChain(args, args.chain)?.filter((line) => line.startsWith('-A ')).length ?? 0;
      const position = (): string => String(args.position < 0 ? count() + args.position + 2 : args.position);
      return planCommand(
        context,
        args,
        'in place',
        () => !hasRule(args, args.chain, rule) && ['-I', args.chain, position(), ...rule],
      );
    },
  }),
  defineState({
    name: 'iptables.delete',
    doc: 'Removes a rule from a chain.',
    params: { ...common, chain, position: optional(integer, 'Removes whatever is in this place, at every run.') },
    extra: RULE,
    check(args, context) {
      const rule = ruleOf(context.extra);
      return planCommand(context, args, 'removed', () =>
        args.position === undefined
          ? hasRule(args, args.chain, rule) && ['-D', args.chain, ...rule]
          : ['-D', args.chain, String(args.position)],
      );
    },
  }),
];

export const iptables: Module = {
  states: [
    ...ruleStates,
    defineState({
      name: 'iptables.chain_present',
      doc: 'Creates a chain.',
      params: { ...common, name: chain },
      check: (args, context) =>
        planCommand(context, args, 'present', () => !listChain(args, args.name) && ['-N', args.name]),
    }),
    defineState({
      name: 'iptables.chain_absent',
      doc: 'Removes a chain with its rules.',
      params: { ...common, name: chain },
      check(args, context) {
        const plan = planCommand(
          context,
          args,
          'absent',
          () => listChain(args, args.name) !== undefined && ['-X', args.name],
        );
        if (!('apply' in plan)) return plan;
        return {
          ...plan,
          apply() {
            const references = toLines(runOrFail(argvFor(args, ['-S']))).filter(
              (line) => / -[jg] (\S+)/.exec(line)?.[1] === args.name,
            );
            if (references.length > 0) throw new PinchError(`the chain ${args.name} is in use: ${references[0]}`);
            if (listChain(args, args.name)) runOrFail(argvFor(args, ['-F', args.name]));
            return plan.apply();
          },
        };
      },
    }),
    defineState({
      name: 'iptables.set_policy',
      doc: 'Sets what a built-in chain does with the packets that no rule takes.',
      params: { ...common, chain, policy: required(oneOf('ACCEPT', 'DROP'), 'The policy.') },
      check: (args, context) =>
        planCommand(
          context,
          args,
          'set',
          () => policyOf(args, args.chain) !== args.policy && ['-P', args.chain, args.policy],
        ),
    }),
    defineState({
      name: 'iptables.flush',
      doc: 'Removes every rule of a chain, or of a table.',
      params: { ...common, chain: optional(word, 'The chain.') },
      check(args, context) {
        const only = args.chain === undefined ? [] : [args.chain];
        const hasRules = (): boolean => /^-A /m.test(runOrFail(argvFor(args, ['-S', ...only])));
        return planCommand(context, args, 'flushed', () => hasRules() && ['-F', ...only]);
      },
    }),
  ],
  functions: [
    defineFunction({
      name: 'iptables.get_policy',
      doc: 'The policy of a built-in chain.',
      params: { table, chain, family },
      run: (args) => policyOf(args, args.chain) ?? null,
    }),
    defineFunction({
      name: 'iptables.check_chain',
      doc: 'Whether a chain exists.',
      params: { table, chain, family },
      run: (args) => listChain(args, args.chain) !== undefined,
    }),
    defineFunction({
      name: 'iptables.save',
      doc: 'Saves all rules where iptables-persistent loads them at boot, and returns the path.',
      params: { filename: optional(absolutePath, 'Another file.'), family },
      run({ filename, family }, context) {
        saveRules(context, family, savePath(family, filename));
        return savePath(family, filename);
      },
    }),
  ],
};
