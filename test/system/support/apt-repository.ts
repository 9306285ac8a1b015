// Small packages, built in a container and offered to its apt.
import { quoteWord } from '../../../states/text/shell.ts';
import type { Container } from './container.ts';

export interface TestPackage {
  readonly name: string;
  readonly version?: string;
  /** Further lines of the control file. */
  readonly control?: string;
  /** By path; those in DEBIAN/ are maintainer scripts, and those in etc/ are conffiles. */
  readonly files?: Readonly<Record<string, string>>;
}

export const REPOSITORY = '/srv/apt';

/** Adds packages to the repository that the container's apt uses, without refreshing its lists. */
export async function offerPackages(container: Container, packages: readonly TestPackage[]): Promise<void> {
  await buildRepository(container, REPOSITORY, packages);
  await container.write('/etc/apt/sources.list.d/test.list', `deb [trusted=yes] file:${REPOSITORY} ./\n`);
}

/** Makes or extends a flat repository, with each package as NAME_VERSION.deb. */
export async function buildRepository(
  container: Container,
  folder: string,
  packages: readonly TestPackage[],
): Promise<void> {
  const release = `{ echo "Date: $(date -Ru)"; echo SHA256:
    echo " $(sha256sum < Packages | cut -c-64) $(stat -c %s Packages) Packages"; } > Release`;
  const script = [`mkdir -p ${folder}`, ...packages.map((each) => buildScript(folder, each)), `cd ${folder}`, release];
  await container.sh('sh -e', script.join('\n'));
}

function buildScript(folder: string, { name, version = '1.0', control = '', files = {} }: TestPackage): string {
  const deb = `${name}_${version.replace(':', '-')}.deb`;
  const fields = `Package: ${name}\nVersion: ${version}\nArchitecture: all\nMaintainer: Pinch tests\n${control}`;
  const conffiles = Object.keys(files).flatMap((path) => (path.startsWith('etc/') ? [`/${path}\n`] : []));
  const all = {
    ...files,
    'DEBIAN/control': `${fields.trim()}\nDescription: a package for tests\n`,
    'DEBIAN/conffiles': conffiles.join(''),
  };
  const writes = Object.entries(all).map(
    ([path, content]) =>
      `mkdir -p "$(dirname ${path})"; printf %s ${quoteWord(content)} > ${path}
       ${content.startsWith('#!') ? `chmod 755 ${path}` : ''}`,
  );
  return `cd "$(mktemp -d)"; chmod 755 .
    ${writes.join('\n')}
    dpkg-deb -Znone --build . ${folder}/${deb} > /dev/null
    { cat DEBIAN/control; cd ${folder}; echo "Filename: ./${deb}"; echo "Size: $(stat -c %s ${deb})"
      echo "SHA256: $(sha256sum < ${deb} | cut -c-64)"; echo; } >> ${folder}/Packages`;
}
