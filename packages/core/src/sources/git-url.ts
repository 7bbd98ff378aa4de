import { posix } from 'node:path'

const PROTOCOLS = ['https:', 'http:', 'ssh:', 'git:']

/**
 * A repository's address as git or a package manager spells it, if it is on a network. A relative
 * one is read against `own`, the address of the repository that names it.
 */
export function parseGitUrl(text: string, own?: URL): URL | null {
  // Git takes the repository's own URL for a folder.
  if (/^\.\.?\//.test(text))
    return own ? URL.parse(posix.join(own.pathname, text), own.origin) : null
  const url = URL.parse(
    text
      .replace(/^git\+/, '')
      .replace(/^github:/, 'https://github.com/')
      // `git@host:path`, which npm also accepts after `ssh://`.
      .replace(/^(?:ssh:\/\/(?![^/]*:\d+\/[^/]+\/.))?([^/:]+):(?!\/\/)/, 'ssh://$1/'),
  )
  return url && PROTOCOLS.includes(url.protocol) ? url : null
}
