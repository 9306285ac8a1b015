import { expect, test } from 'vitest';
import { PinchError } from '../../states/errors.ts';
import { renderer } from '../support/render.ts';

const doubling = (start, step) =>
  `{% set ns = namespace(v=${start}) %}{% for _ in range(60) %}{% set ns.v = ${step} %}{% endfor %}{{ ns.v }}`;

test.each([
  ['a macro that calls itself', '{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}', 'more than 200 deep'],
  ['a file that includes itself', "{% include 'again.j2' %}", 'more than 200 deep'],
  ['a file that imports itself', "{% import 'imports.j2' as m %}", 'more than 200 deep'],
  ['a file that extends itself', "{% extends 'layout.j2' %}", 'more than 200 deep'],
  [
    'a loop that feeds itself',
    '{% set l = [1] %}{% for x in l %}{% do l.append(x) %}{% endfor %}',
    'more than 2000000 items',
  ],
  [
    'loops in loops',
    '{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}',
    'more than 5000000 times',
  ],
  ['a huge range', '{{ range(10 ** 9) }}', 'at most 100000 items'],
  ['a huge power', '{{ 9 ** (9 ** 9) }}', 'more than 14300 bits'],
  ['a huge repeat', "{{ 'a' * 10 ** 10 }}", 'longer than'],
  ['a huge width', "{{ '%9999999999d' % 1 }}", 'longer than'],
  ['a huge network', "{{ 'fe80::/64'|network_hosts }}", 'more than 2000000 items'],
  ['too many permutations', '{{ range(30)|permutations|list }}', 'more than 2000000 items'],
  ['doubled text', doubling("'a'", 'ns.v + ns.v'), 'longer than'],
  ['doubled references', doubling('[]', '[ns.v, ns.v]'), 'more than 2000000 items'],
  ['a list that holds itself', '{% set l = [] %}{% do l.append(l) %}{{ l|json }}', 'holds itself'],
  ['deep brackets', `{{ ${'('.repeat(5000)}1${')'.repeat(5000)} }}`, 'more than 100 deep'],
  ['deep tags', '{% if 1 %}'.repeat(5000), 'more than 100 deep'],
  ['an endless sum', `{{ 1${' + 1'.repeat(100_000)} }}`, 'too deep or too large'],
])('%s is refused', (_, template, message) => {
  const { render } = renderer({
    'again.j2': "{% include 'again.j2' %}",
    'imports.j2': "{% import 'imports.j2' as m %}",
    'layout.j2': "{% extends 'layout.j2' %}",
  });
  let error;
  try {
    render(template);
  } catch (thrown) {
    error = thrown;
  }
  expect(error).toBeInstanceOf(PinchError);
  expect(error.message).toContain(message);
});
