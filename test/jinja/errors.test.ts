import { expect, test } from 'vitest';
import { InputUnavailable } from '../../states/errors.ts';
import { renderJinjaTraced } from '../../states/jinja/render.ts';
import { renderer } from '../support/render.ts';

test.each([
  ['a\n{% for x in y %}\nb', "main.j2:2: Jinja syntax error: this 'for' has no 'endfor'"],
  ['{% if a %}\n{% endfor %}', "main.j2:2: Jinja syntax error: 'endfor' is out of place; the 'if' of line 1 awaits"],
  ['\n{% inclde "a" %}', "main.j2:2: Jinja syntax error: there is no tag 'inclde' (did you mean 'include'?)"],
  ['{{ [1,\n2) }}', "main.j2:2: Jinja syntax error: expected ']', found ')'"],
  ['{{ "a }}', 'main.j2:1: Jinja syntax error: this string is never closed'],
  ['{{ “a” }}', "main.j2:1: Jinja syntax error: unexpected character '“'"],
  ['{{ 1\n|uper }}', "main.j2:2: there is no filter 'uper' (did you mean 'upper'?)"],
  ['\r\n\r\n{{ pilar }}', "main.j2:3: 'pilar' is undefined (did you mean 'pillar'?)"],
  ['{% if 0 %}\n{% elif nosuch %}{% endif %}', "main.j2:2: 'nosuch' is undefined"],
  ['{% for n in [1, 0] if 1 / n %}\n{{ n }}\n{% endfor %}', 'main.j2:1: division by zero'],
  ["{{ {'port': 1}.prt }}", "main.j2:1: the dict has no key 'prt' (did you mean 'port'?)"],
  ["{{ 'a'|indent(widht=2) }}", "indent: there is no argument 'widht' (did you mean 'width'?)"],
  ["{{ 'a'|replace('a') }}", "replace: 'new' is required"],
  ["{{ 'port ' + 1 }}", "'+' does not work on str and int ('~' joins as text)"],
  ['{{ [1]|select|length }}', "put '|list' after"],
  ["{{ salt['pillar.gett']('a') }}", "there is no function 'pillar.gett' (did you mean 'pillar.get'?)"],
  ["{{ salt['test.echo'](nosuch) }}", "'nosuch' is undefined"],
  ['{% autoescape true %}{% endautoescape %}', "only 'autoescape false' is supported"],
])('%j is explained', (template, message) => {
  expect(() => renderer().render(template)).toThrow(message);
});

test('an error in a macro names its own file and line, then its callers', () => {
  const { render } = renderer({
    'lib/inner.jinja': '{% macro inner() %}\n\n{{ nosuch }}{% endmacro %}',
    'lib/outer.jinja': "{% from 'lib/inner.jinja' import inner %}\n{% set x = inner() %}",
  });
  expect(() => render("\n\n\n{% import 'lib/outer.jinja' as outer %}")).toThrow(
    "lib/inner.jinja:3: 'nosuch' is undefined (reached from lib/outer.jinja:2, from main.j2:4)",
  );
});

test('after a macro returns, an error belongs to the caller again', () => {
  const template = '{% macro one() %}\n1{% endmacro %}\n{{ one() ~ nosuch }}';
  expect(() => renderer().render(template)).toThrow(/^main.j2:3: 'nosuch' is undefined$/);
});

test('a fault in imported YAML names that file', () => {
  const { render } = renderer({ 'defaults.yaml': 'a: 1\na: 2\n' });
  expect(() => render("{% import_yaml 'defaults.yaml' as d %}")).toThrow(/^defaults.yaml:2: .*from main.j2:1/);
});

test('a file that could not be fetched is not taken for a missing one', () => {
  const { render, context } = renderer();
  context.files = {
    read() {
      throw new InputUnavailable('the link is down');
    },
  };
  expect(() => render("{% include 'a' ignore missing %}")).toThrow(InputUnavailable);
});

test('each line of output is traced to its source, through loops and includes', () => {
  const { context } = renderer({ 'part.j2': '{# note #}\npart' });
  const text = "{% for n in [1, 2] -%}\na{{ n }}\nb\n{% endfor -%}\n{% include 'part.j2' %}\n  {{ 'c\\nd' }}";
  const traced = renderJinjaTraced(context, { text, file: 'main.j2' }, new Map());
  const sources = traced.text.split('\n').map((line, index) => {
    const source = traced.sourceOf(index + 1);
    return `${line.trim()}@${source.file}:${source.line}`;
  });
  expect(sources.join(' ')).toBe(
    'a1@main.j2:2 b@main.j2:3 a2@main.j2:2 b@main.j2:3 @part.j2:1 part@part.j2:2 c@main.j2:6 d@main.j2:6',
  );
});
