import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { createSecureContext, type SecureContext } from 'node:tls'
import { CA_VARIABLES, trustedCertificates } from '@remit/core/certificates'
import pRetry from 'p-retry'
import { CA_FILE } from '../sandbox/inside/paths.ts'
import { discoverRegistries, type Registries } from './discover-registries.ts'
import { makeAuthority } from './make-authority.ts'

export interface OpenRegistries extends Registries {
  /** For answering a sandbox in the place of the mirrors that have a login. */
  tls?: SecureContext
  /** What a sandbox is shown: host paths by their path inside. */
  files: Record<string, string>
}

/** Finds this machine's registries, and writes in `dir` what a sandbox must trust to use them. */
export async function openRegistries(dir: string): Promise<OpenRegistries> {
  const caFile = join(dir, 'certificates.pem')
  const registries = await discoverRegistries()
  const hostnames = new Set(registries.logins.map(({ prefix }) => new URL(prefix).hostname))
  const own = hostnames.size > 0 ? await makeAuthority([...hostnames]) : undefined
  const certificates = [...trustedCertificates(process.env), own?.ca ?? ''].join('\n')
  // This is done once in a worker's life, so a disk that is full just now is waited out.
  await pRetry(() => writeFile(caFile, certificates), {
    retries: Infinity,
    factor: 1,
    unref: true,
    shouldRetry: ({ error }) => 'code' in error && error.code === 'ENOSPC',
  })
  return {
    ...registries,
    env: { ...Object.fromEntries(CA_VARIABLES.map((name) => [name, CA_FILE])), ...registries.env },
    files: { [CA_FILE]: caFile },
    tls: own && createSecureContext({ key: own.key, cert: own.cert }),
  }
}
