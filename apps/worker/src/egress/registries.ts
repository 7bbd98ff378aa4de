import { loginAt, publicUrl, type Login } from './login.ts'

/** Where one or more package managers download from. */
export interface Registries {
  /** Such as `https://mirror.example.com:8443`. */
  origins: string[]
  /** Points the sandbox's package managers at the same registries, without their logins. */
  env: Record<string, string>
  logins: Login[]
  /** The same for tools that take it from a file: each file's text, by its path in a sandbox. */
  settings?: Record<string, string>
  /** What the tool uses in place of its public registry, as a sandbox spells it. */
  mirror?: string
}

export type Variables = Record<string, string | undefined>

/** The `Authorization` for each host in the machine's `.netrc`, which pip, uv and Go read. */
export type Netrc = Map<string, string>

/** The account that runs the worker. */
export interface Machine {
  env: Variables
  home: string
  netrc: Netrc
  /** Empty for a file that cannot be read. */
  read: (path: string) => string
}

/** What npm prints in place of anything that looks like a token. */
const REDACTED = '***'

export function mergeRegistries(all: Registries[]): Registries {
  return {
    origins: [...new Set(all.flatMap(({ origins }) => origins))],
    env: Object.fromEntries(all.flatMap(({ env }) => Object.entries(env))),
    logins: all.flatMap(({ logins }) => logins),
    settings: Object.fromEntries(all.flatMap(({ settings = {} }) => Object.entries(settings))),
  }
}

export function webUrl(text = ''): URL | undefined {
  const url = URL.parse(text)
  return url && ['http:', 'https:'].includes(url.protocol) ? url : undefined
}

/** A registry's URL as a sandbox may know it, if it is on the web. */
export function shownUrl(text?: string): string | undefined {
  const url = webUrl(text)
  return url && !url.pathname.includes(REDACTED) ? publicUrl(url) : undefined
}

/** The login for what is under a URL: the URL's own, or else the one given, or else `.netrc`'s. */
export function loginsFor(text: string, authorization?: string, netrc?: Netrc): Login[] {
  const url = text.includes(REDACTED) ? undefined : webUrl(text)
  if (!url) return []
  const login = loginAt(url, authorization ?? netrc?.get(url.host) ?? netrc?.get(url.hostname))
  return login ? [login] : []
}

/** A Python index keeps its files beside `simple`, not under it. */
export const aboveSimple = (index: string) => index.replace(/\+?simple\/?$/, '')

export const originsOf = (urls: string[]): string[] =>
  urls.flatMap((url) => webUrl(url)?.origin ?? [])

/** Leaves out what is not set. */
export function variables(values: Variables): Record<string, string> {
  return Object.fromEntries(
    Object.entries(values).flatMap(([name, value]) => (value ? [[name, value]] : [])),
  )
}
