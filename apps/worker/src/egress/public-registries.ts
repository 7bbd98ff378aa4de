import { aboveSimple, originsOf } from './registries.ts'
import type { Substitute } from './substitutes.ts'

const PYPI = 'https://pypi.org/'

const PUBLIC = {
  npm: ['https://registry.npmjs.org/', 'https://registry.yarnpkg.com/'],
  python: [PYPI, 'https://files.pythonhosted.org/'],
  cargo: ['https://index.crates.io/', 'https://static.crates.io/'],
  maven: ['https://repo.maven.apache.org/maven2/', 'https://repo1.maven.org/maven2/'],
  go: ['https://proxy.golang.org/', 'https://sum.golang.org/'],
}

/** Maven's mirrors do not stand for these. */
const GRADLE_PLUGINS = ['https://plugins.gradle.org', 'https://plugins-artifacts.gradle.org']

/** What `./gradlew` downloads. It redirects to github.com, which a sandbox may not reach. */
const GRADLE_RELEASES = 'https://services.gradle.org/distributions/'

/** For each ecosystem, what the machine uses in place of its public registry. */
export type Mirrors = Partial<Record<keyof typeof PUBLIC, string>>

export const isMirror = (url?: string): url is string =>
  url !== undefined && !originsOf(Object.values(PUBLIC).flat()).includes(new URL(url).origin)

/**
 * The public registries that have no mirror. Lockfiles, wrappers and build scripts name the others
 * all the same, so their mirrors answer for them.
 */
export function publicRegistries(mirrors: Mirrors) {
  const { npm, maven, python } = mirrors
  const mirrored = Object.entries(mirrors).flatMap(([name, url]) => (url ? [name] : []))
  const open = Object.entries(PUBLIC).flatMap(([name, urls]) =>
    mirrored.includes(name) ? [] : urls,
  )
  const copy = (prefixes: string[], mirror?: string): Substitute[] =>
    mirror ? prefixes.map((prefix) => ({ kind: 'copy', prefix, mirror: asFolder(mirror) })) : []
  const substitutes: Substitute[] = [
    ...copy(PUBLIC.npm, npm),
    ...copy(PUBLIC.maven, maven),
    ...copy([`${PYPI}simple/`], python),
    ...copy([`${PYPI}pypi/`], python && `${asFolder(aboveSimple(python))}pypi`),
    // A mirror's relative links lead to the first of these.
    ...PUBLIC.python.flatMap((prefix): Substitute[] =>
      python ? [{ kind: 'python-files', prefix, index: asFolder(python) }] : [],
    ),
    { kind: 'redirects', prefix: GRADLE_RELEASES },
  ]
  return { origins: [...originsOf(open), ...GRADLE_PLUGINS], substitutes }
}

const asFolder = (url: string) => url.replace(/\/?$/, '/')
