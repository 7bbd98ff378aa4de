import { mkdir, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { createSecureContext, type SecureContext } from 'node:tls'
import { makeCache } from '@remit/core'
import { CA_VARIABLES, trustedCertificates } from '@remit/core/certificates'
import pRetry from 'p-retry'
import { CA_FILE, CONFIG_DIR, TRUST_STORE } from '../sandbox/inside/paths.ts'
import { discoverRegistries, type Discovered } from './discover-registries.ts'
import { makeAuthority } from './make-authority.ts'
import type { Variables } from './registries.ts'
import { trustStore } from './settings/java.ts'

/** `mvnw` downloads with wget, which reads no variable for its certificates. */
const WGETRC = `${CONFIG_DIR}/wgetrc`

export interface OpenRegistries extends Omit<Discovered, 'settings'> {
  /** For answering a sandbox in a host's place. */
  tlsFor(hostname: string): Promise<SecureContext>
  /** What a sandbox is shown: host paths by their path inside. */
  files: Record<string, string>
}

/** Finds this machine's registries, and writes in `dir` what a sandbox needs to use them. */
export async function openRegistries(
  dir: string,
  env: Variables = process.env,
): Promise<OpenRegistries> {
  const [{ settings, ...registries }, authority] = await Promise.all([
    discoverRegistries(env),
    makeAuthority(),
  ])
  const certificates = [...trustedCertificates(env), authority.ca]
  const contents = Object.entries({
    ...settings,
    [CA_FILE]: certificates.join('\n'),
    [TRUST_STORE]: trustStore(certificates),
    [WGETRC]: `ca_certificate = ${CA_FILE}\n`,
  })
  const onHost = (path: string) => join(dir, 'registries', path)
  for (const [path, content] of contents) await writePatiently(onHost(path), content)

  const contexts = makeCache<SecureContext>(() => Infinity)
  return {
    ...registries,
    env: {
      ...Object.fromEntries(CA_VARIABLES.map((name) => [name, CA_FILE])),
      SYSTEM_WGETRC: WGETRC,
      ...registries.env,
    },
    files: Object.fromEntries(contents.map(([path]) => [path, onHost(path)])),
    tlsFor: (hostname) =>
      contexts.get(hostname, async () =>
        createSecureContext(await authority.identityFor(hostname)),
      ),
  }
}

/** This is done once in a worker's life, so a disk that is full just now is waited out. */
function writePatiently(path: string, content: string | Buffer): Promise<void> {
  const write = async () => {
    await mkdir(dirname(path), { recursive: true })
    await writeFile(path, content)
  }
  return pRetry(write, {
    retries: Infinity,
    factor: 1,
    unref: true,
    shouldRetry: ({ error }) => 'code' in error && error.code === 'ENOSPC',
  })
}
