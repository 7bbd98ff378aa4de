import { join } from 'node:path'
import { parse, stringify } from 'smol-toml'
import { z } from 'zod'
import { PLACEHOLDER } from '../login.ts'
import { loginsFor, originsOf, shownUrl, type Machine, type Registries } from '../registries.ts'

/** Cargo reads this file in every directory above a project, and prefers the project's own. */
const SETTINGS_FILE = '/.cargo/config.toml'

const CRATES_IO = 'crates-io'

/** Marks an index that is read by plain HTTP, and not by git. */
const SPARSE = /^sparse\+/

const tableOf = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.record(z.string(), z.object(shape).partial()).default({})

const Config = z.object({
  source: tableOf({ registry: z.string(), 'replace-with': z.string() }),
  registries: tableOf({ index: z.string(), token: z.string() }),
})

/** Gives Cargo the machine's registries, and its replacement for crates.io. */
export function cargoSettings({ env, home, read }: Machine): Registries {
  const dir = env.CARGO_HOME || join(home, '.cargo')
  // Cargo prefers the older name, which has no extension.
  const load = (name: string) =>
    Config.parse(parse(read(join(dir, name)) || read(join(dir, `${name}.toml`))))
  const [config, credentials] = [load('config'), load('credentials')]
  const variable = (name: string, key: string) =>
    env[`CARGO_REGISTRIES_${name.toUpperCase().replaceAll('-', '_')}_${key}`]

  const names = new Set([
    ...Object.keys(config.registries),
    ...Object.keys(config.source),
    ...Object.keys(env).flatMap(
      (name) =>
        /^CARGO_REGISTRIES_(.+)_INDEX$/.exec(name)?.[1]?.toLowerCase().replaceAll('_', '-') ?? [],
    ),
  ])
  names.delete(CRATES_IO)
  const registries = [...names].flatMap((name) => {
    const index =
      variable(name, 'INDEX') ??
      config.registries[name]?.index ??
      config.source[name]?.registry ??
      ''
    const url = index.replace(SPARSE, '')
    const shown = shownUrl(url)
    const token =
      variable(name, 'TOKEN') ??
      credentials.registries[name]?.token ??
      config.registries[name]?.token
    return shown
      ? [{ name, url, shown, token, index: (SPARSE.exec(index)?.[0] ?? '') + shown }]
      : []
  })
  if (registries.length === 0) return { origins: [], env: {}, logins: [] }

  // A replacement may itself be replaced. A set, since they could go in a circle.
  const chain = new Set([CRATES_IO])
  for (const name of chain) chain.add(config.source[name]?.['replace-with'] ?? name)
  const mirror = registries.find(({ name }) => name === [...chain].at(-1))

  const settings = stringify({
    // Cargo does not ask a registry that wants a token until it has one, which the worker replaces.
    registry: { 'global-credential-providers': ['cargo:token'] },
    registries: Object.fromEntries(
      registries.map(({ name, index, token }) => [name, { index, token: token && PLACEHOLDER }]),
    ),
    source: mirror && { [CRATES_IO]: { 'replace-with': mirror.name } },
  })
  return {
    origins: originsOf(registries.map(({ url }) => url)),
    // A registry keeps its crates beside `index`, not under it.
    logins: registries.flatMap(({ url, token }) =>
      loginsFor(url.replace(/\/index\/?$/, '/'), token),
    ),
    env: {},
    settings: { [SETTINGS_FILE]: settings },
    mirror: mirror?.shown,
  }
}
