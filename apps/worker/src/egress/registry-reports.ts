import { z } from 'zod'
import { npmLogins } from './login-files.ts'
import { loginAt, publicUrl, type Login } from './login.ts'

export interface Registries {
  /** Such as `https://mirror.example.com:8443`. */
  origins: string[]
  /** Points the sandbox's package managers at the same registries, without their logins. */
  env: Record<string, string>
  logins: Login[]
}

/** The `Authorization` for each host in the machine's `.netrc`, which pip and Go read. */
type Netrc = Map<string, string>

const NPM_REGISTRY_KEY = /^(@[^\s:]+:)?registry$/

/** What npm prints in place of anything that looks like a token. */
const REDACTED = '***'

const PipReport = z.object({
  index: z.string(),
  extraIndexes: z.array(z.string()),
  downloads: z.array(z.string()),
  trustedHosts: z.array(z.string()),
})

const GoReport = z.object({ GOPROXY: z.string(), GOSUMDB: z.string(), GONOSUMDB: z.string() })

/** `configured` gives the settings in the files that npm names, none of them redacted. */
export function readNpm(
  output: string,
  configured: (files: string[]) => Record<string, string>,
): Registries {
  const lines = output.matchAll(/^(\S+) = "(.*)"\s*$/gm)
  const printed = Object.fromEntries(Array.from(lines, ([, key = '', value = '']) => [key, value]))
  const files = [printed.globalconfig, printed.userconfig].filter((file) => file !== undefined)
  const settings = { ...printed, ...configured(files) }
  const { origins, env, logins } = fromNpmSettings(Object.entries(settings))
  return { origins, env, logins: [...logins, ...npmLogins(settings, origins)] }
}

export function readPnpm(output: string): Registries {
  const settings = z.record(z.string(), z.unknown()).parse(JSON.parse(output))
  return fromNpmSettings(Object.entries(settings))
}

/** Yarn 1 and its successors name the setting differently. */
export function readYarn(variable: string): (output: string) => Registries {
  return (output) => ({
    origins: originsOf([output]),
    logins: loginsOf([output]),
    env: variables({ [variable]: withoutLogin(output)?.replace(/\/$/, '') }),
  })
}

export function readPip(output: string, netrc: Netrc): Registries {
  const { index, extraIndexes, downloads, trustedHosts } = PipReport.parse(JSON.parse(output))
  return {
    origins: originsOf([index, ...extraIndexes, ...downloads]),
    // An index keeps its files beside `simple`, not under it.
    logins: loginsOf(
      [index, ...extraIndexes].map((url) => url.replace(/\+?simple\/?$/, '')),
      netrc,
    ),
    env: variables({
      PIP_INDEX_URL: withoutLogin(index),
      PIP_EXTRA_INDEX_URL: extraIndexes.flatMap((url) => withoutLogin(url) ?? []).join(' '),
      PIP_TRUSTED_HOST: trustedHosts.join(' '),
    }),
  }
}

export function readGo(output: string, netrc: Netrc): Registries {
  const { GOPROXY, GOSUMDB, GONOSUMDB } = GoReport.parse(JSON.parse(output))
  // Each entry keeps its separator, which says when Go may move on to the next.
  const proxies = Array.from(GOPROXY.matchAll(/([^,|]+)([,|]?)/g)).flatMap(
    ([, entry = '', separator = '']) => {
      const name = entry.trim()
      if (name === 'direct' || name === 'off') return [{ url: '', proxy: name, separator }]
      const url = name.includes('://') ? name : `https://${name}`
      const proxy = withoutLogin(url)
      return proxy ? [{ url, proxy, separator }] : []
    },
  )
  // GOSUMDB is `off`, or `name[+key] [url]`.
  const [sumName = '', sumUrl] = GOSUMDB.split(' ')
  const sumOrigin = sumName === 'off' ? '' : (sumUrl ?? `https://${sumName.replace(/\+.*/, '')}`)
  return {
    origins: originsOf([...proxies.map(({ proxy }) => proxy), sumOrigin]),
    logins: loginsOf([...proxies.map(({ url }) => url), sumUrl ?? ''], netrc),
    env: variables({
      GOPROXY: proxies.map(({ proxy, separator }) => proxy + separator).join(''),
      GOSUMDB: `${sumName} ${withoutLogin(sumUrl ?? '') ?? ''}`.trim(),
      GONOSUMDB,
    }),
  }
}

function fromNpmSettings(settings: [string, unknown][]): Registries {
  const registries = settings.flatMap(([key, url]) =>
    NPM_REGISTRY_KEY.test(key) && typeof url === 'string' ? [{ key, url }] : [],
  )
  return {
    origins: originsOf(registries.map(({ url }) => url)),
    logins: loginsOf(registries.map(({ url }) => url)),
    env: variables(
      Object.fromEntries(
        registries.flatMap(({ key, url }) =>
          ['npm', 'pnpm'].map((tool) => [`${tool}_config_${key}`, withoutLogin(url)]),
        ),
      ),
    ),
  }
}

function webUrl(text: string): URL | undefined {
  const url = URL.parse(text)
  return url && ['http:', 'https:'].includes(url.protocol) ? url : undefined
}

function withoutLogin(text: string): string | undefined {
  const url = webUrl(text)
  return url && !url.pathname.includes(REDACTED) ? publicUrl(url) : undefined
}

function loginsOf(urls: string[], netrc?: Netrc): Login[] {
  return urls.flatMap((text) => {
    const url = text.includes(REDACTED) ? undefined : webUrl(text)
    return (url && loginAt(url, netrc?.get(url.host) ?? netrc?.get(url.hostname))) ?? []
  })
}

function originsOf(urls: string[]): string[] {
  return urls.flatMap((url) => webUrl(url)?.origin ?? [])
}

function variables(values: Record<string, string | undefined>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(values).flatMap(([name, value]) => (value ? [[name, value]] : [])),
  )
}
