import type { Context } from '../../context.ts';
import { defineFunction, defineState, type Module, type Outcome, type Plan } from '../../declare.ts';
import { PinchError } from '../../errors.ts';
import { mapping, required, text } from '../../params.ts';
import { str } from '../../values/print.ts';
import { type Dict, dict, isDict, type Key, truthy, type Value } from '../../values/value.ts';
import { hashParams, readSource, templateParams, treeSources } from '../files/source.ts';
import { runApt } from './pkg/apt.ts';

interface Answer {
  /** The package that asks. */
  readonly owner: string;
  readonly question: string;
  readonly type: string;
  readonly value: string;
}

function answerOf(owner: string, question: Key, type: Value | undefined, value: Value | undefined): Answer {
  if (typeof type !== 'string' || value === undefined)
    throw new PinchError(`'${question}' needs a 'type' and a 'value'`);
  const spelled = type === 'boolean' ? String(truthy(value) && !/^(false|no)$/i.test(str(value))) : str(value ?? '');
  const answer = { owner, question: str(question), type, value: spelled.trim() };
  if (!/^\S+ \S+ \S+$/.test(`${owner} ${question} ${type}`) || answer.value.includes('\n')) {
    throw new PinchError(
      `the answer to '${question}' does not fit debconf's one line of package, question, type and value`,
    );
  }
  return answer;
}

/** The format of debconf-set-selections. */
function parseSelections(content: string, file: string): Answer[] {
  return content
    .replace(/\\\r?\n/g, ' ')
    .split('\n')
    .flatMap((line) => {
      if (/^\s*(#|$)/.test(line)) return [];
      const [, owner = '', question = '', type, value = ''] = /^(\S+)\s+(\S+)\s+(\S+)\s*(.*)$/.exec(line.trim()) ?? [];
      if (type === undefined)
        throw new PinchError('each line needs a package, a question, a type and a value', { file });
      return [answerOf(owner, question, type, value)];
    });
}

/** Unlike debconf-show, this sees passwords, and debconf-utils need not be installed. */
function unanswered(answers: readonly Answer[]): Answer[] {
  const queries = answers.map(({ question, type }) =>
    type === 'seen' ? `FGET ${question} seen\n` : `GET ${question}\n`,
  );
  // The exit status is that of the last reply, so the last query is one that cannot fail.
  const replies = runApt(['debconf-communicate'], `${queries.join('')}VERSION 2.0\n`).split('\n');
  return answers.filter(({ value }, index) => replies[index]?.trim() !== `0 ${value}`.trim());
}

function store(answers: readonly Answer[]): void {
  const lines = answers.map(({ owner, question, type, value }) => `${owner} ${question} ${type} ${value}\n`);
  runApt(['debconf-set-selections'], lines.join(''));
}

export function storeAnswersFrom(context: Context, source: string): void {
  store(parseSelections(readSource(context, { source }).toString(), source));
}

function planAnswers(answers: readonly Answer[]): Plan {
  const open = unanswered(answers);
  if (open.length === 0) return { comment: 'All specified answers are already set' };
  return {
    comment: 'Answers would be set',
    changes: new Map(
      open.map(({ question, type, value }) => [question, type === 'password' ? '(password hidden)' : value]),
    ),
    apply(): Outcome {
      store(open);
      return { comment: 'Answers were set' };
    },
  };
}

function answersIn(owner: string, data: Dict): Answer[] {
  return Array.from(data, ([question, entry]) => {
    const fields = isDict(entry) ? entry : dict();
    return answerOf(owner, question, fields.get('type'), fields.get('value'));
  });
}

export const debconfModule: Module = {
  states: [
    defineState({
      name: 'debconf.set',
      doc: "A package's questions are answered, so that installing it needs no person.",
      params: {
        name: required(text, 'The package.'),
        data: required(mapping, 'For each question, its `type` and `value`.'),
      },
      check: ({ name, data }) => planAnswers(answersIn(name, data)),
    }),
    defineState({
      name: 'debconf.set_file',
      doc: 'The answers in a file for debconf-set-selections are set.',
      params: {
        name: required(text, 'Only a label.'),
        source: required(text, 'The file: a `salt://` or HTTP URL, or a local path.'),
        ...templateParams,
        ...hashParams,
      },
      sources: treeSources,
      check: (args, context: Context) =>
        planAnswers(parseSelections(readSource(context, args).toString(), args.source)),
    }),
  ],
  functions: [
    defineFunction({
      name: 'debconf.set',
      doc: "Answers a package's question.",
      params: {
        package: required(text, 'The package.'),
        question: required(text, 'The question.'),
        type: required(text, 'Its type, such as `string` or `boolean`.'),
        value: required(text, 'The answer.'),
      },
      run(args): true {
        store([answerOf(args.package, args.question, args.type, args.value)]);
        return true;
      },
    }),
  ],
};
