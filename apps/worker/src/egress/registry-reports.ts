import { z } from 'zod'

export interface Registries {
  /** Such as `https://mirror.example.com:8443`. */
  origins: string[]
  /** Points the sandbox's package managers at the same registries, without their logins. */
  env: Record<string, string>
}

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

export function readNpm(output: string): Registries {
  const lines = output.matchAll(/^(\S+) = "(.*)"\s*$/gm)
  return fromNpmSettings(Array.from(lines, ([, key = '', value]) => [key, value]))
}

export function readPnpm(output: string): Registries {
  const settings = z.record(z.string(), z.unknown()).parse(JSON.parse(output))
  const { origins, env } = fromNpmSettings(Object.entries(settings))
  return {
    origins,
    env: { ...env, ...variables({ pnpm_config_registry: env.npm_config_registry }) },
  }
}

/** Yarn 1 and its successors name the setting differently. */
export function readYarn(variable: string): (output: string) => Registries {
  return (output) => ({
    origins: originsOf([output]),
    env: variables({ [variable]: withoutLogin(output)?.replace(/\/$/, '') }),
  })
}

export function readPip(output: string): Registries {
  const { index, extraIndexes, downloads, trustedHosts } = PipReport.parse(JSON.parse(output))
  return {
    origins: originsOf([index, ...extraIndexes, ...downloads]),
    env: variables({
      PIP_INDEX_URL: withoutLogin(index),
      PIP_EXTRA_INDEX_URL: extraIndexes.flatMap((url) => withoutLogin(url) ?? []).join(' '),
      PIP_TRUSTED_HOST: trustedHosts.join(' '),
    }),
  }
}

export function readGo(output: string): Registries {
  const { GOPROXY, GOSUMDB, GONOSUMDB } = GoReport.parse(JSON.parse(output))
  // Each entry keeps its separator, which says when Go may move on to the next.
  const proxies = Array.from(GOPROXY.matchAll(/([^,|]+)([,|]?)/g)).flatMap(
    ([, entry = '', separator = '']) => {
      const proxy = goProxy(entry.trim())
      return proxy ? [{ proxy, separator }] : []
    },
  )
  // GOSUMDB is `off`, or `name[+key] [url]`.
  const [sumName = '', sumUrl] = GOSUMDB.split(' ')
  const sumOrigin = sumName === 'off' ? '' : (sumUrl ?? `https://${sumName.replace(/\+.*/, '')}`)
  return {
    origins: originsOf([...proxies.map(({ proxy }) => proxy), sumOrigin]),
    env: variables({
      GOPROXY: proxies.map(({ proxy, separator }) => proxy + separator).join(''),
      GOSUMDB: `${sumName} ${withoutLogin(sumUrl ?? '') ?? ''}`.trim(),
      GONOSUMDB,
    }),
  }
}

function goProxy(entry: string): string | undefined {
  if (entry === 'direct' || entry === 'off') return entry
  return withoutLogin(entry.includes('://') ? entry : `https://${entry}`)
}

function fromNpmSettings(settings: [string, unknown][]): Registries {
  const registries = settings.flatMap(([key, url]) =>
    NPM_REGISTRY_KEY.test(key) && typeof url === 'string' ? [{ key, url }] : [],
  )
  return {
    origins: originsOf(registries.map(({ url }) => url)),
    env: variables(
      Object.fromEntries(
        registries.map(({ key, url }) => [`npm_config_${key}`, withoutLogin(url)]),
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
  return url && !url.pathname.includes(REDACTED) ? url.origin + url.pathname : undefined
}

function originsOf(urls: string[]): string[] {
  return urls.flatMap((url) => webUrl(url)?.origin ?? [])
}

function variables(values: Record<string, string | undefined>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(values).flatMap(([name, value]) => (value ? [[name, value]] : [])),
  )
}
