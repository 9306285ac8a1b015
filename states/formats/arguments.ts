// Salt's command-line grammar: `name=value` is a keyword, and values are YAML where that is unsurprising.
import { PinchError } from '../errors.ts';
import { type Dict, isDict, type Value } from '../values/value.ts';
import { loadYaml } from './yaml.ts';
import { readPlainScalar } from './yaml-scalars.ts';

const KEYWORD = /^([\p{L}_][\p{L}\p{N}_.-]*)=(?!=)(.*)$/su;

export function parseArguments(words: readonly string[]): { positional: Value[]; keywords: Dict } {
  const positional: Value[] = [];
  const keywords: Dict = new Map();
  for (const word of words) {
    const [, name, text = ''] = (word.includes('=') && KEYWORD.exec(word)) || [];
    // A word of several lines is a script or a file's content, even if it starts with an assignment.
    if (name === undefined || /\n./s.test(text)) positional.push(parseArgument(word));
    else keywords.set(name, parseArgument(text.replace(/\n$/, '')));
  }
  return { positional, keywords };
}

export function parseArgument(word: string): Value {
  if (word === 'None') return null;
  if (/^[a-z][\w.-]*$/i.test(word)) return readPlainScalar(word, false);
  const trimmed = word.trim();
  if (['', '---', '...', '='].includes(trimmed) || word === '|' || word === '!' || /[\t\r\n]/.test(word)) return word;
  if (word.includes('_') && /^[\d_]+$/.test(trimmed)) return word;
  let value: Value;
  try {
    value = loadYaml(word, 'argument');
  } catch (error) {
    if (error instanceof PinchError) return word;
    throw error;
  }
  if (word.includes('#')) return typeof value === 'string' || value === null ? word : value;
  if (isDict(value)) return word.startsWith('{') ? value : word;
  if (Array.isArray(value)) return word.startsWith('[') ? value : word;
  return value instanceof Uint8Array ? word : value;
}
