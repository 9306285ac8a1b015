// Jinja marks what some filters return as safe HTML, and escapes plain text that is added to it.
// Our strings carry no mark, so it is worked out from the expression that makes them.
import type { Expression } from './syntax/tree.ts';

const MARKS_AS_SAFE = /^(?:safe|e|escape|forceescape|json|yaml|xml|python|dict_to_sls_yaml_params)$/;
const KEEPS_THE_MARK = /^(?:indent|trim|upper|lower|capitalize|center|string)$/;

export function isMarkedSafe(node: Expression): boolean {
  if (node.kind === 'arithmetic') return node.operator === '+' && (isMarkedSafe(node.right) || isMarkedSafe(node.left));
  if (node.kind !== 'filter') return false;
  return MARKS_AS_SAFE.test(node.name) || (KEEPS_THE_MARK.test(node.name) && isMarkedSafe(node.subject));
}
