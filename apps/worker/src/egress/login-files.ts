import { basic, loginAt, type Login } from './login.ts'
import type { Variables } from './registries.ts'

/** The `Authorization` that a `.netrc` gives each host. Its `default` entry is for no mirror. */
export function readNetrc(text: string): Map<string, string> {
  const entries = text.replaceAll(/^\s*#.*/gm, '').split(/(?:^|\s)(?=machine\s|default(?:\s|$))/)
  const hosts = new Map<string, string>()
  for (const entry of entries) {
    const field = (name: string) =>
      new RegExp(String.raw`(?:^|\s)${name}\s+(?:"([^"]*)"|(\S+))`).exec(entry)?.slice(1).join('')
    const [host, password] = [field('machine')?.toLowerCase(), field('password')]
    if (host && password && !hosts.has(host)) hosts.set(host, basic(field('login') ?? '', password))
  }
  return hosts
}

/** npm prints no login, so its files are read, the later over the earlier, and then its variables. */
export function readNpmrc(texts: string[], env: Variables): Record<string, string> {
  const expand = (text: string) =>
    text.replaceAll(/\$\{(\w+)\??\}/g, (_, name: string) => env[name] ?? '')
  const lines = expand(texts.join('\n')).matchAll(/^[ \t]*([^\s;#=]+)[ \t]*=[ \t]*(.*?)\s*$/gm)
  const variables = Object.entries(env).flatMap(([name, value]) => {
    const key = /^npm_config_(.+)/i.exec(name)?.[1]
    return key && value ? [[key.startsWith('//') ? key : key.toLowerCase(), value]] : []
  })
  return Object.fromEntries([
    ...Array.from(lines, ([, key, value = '']) => [key, value.replace(/^(["'])(.*)\1$/, '$2')]),
    ...variables,
  ])
}

/** Each `//host/path/:_authToken` and its like. It goes over plain HTTP only if a registry does. */
export function npmLogins(settings: Record<string, string>, origins: string[]): Login[] {
  const scopes = new Set(Object.keys(settings).flatMap((key) => /^\/\/.+(?=:)/.exec(key) ?? []))
  return [...scopes].flatMap((scope) => {
    const { _authToken, _auth, username, _password } = Object.fromEntries(
      ['_authToken', '_auth', 'username', '_password'].map((key) => [
        key,
        settings[`${scope}:${key}`],
      ]),
    )
    const authorization =
      (_authToken && `Bearer ${_authToken}`) ||
      (_auth && `Basic ${_auth}`) ||
      (username && _password && basic(username, Buffer.from(_password, 'base64').toString()))
    const plain = URL.parse(`http:${scope}`)
    const url = plain && origins.includes(plain.origin) ? plain : URL.parse(`https:${scope}`)
    return (url && authorization && loginAt(url, authorization)) || []
  })
}
