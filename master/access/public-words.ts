// Masking that needs no knowledge of the secret: a word is shown only if it is known to come from somewhere else.
import { LIMITS } from '../../protocol/limits.ts';
import type { FileServer } from '../../states/files/file-server.ts';
import { MASK } from './pillar-values.ts';

const GAP = '\\s"\'`()[\\]{}<>,:;/=|';
const WORD = new RegExp(`[^${GAP}]*[^${GAP}.]`, 'g');
const MASKS_IN_A_ROW = new RegExp(String.raw`\*\*\*(?:[${GAP}.]*\*\*\*)+`, 'g');
const BEFORE_A_NUMBER = /(?:\.sls:|line |code |status |batch |HTTP )$/i;
const STATE_SOURCE = /\.(?:sls|jinja2?|j2|ya?ml)$/;

/** The words in which Pinch and common programs say what went wrong. */
const COMMON = new Set(
  `a after all already an and another any applied apply approve approved are argument as at available away backup be
  because been before branch but by call can cancelled cannot change changed changes code command compile compiled
  condition config connection copy correct could declared defined denied device did differs directory disk do does ended
  environment error exist exists exit exited expected expired failed failure false fetch file files folder following for
  found from full function git give grain grains grains.approve grains.grant group halted has hash have held id if in
  include install installed interrupted invalid inventory is it its jinja job key known later left line list lost mapping
  master match matches missing mode module more must name needs next no none not of on one only or out package packages
  parent path permission pillar pinch-run place power present publication read reads refused rename render rendering
  reported reports s under what requisite requisites restarted restore result rollout run running salt seconds service set since sls
  so source space start started state states status stopped succeeded success such supported syntax template than that
  the there this time timed timeout to took top true trusted_grains unable unapproved undefined unexpected unknown until
  up updated user value variable waiting was were when which while will with withdrawn would written yaml yet`.split(
    /\s+/,
  ),
);

/** The words of a tree's state files and paths, which every accepted device may read. */
export function wordsOfTree(files: FileServer): Set<string> {
  const words = new Set<string>();
  for (const saltenv of files.environments()) {
    for (const path of files.list(saltenv).files) {
      const isSource = STATE_SOURCE.test(path) && (files.stat(saltenv, path)?.size ?? 0) <= LIMITS.grains;
      const sls = path.replace(/(?:\/init)?\.sls$/, '').replaceAll('/', '.');
      const text = `${saltenv} ${path} ${sls} ${isSource ? files.read(saltenv, path) : ''}`;
      for (const word of wordsOf(text)) words.add(word);
    }
  }
  return words;
}

function wordsOf(text: string): string[] {
  return text.toLowerCase().match(WORD) ?? [];
}

export function isOneWord(text: string): boolean {
  return wordsOf(text)[0] === text && !COMMON.has(text);
}

export function keepPublicWords(text: string, isPublic: (word: string) => boolean): string {
  const keep = (word: string, at: number): string => {
    const lower = word.toLowerCase();
    const isCount = /^\d{1,3}$/.test(word) && BEFORE_A_NUMBER.test(text.slice(Math.max(0, at - 10), at));
    return isCount || COMMON.has(lower) || isPublic(lower) ? word : MASK;
  };
  return text.replace(WORD, keep).replace(MASKS_IN_A_ROW, MASK);
}
