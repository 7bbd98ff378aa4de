import type { RepositoryPolicy } from '@remit/core'
import { destinationOf, parseAuthority } from '../egress/allow-list.ts'
import type { Registries } from '../egress/registries.ts'
import { toolchainEnv } from '../sandbox/toolchains.ts'

const LOOPBACK = ['localhost', '127.0.0.1', '[::1]']

/** The variables of a repository's commands. Its own come last, and its `PATH` before ours. */
export function slotEnv(
  registries: Pick<Registries, 'origins' | 'env'>,
  { hosts, env }: Pick<RepositoryPolicy, 'hosts' | 'env'>,
  mounts: readonly string[],
): Record<string, string> {
  const loopback = [
    ...registries.origins.map((origin) => destinationOf(new URL(origin))),
    ...hosts.map(parseAuthority),
  ].flatMap((to) => (to?.port && LOOPBACK.includes(to.hostname) ? `${to.hostname}:${to.port}` : []))
  const own = env.PATH?.split(':').filter((dir) => dir !== '$PATH') ?? []
  return {
    ...registries.env,
    ...env,
    PATH: [...own, toolchainEnv(mounts, process.env.PATH).PATH].join(':'),
    REMIT_LOOPBACK_HOSTS: loopback.join(' '),
  }
}
