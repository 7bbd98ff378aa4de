import { createDecipheriv, hash } from 'node:crypto'
import { existsSync, realpathSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { parseXml, XmlElement } from '@rgrove/parse-xml'
import { PROXY_PORT } from '../../sandbox/inside/forward.ts'
import { CONFIG_DIR, MAVEN_RC } from '../../sandbox/inside/paths.ts'
import { basic } from '../login.ts'
import { loginsFor, originsOf, shownUrl, type Machine, type Registries } from '../registries.ts'
import { JAVA_OPTIONS, NON_PROXY_HOSTS } from './java.ts'

const SETTINGS_FILE = `${CONFIG_DIR}/maven/settings.xml`

/**
 * `mvn` and `mvnw` of every version run this first. Only properties from the command line reach
 * the tests' JVMs. Ours are the global settings, so that a project can still name its own with `-s`.
 */
const RC = `MAVEN_OPTS="${JAVA_OPTIONS} $MAVEN_OPTS"
set -- --global-settings ${SETTINGS_FILE} ${JAVA_OPTIONS} "$@"
`

const PROXIES = ['http', 'https'].map((protocol) => ({
  id: `remit-${protocol}`,
  protocol,
  host: '127.0.0.1',
  port: String(PROXY_PORT),
  nonProxyHosts: NON_PROXY_HOSTS,
}))

/** Gives Maven the proxy, and the mirrors and active repositories of the machine's settings. */
export function mavenSettings(machine: Machine): Registries {
  const { env, home, read } = machine
  const files = [join(home, '.m2/settings.xml'), ...globalSettings(machine)].flatMap((path) =>
    rootOf(read(path)),
  )
  const field = (element: XmlElement, path: string) =>
    (within([element], path)[0]?.text.trim() ?? '').replaceAll(
      /\$\{env\.(\w+)\}/g,
      (_, name: string) => env[name] ?? '',
    )

  function authorizationOf(id: string) {
    const server = within(files, 'servers/server').find((it) => field(it, 'id') === id)
    if (!server) return undefined
    const header = within([server], 'configuration/httpHeaders/property').find(
      (it) => field(it, 'name').toLowerCase() === 'authorization',
    )
    if (header) return field(header, 'value')
    const password = decryptPassword(field(server, 'password'), machine)
    return password ? basic(field(server, 'username'), password) : undefined
  }

  const located = (elements: XmlElement[]) =>
    elements.flatMap((element) => {
      const [id, real] = [field(element, 'id'), field(element, 'url')]
      const url = shownUrl(real)
      return url && field(element, 'blocked') !== 'true' ? [{ element, id, url, real }] : []
    })
  const active = within(files, 'activeProfiles/activeProfile').map(({ text }) => text.trim())
  const profiles = within(files, 'profiles/profile').filter(
    (it) => active.includes(field(it, 'id')) || field(it, 'activation/activeByDefault') === 'true',
  )
  const mirrors = located(within(files, 'mirrors/mirror')).map((it) => ({
    ...it,
    mirrorOf: field(it.element, 'mirrorOf'),
  }))
  const repositories = located(within(profiles, 'repositories/repository'))
  const plugins = located(within(profiles, 'pluginRepositories/pluginRepository'))
  const mirrorFor = (id: string) =>
    mirrors.find(({ mirrorOf }) => mirrorOf === id) ??
    mirrors.find(({ mirrorOf }) => covers(mirrorOf, id))
  const reached = [...mirrors, ...[...repositories, ...plugins].filter(({ id }) => !mirrorFor(id))]

  const repositoryXml = ({ element, id, url }: (typeof repositories)[number]) => ({
    id,
    url,
    releases: { enabled: field(element, 'releases/enabled') || 'true' },
    snapshots: { enabled: field(element, 'snapshots/enabled') || 'true' },
  })
  const settings = {
    proxies: { proxy: PROXIES },
    mirrors: { mirror: mirrors.map(({ id, url, mirrorOf }) => ({ id, url, mirrorOf })) },
    profiles: {
      profile: {
        id: 'remit',
        repositories: { repository: repositories.map(repositoryXml) },
        pluginRepositories: { pluginRepository: plugins.map(repositoryXml) },
      },
    },
    activeProfiles: { activeProfile: 'remit' },
  }
  return {
    origins: originsOf(reached.map(({ url }) => url)),
    logins: reached.flatMap(({ id, real }) => loginsFor(real, authorizationOf(id))),
    env: {},
    settings: { [MAVEN_RC]: RC, [SETTINGS_FILE]: toXml('settings', settings) },
    mirror: (mirrorFor('central') ?? repositories.find(({ id }) => id === 'central'))?.url,
  }
}

/** The settings of the Maven on `PATH`, which many edit in place of their own. */
function globalSettings({ env }: Machine): string[] {
  const programs = (env.PATH ?? '').split(delimiter).map((dir) => join(dir, 'mvn'))
  const mvn = programs.find((path) => existsSync(path))
  return mvn ? [join(realpathSync(mvn), '../../conf/settings.xml')] : []
}

function covers(mirrorOf: string, id: string): boolean {
  const patterns = mirrorOf.split(',').map((pattern) => pattern.trim())
  return !patterns.includes(`!${id}`) && patterns.some((it) => [id, '*', 'external:*'].includes(it))
}

/** Undoes `mvn --encrypt-password`. Empty if the master password does not fit. */
function decryptPassword(password: string, { home, read }: Machine): string {
  const sealed = (text = '') => /(?<!\\)\{([A-Za-z\d+/]{24,}=*)\}/.exec(text)?.[1]
  const security = rootOf(read(join(home, '.m2/settings-security.xml')))
  const [secret, master] = [sealed(password), sealed(within(security, 'master')[0]?.text)]
  if (!secret || !master) return password
  try {
    return decrypt(secret, decrypt(master, 'settings.security'))
  } catch {
    return ''
  }
}

/** As plexus-cipher lays it out: 8 bytes of salt, the padding's length, the cipher text, the padding. */
function decrypt(sealed: string, passphrase: string): string {
  const bytes = Buffer.from(sealed, 'base64')
  const key = hash(
    'sha256',
    Buffer.concat([Buffer.from(passphrase), bytes.subarray(0, 8)]),
    'buffer',
  )
  const cipher = createDecipheriv('aes-128-cbc', key.subarray(0, 16), key.subarray(16))
  const body = bytes.subarray(9, bytes.length - bytes.readUInt8(8))
  return Buffer.concat([cipher.update(body), cipher.final()]).toString()
}

/** Nothing, for a file that is absent or not XML. */
function rootOf(text: string): XmlElement[] {
  try {
    const { root } = parseXml(text.trimStart(), { ignoreUndefinedEntities: true })
    return root ? [root] : []
  } catch {
    return []
  }
}

function within(parents: XmlElement[], path: string): XmlElement[] {
  const step = (elements: XmlElement[], name: string) =>
    elements
      .flatMap(({ children }) => children)
      .filter((child) => child instanceof XmlElement)
      .filter((child) => child.name === name)
  return path.split('/').reduce(step, parents)
}

type Xml = string | Xml[] | { [name: string]: Xml }

function toXml(name: string, value: Xml): string {
  if (Array.isArray(value)) return value.map((each) => toXml(name, each)).join('')
  const content =
    typeof value === 'string'
      ? value.replaceAll('&', '&amp;').replaceAll('<', '&lt;')
      : `\n${Object.entries(value)
          .map(([key, each]) => toXml(key, each))
          .join('')}`
  return `<${name}>${content}</${name}>\n`
}
