/** What the worker adds to reads of a private package mirror. It never enters a sandbox. */
export interface Login {
  /** The URL, ending in `/`, under which it applies, as the sandbox spells it. */
  prefix: string
  /** The same as the mirror spells it. They differ if its path holds a token. */
  realPrefix: string
  authorization?: string
}

/** Stands in a sandbox for a token. */
export const PLACEHOLDER = 'remit-login'

/** Long, and not a name made of words and small numbers. */
const isToken = (segment: string) =>
  segment.length >= 16 &&
  !segment.split(/[-_.+@]/).every((word) => /^(?:[A-Z]?[a-z]+)*\d{0,4}[a-z]?$/.test(word))

/** Where registries describe the account, or hand out its tokens. */
const ACCOUNT_PATH =
  /\/-\/(?:npm\/v1\/(?:tokens|user)|whoami|user\/)|\/api\/npm\/(?:[^/]+\/)?auth(?:$|\/(?!-\/))/i

/** A shorter secret cannot be told from ordinary text. */
const MIN_SECRET_CHARS = 8

export const basic = (user: string, password: string) =>
  `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`

/** A registry's URL as a sandbox may know it. */
export function publicUrl({ origin, pathname }: URL): string {
  const segments = pathname.split('/')
  return origin + segments.map((it, at) => (isToken(it) ? `${PLACEHOLDER}-${at}` : it)).join('/')
}

/** Null if there is nothing to add. A login in the URL comes before `authorization`. */
export function loginAt(url: URL, authorization?: string): Login | null {
  const folder = new URL(url.pathname.replace(/\/?$/, '/'), url.origin)
  const { username, password } = url
  const login = {
    prefix: publicUrl(folder),
    realPrefix: folder.href,
    authorization:
      username || password
        ? basic(decodeURIComponent(username), decodeURIComponent(password))
        : authorization,
  }
  return login.authorization || login.prefix !== login.realPrefix ? login : null
}

/** Where a sandbox's request really goes, and as whom. Only reads of the mirror get its login. */
export function applyLogin(
  logins: readonly Login[],
  method: string | undefined,
  url: URL,
): { url: URL; login?: Login } {
  const path = url.pathname.replaceAll(/%([\da-f]{2})/gi, (_, hex: string) =>
    String.fromCodePoint(Number.parseInt(hex, 16)),
  )
  // A server may decode a path before it resolves it.
  const isPlain = !/[/\\]\.\.?(?:[/\\;]|$)|\/\/|%/.test(path) && !ACCOUNT_PATH.test(path)
  if (!isPlain || (method !== 'GET' && method !== 'HEAD')) return { url }
  const asked = url.origin + url.pathname + url.search
  const [match] = logins
    .flatMap((login) => [login.prefix, login.realPrefix].map((prefix) => ({ login, prefix })))
    .filter(({ prefix }) => asked.startsWith(prefix))
    .toSorted(
      (a, b) =>
        b.prefix.length - a.prefix.length ||
        Number(!a.login.authorization) - Number(!b.login.authorization),
    )
  if (!match) return { url }
  const { login, prefix } = match
  return { url: new URL(login.realPrefix + asked.slice(prefix.length)), login }
}

/** Takes a login out of what its mirror says, leaving URLs that work from the sandbox. */
export function withoutLogin(text: string, { prefix, realPrefix, authorization }: Login): string {
  const shown = prefix.split('/')
  let clean = text
  for (const [at, segment] of realPrefix.split('/').entries()) {
    if (segment !== shown[at]) clean = clean.replaceAll(segment, shown[at] ?? '')
  }
  const [scheme, token = ''] = authorization?.split(' ') ?? []
  const pair = scheme === 'Basic' ? Buffer.from(token, 'base64').toString() : token
  const secret = pair.slice(pair.indexOf(':') + 1) || pair.slice(0, -1)
  const forms = [token, secret, encodeURIComponent(secret), Buffer.from(secret).toString('base64')]
  for (const form of secret.length < MIN_SECRET_CHARS ? [] : forms) {
    clean = clean.replaceAll(form, PLACEHOLDER)
  }
  return clean
}
