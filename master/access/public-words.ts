// Masking that needs no knowledge of the secret: a word is shown only if it is known to come from somewhere else.
import { LIMITS } from '../../protocol/limits.ts';
import type { FileServer } from '../../states/files/file-server.ts';
import { MASK } from './pillar-values.ts';

const GAP = '\\s"\'`()[\\]{}<>,:;/=|!?';
const WORD = new RegExp(`[^${GAP}]*[^${GAP}.]`, 'g');
const MASKS_IN_A_ROW = new RegExp(String.raw`\*\*\*(?:[${GAP}.]*\*\*\*)+`, 'g');
const COUNT =
  /(?<=\.sls:|line |(?:exit|exited with|failed with) (?:code|status) |batch |HTTP )\d{1,3}|(?<=publication |job |max-fail is )\d+|\d+(?= of \d+ | states| devices| failed, and)/iy;
const LONGEST_JOINED = 100;
const STATE_SOURCE = /\.(?:sls|jinja2?|j2|ya?ml)$/;

/** The words in which Pinch and common programs say what went wrong. */
const COMMON = new Set(
  `a about after again all already an and another any applied apply approve approved are argument as at attribute
  available away backup batch be because been before being branch but by call can cancelled cannot change changed
  changes check code collection command compile compiled condition config connection copy correct could counts
  create declared defined denied desired device devices dict did differs directory disk do does during end ended
  environment error exist exists exit exited expected expired failed failure false fetch file files flow folder
  following for found from full function git give grain grains grains.approve grains.grant group halted has hash
  have health held id if in include install installed interrupted invalid inventory is it its jinja job key known
  later left line list lost makedirs mapping master match matches max-fail mean missing mode module more must name
  needs next no none not of on one only or out package packages parent passed path permission pillar pinch-run place
  power present publication reached read reads reboot refused rename render rendering reported reports requisite
  requisites restarted restore result rollout run running s salt seconds service set silent since sls so source
  space start started state states status stopped stream succeeded success such supported syntax template than that
  the there this time timed timeout to took top tried true trusted_grains unable unapproved undefined under
  unexpected unknown until up updated user value variable waiting was went were what when which while will with
  withdrawn within worked would written yaml yet you`.split(/\s+/),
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

/** Whether a template such as `deploy-{{ grains.id }}.conf` could have made it of public words. */
export function isJoined(word: string, isPublic: (word: string) => boolean): boolean {
  const joints = word.length > LONGEST_JOINED ? [] : [...word.matchAll(/[-_.@]/g)].map(({ index }) => index);
  const starts = [0, ...joints.map((at) => at + 1).filter((at) => isPublic(word.slice(0, at)))];
  const ends = [word.length, ...joints.filter((at) => isPublic(word.slice(at)))];
  return starts.some((start) => ends.some((end) => isPublic(word.slice(start, end))));
}

export function keepPublicWords(text: string, isPublic: (word: string) => boolean): string {
  const keep = (word: string, at: number): string => {
    const lower = word.toLowerCase();
    COUNT.lastIndex = at;
    return COUNT.exec(text)?.[0] === word || COMMON.has(lower) || isPublic(lower) ? word : MASK;
  };
  return text.replace(WORD, keep).replace(MASKS_IN_A_ROW, MASK);
}
