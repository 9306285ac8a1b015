import { randomBytes, randomInt } from 'node:crypto';
import { version } from '../../../package.json';
import { defineFunction, type FunctionDeclaration } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { anything, defaulted, integer, optional, type Rest, required, seconds, text } from '../../params.ts';
import { sleep } from '../../system/sleep.ts';
import { hexDigest } from '../../text/digest.ts';
import { repr } from '../../values/print.ts';
import { dict, tuple, typeName, type Value } from '../../values/value.ts';

function constant(name: string, doc: string, value: Value): FunctionDeclaration {
  return defineFunction({ name, doc, params: {}, run: () => value });
}

function mirror(name: string, doc: string, show: (given: Rest) => Value): FunctionDeclaration {
  return defineFunction({ name, doc, params: {}, rest: 'Any.', run: (_args, _context, given) => show(given) });
}

function pythonType(value: Value): string {
  return `<class '${value === null ? 'NoneType' : typeName(value)}'>`;
}

export const testFunctions: readonly FunctionDeclaration[] = [
  constant('test.ping', 'Returns True, to show that the device answers.', true),
  constant('test.true', 'Returns True.', true),
  constant('test.false', 'Returns False.', false),
  defineFunction({
    name: 'test.version',
    doc: "Pinch's version.",
    params: {},
    run: () => version,
  }),
  defineFunction({
    name: 'test.echo',
    doc: 'Returns its argument.',
    params: { text: required(anything, 'What to return.') },
    run: (args) => args.text,
  }),
  {
    ...mirror('test.arg', 'Returns its arguments as they were read.', ({ positional, keywords }) =>
      dict({ args: tuple(positional), kwargs: keywords }),
    ),
    aliases: ['test.arg_clean'],
  },
  mirror('test.kwarg', 'Returns its keyword arguments.', ({ keywords }) => keywords),
  mirror('test.arg_repr', 'Returns its arguments as Python prints them.', ({ positional, keywords }) =>
    dict({ args: repr(tuple(positional)), kwargs: repr(keywords) }),
  ),
  mirror('test.arg_type', 'Returns the types of its arguments.', ({ positional, keywords }) =>
    dict({
      args: positional.map(pythonType),
      kwargs: new Map(Array.from(keywords, ([key, value]) => [key, pythonType(value)])),
    }),
  ),
  defineFunction({
    name: 'test.sleep',
    doc: 'Waits, then returns True.',
    params: { length: required(seconds, 'How long.') },
    run({ length }) {
      sleep(length);
      return true;
    },
  }),
  defineFunction({
    name: 'test.rand_sleep',
    doc: 'Waits for a random time, then returns True.',
    params: { max: defaulted(seconds, 60, 'The longest wait.') },
    run({ max }) {
      sleep(randomInt(Math.floor(max) + 1));
      return true;
    },
  }),
  defineFunction({
    name: 'test.random_hash',
    aliases: ['test.rand_str'],
    doc: 'The hash of random bytes, in hex.',
    params: { size: optional(integer, 'Has no effect.'), hash_type: defaulted(text, 'sha256', 'The hash.') },
    run: ({ hash_type }) => hexDigest(randomBytes(64), hash_type),
  }),
  defineFunction({
    name: 'test.retcode',
    doc: 'Returns True, and ends the job with an exit code.',
    params: { code: defaulted(integer, 42, 'The exit code.') },
    run({ code }, { job }) {
      job.retcode = code;
      return true;
    },
  }),
  defineFunction({
    name: 'test.exception',
    doc: 'Fails.',
    params: { message: defaulted(text, 'test.exception was called', "The error's message.") },
    run({ message }) {
      throw new PinchError(message);
    },
  }),
];
