import { globSync } from 'node:fs'
import { join } from 'node:path'
import { GRADLE_INIT } from '../../sandbox/inside/paths.ts'
import { basic } from '../login.ts'
import { isMirror } from '../public-registries.ts'
import { loginsFor, originsOf, shownUrl, type Machine, type Registries } from '../registries.ts'
import { JAVA_OPTIONS, JAVA_PROPERTIES } from './java.ts'

/** `maven { … }` or `maven("…") { … }`, with two more levels of braces at most. */
const REPOSITORY =
  /\bmaven\s*(?=[({])(?:\(([^\n{]*)\))?\s*(\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})?/g

/**
 * Gives Gradle the proxy, and the repositories that the machine's init scripts add. Those scripts
 * are programs that may hold logins, so they are searched, and neither run nor shown.
 */
export function gradleSettings({ env, home, read }: Machine): Registries {
  const dir = env.GRADLE_USER_HOME || join(home, '.gradle')
  const script = globSync(['init.gradle{,.kts}', 'init.d/*.gradle{,.kts}'], { cwd: dir })
    .toSorted()
    .map((path) => read(join(dir, path)))
    .join('\n')
    .replaceAll(/^\s*(?:\/\/.*|\/\*[^]*?\*\/)/gm, '')
  const lines = read(join(dir, 'gradle.properties')).matchAll(
    /^[ \t]*([\w.]+)[ \t]*[=:][ \t]*(.*?)\s*$/gm,
  )
  const properties = new Map(
    Array.from(lines, ([, name, value = '']) => [name, value.replaceAll(/\\(.)/g, '$1')]),
  )
  const property = (name: string) => env[`ORG_GRADLE_PROJECT_${name}`] ?? properties.get(name)

  /** Of a string, a variable of the environment, a property, or a name that is given one of these. */
  function valueOf(expression = '', followName = true): string | undefined {
    const [, before = '', quote, text = ''] = /^([^'"]*)(['"])(.*?)\2/.exec(expression) ?? []
    if (/getenv|environmentVariable/.test(before)) return env[text]
    if (/property/i.test(before)) return property(text)
    if (quote === "'" || (quote && !text.includes('$'))) return text
    if (!followName) return undefined
    const named = (name: string) =>
      valueOf(
        new RegExp(String.raw`\b(?:def|va[lr]|String) ${name}\s*=(.*)`).exec(script)?.[1],
        false,
      ) ?? property(name)
    if (quote) return text.replaceAll(/\$\{?(\w+)\}?/g, (_, name: string) => named(name) ?? '')
    return named(/(\w+)\W*$/.exec(expression)?.[1] ?? '')
  }

  const repositories = Array.from(script.matchAll(REPOSITORY)).flatMap(
    ([, argument, body = '']) => {
      const setting = (name: string) =>
        valueOf(
          new RegExp(String.raw`(?:^|[\s{;])(?:${name})\b((?:"[^"\n]*"|'[^'\n]*'|[^\n;}])+)`).exec(
            body,
          )?.[1],
        )
      const real = valueOf(argument) ?? setting('url|setUrl') ?? ''
      const url = shownUrl(real)
      const user = setting('username') ?? property(`${setting('name')}Username`) ?? ''
      const password = setting('password') ?? property(`${setting('name')}Password`)
      return isMirror(url)
        ? [{ url, logins: loginsFor(real, password && basic(user, password)) }]
        : []
    },
  )
  const urls = [...new Set(repositories.map(({ url }) => url))]
  return {
    origins: originsOf(urls),
    logins: repositories.flatMap(({ logins }) => logins),
    // Gradle reads both, so the proxy is still found if the Policy sets one.
    env: { GRADLE_OPTS: JAVA_OPTIONS, JAVA_OPTS: JAVA_OPTIONS },
    settings: { [GRADLE_INIT]: initScript(urls) },
  }
}

const quoted = (text: string) => `'${text.replaceAll(/['\\]/g, String.raw`\$&`)}'`

function initScript(urls: string[]): string {
  const properties = Object.entries(JAVA_PROPERTIES).map((pair) => pair.map(quoted).join(': '))
  const forTests = `gradle.beforeProject { project ->
  project.tasks.withType(Test).configureEach { it.systemProperties([${properties.join(', ')}]) }
}
`
  if (urls.length === 0) return forTests
  // A project that names no repository uses those of the settings, and may be forbidden its own.
  return `${forTests}
def putFirst = { repositories ->
  [${urls.map(quoted).join(', ')}].reverseEach { address ->
    def mirror = repositories.maven { it.url = address; it.allowInsecureProtocol = true }
    repositories.remove(mirror)
    repositories.addFirst(mirror)
  }
}
gradle.beforeSettings { settings ->
  settings.pluginManagement.repositories.gradlePluginPortal()
  putFirst(settings.pluginManagement.repositories)
  putFirst(settings.buildscript.repositories)
  if (settings.hasProperty('dependencyResolutionManagement')) {
    putFirst(settings.dependencyResolutionManagement.repositories)
  }
}
gradle.beforeProject { project -> putFirst(project.buildscript.repositories) }
gradle.afterProject { project -> if (!project.repositories.empty) putFirst(project.repositories) }
`
}
