import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { referencePages } from '../../packaging/reference-pages.ts';

const below = (folder: string) => readdirSync(folder, { recursive: true }).map((path) => join(folder, String(path)));
const pages = ['README.md', 'CHANGELOG.md', ...['docs', 'examples', 'test'].flatMap(below)].filter((path) =>
  path.endsWith('.md'),
);
const proseOf = (page: string) => readFileSync(page, 'utf8').replace(/^ *```[\s\S]*?^ *```/gm, '');

/** As GitHub makes them. */
function anchorsOf(page: string) {
  const headings = Array.from(proseOf(page).matchAll(/^#+ (.+)$/gm), ([, heading]) => heading.toLowerCase());
  return headings.map((heading) => heading.replace(/[^\p{L}\d_ -]/gu, '').replaceAll(' ', '-'));
}

test("the generated pages are current ('npm run reference' writes them)", () => {
  const stale = Object.entries(referencePages()).filter(([path, text]) => readFileSync(path, 'utf8') !== text);
  expect(stale.map(([path]) => path)).toEqual([]);
});

test('every relative link in the manual leads to a file, and to a heading there', () => {
  const links = pages.flatMap((page) => {
    const found = proseOf(page)
      .replace(/`[^`\n]*`/g, '')
      .matchAll(/\]\((?!\w+:)([^)#]*)(?:#([^)]*))?\)/g);
    return Array.from(found, ([, path, anchor]) => ({ page, file: path ? join(dirname(page), path) : page, anchor }));
  });
  expect(links.length).toBeGreaterThan(100);
  const broken = links.filter(({ file, anchor }) => !existsSync(file) || (anchor && !anchorsOf(file).includes(anchor)));
  expect(broken).toEqual([]);
});
