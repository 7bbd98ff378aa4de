import { join } from 'node:path'
import { parse, stringify } from 'yaml'
import { z } from 'zod'
import { isMirror } from '../public-registries.ts'
import {
  loginsFor,
  originsOf,
  shownUrl,
  variables,
  type Machine,
  type Registries,
} from '../registries.ts'

/** Yarn reads this file in every directory above a project, and prefers the project's own. */
const SETTINGS_FILE = '/.yarnrc.yml'

const Registry = z.object({
  npmRegistryServer: z.string().optional(),
  npmAuthToken: z.string().optional(),
  npmAuthIdent: z.string().optional(),
})

const Yarnrc = Registry.extend({
  npmScopes: z.record(z.string(), Registry).default({}),
  npmRegistries: z.record(z.string(), Registry).default({}),
})

/** For Yarn 2 and later. They read none of npm's settings, so `npm` fills in what theirs leave out. */
export function yarnSettings(
  { env, home, read }: Machine,
  npm: Record<string, string>,
): Registries {
  const expand = (_key: unknown, value: unknown) =>
    typeof value === 'string'
      ? value.replaceAll(/\$\{(\w+)(?::?-([^}]*))?\}/g, (_, name, unset = '') => env[name] || unset)
      : value
  const own = Yarnrc.parse({
    ...parse(read(join(home, '.yarnrc.yml')), expand),
    ...variables({
      npmRegistryServer: env.YARN_NPM_REGISTRY_SERVER,
      npmAuthToken: env.YARN_NPM_AUTH_TOKEN,
      npmAuthIdent: env.YARN_NPM_AUTH_IDENT,
    }),
  })
  const registries = [
    own,
    ...Object.values(own.npmScopes),
    ...Object.entries(own.npmRegistries).map(([url, login]) => ({
      ...login,
      npmRegistryServer: url.replace(/^\/\//, 'https://'),
    })),
  ]

  const mirror = [shownUrl(own.npmRegistryServer), npm.YARN_REGISTRY, npm.npm_config_registry].find(
    isMirror,
  )
  const scopes = variables({
    ...Object.fromEntries(
      Object.entries(npm).flatMap(([name, url]) => {
        const scope = /^npm_config_@(.+):registry$/.exec(name)?.[1]
        return scope ? [[scope, url]] : []
      }),
    ),
    ...Object.fromEntries(
      Object.entries(own.npmScopes).map(([scope, it]) => [scope, shownUrl(it.npmRegistryServer)]),
    ),
  })
  const used = [mirror ?? [], Object.values(scopes)].flat().map((url) => new URL(url))
  const settings = stringify({
    npmRegistryServer: mirror,
    npmScopes: Object.fromEntries(
      Object.entries(scopes).map(([scope, npmRegistryServer]) => [scope, { npmRegistryServer }]),
    ),
    unsafeHttpWhitelist: used.filter((url) => url.protocol === 'http:').map((url) => url.hostname),
  })
  return {
    origins: originsOf(registries.flatMap(({ npmRegistryServer }) => npmRegistryServer ?? [])),
    logins: registries.flatMap((it) => loginsFor(it.npmRegistryServer ?? '', authorizationOf(it))),
    env: {},
    settings: used.length > 0 ? { [SETTINGS_FILE]: settings } : {},
    mirror,
  }
}

function authorizationOf({ npmAuthToken, npmAuthIdent }: z.output<typeof Registry>) {
  if (npmAuthToken) return `Bearer ${npmAuthToken}`
  if (!npmAuthIdent) return undefined
  return `Basic ${npmAuthIdent.includes(':') ? Buffer.from(npmAuthIdent).toString('base64') : npmAuthIdent}`
}
