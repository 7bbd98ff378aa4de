import { join } from 'node:path'
import { parse, stringify } from 'smol-toml'
import { z } from 'zod'
import { CONFIG_DIR } from '../../sandbox/inside/paths.ts'
import { basic } from '../login.ts'
import {
  aboveSimple,
  loginsFor,
  originsOf,
  shownUrl,
  type Machine,
  type Registries,
} from '../registries.ts'

const Index = z.object({
  url: z.string(),
  name: z.string().optional(),
  default: z.boolean().optional(),
  explicit: z.boolean().optional(),
  format: z.string().optional(),
})
type Index = z.output<typeof Index>

/** How indexes were named before `[[index]]`, and still are under `[pip]`. */
const Older = z.object({
  'index-url': z.string().optional(),
  'extra-index-url': z.array(z.string()).default([]),
})

const UvToml = Older.extend({
  index: z.array(Index).default([]),
  'index-strategy': z.string().optional(),
  pip: Older.optional(),
})

/** Gives uv the machine's indexes as its system-wide settings, which a project's own come before. */
export function uvSettings({ env, home, netrc, read }: Machine): Registries {
  const system = [...(env.XDG_CONFIG_DIRS || '/etc/xdg').split(':'), '/etc']
  const texts = env.UV_CONFIG_FILE
    ? [read(env.UV_CONFIG_FILE)]
    : [
        read(join(env.XDG_CONFIG_HOME || join(home, '.config'), 'uv/uv.toml')),
        system.map((dir) => read(join(dir, 'uv/uv.toml'))).find(Boolean) ?? '',
      ]
  const files = texts.map((text) => UvToml.parse(parse(text)))
  const all: Index[] = [
    ...fromVariable(env.UV_INDEX),
    ...fromVariable(env.UV_EXTRA_INDEX_URL),
    ...fromVariable(env.UV_DEFAULT_INDEX || env.UV_INDEX_URL).map((it) => ({
      ...it,
      default: true,
    })),
    ...files.flatMap((file) => [...file.index, ...fromOlder(file), ...fromOlder(file.pip)]),
  ]
  // Of several with one name, or several defaults, uv takes the first. In one file it refuses them.
  const indexes = all.filter(
    (it, at) =>
      !all
        .slice(0, at)
        .some((other) => (it.name && other.name === it.name) || (it.default && other.default)),
  )
  const shown = indexes.flatMap((it) => {
    const url = shownUrl(it.url)
    return url ? [{ ...it, url }] : []
  })
  if (shown.length === 0) return { origins: [], env: {}, logins: [] }

  function authorizationOf({ name }: Index) {
    const prefix = `UV_INDEX_${name?.toUpperCase().replaceAll(/[^A-Z\d]/g, '_')}`
    const [user = '', password = ''] = [env[`${prefix}_USERNAME`], env[`${prefix}_PASSWORD`]]
    return user || password ? basic(user, password) : undefined
  }

  const strategy =
    env.UV_INDEX_STRATEGY ?? files.map((file) => file['index-strategy']).find(Boolean)
  return {
    origins: originsOf(shown.map(({ url }) => url)),
    logins: indexes.flatMap((it) => loginsFor(aboveSimple(it.url), authorizationOf(it), netrc)),
    env: { XDG_CONFIG_DIRS: `${CONFIG_DIR}:/etc/xdg` },
    settings: {
      [`${CONFIG_DIR}/uv/uv.toml`]: stringify({ 'index-strategy': strategy, index: shown }),
    },
    mirror: shown.find((it) => it.default)?.url,
  }
}

/** URLs with spaces between them, each perhaps after `name=`. */
function fromVariable(value = ''): Index[] {
  return Array.from(value.matchAll(/(?:([\w.-]+)=)?(\S+)/g), ([, name, url = '']) => ({
    name,
    url,
  }))
}

function fromOlder(settings?: z.output<typeof Older>): Index[] {
  const url = settings?.['index-url']
  const extra = settings?.['extra-index-url'].map((each) => ({ url: each })) ?? []
  return url ? [...extra, { url, default: true }] : extra
}
