import { hash } from 'node:crypto'
import { PROXY_PORT } from '../../sandbox/inside/forward.ts'
import { TRUST_STORE } from '../../sandbox/inside/paths.ts'

/** The store holds nothing secret, and Java reads its certificates without this. */
const STORE_PASSWORD = 'changeit'

export const NON_PROXY_HOSTS = 'localhost|127.*|[::1]|0.0.0.0|sandbox'

/**
 * Java reads neither the proxy's variables nor a PEM file. These go to Maven and Gradle, which hand
 * them to the tests' JVMs. With `JAVA_TOOL_OPTIONS`, every JVM would print a line to stderr.
 */
export const JAVA_PROPERTIES = {
  'http.proxyHost': '127.0.0.1',
  'http.proxyPort': String(PROXY_PORT),
  'https.proxyHost': '127.0.0.1',
  'https.proxyPort': String(PROXY_PORT),
  'javax.net.ssl.trustStore': TRUST_STORE,
}

export const JAVA_OPTIONS = Object.entries(JAVA_PROPERTIES)
  .map(([name, value]) => `-D${name}=${value}`)
  .join(' ')

/** PEM certificates in the JKS format, which every JDK reads. Starting `keytool` would take seconds. */
export function trustStore(certificates: string[]): Buffer {
  const integer = (value: number, bytes: number) =>
    Buffer.from(value.toString(16).padStart(bytes * 2, '0'), 'hex')
  const text = (value: string) => [integer(value.length, 2), Buffer.from(value)]
  const [magic, version, trustedEntry, createdAt] = [0xfeedfeed, 2, 2, 0]
  const entries = certificates.flatMap((pem, at) => {
    const der = Buffer.from(pem.replaceAll(/-----.+?-----/g, ''), 'base64')
    const head = [integer(trustedEntry, 4), ...text(`ca-${at}`), integer(createdAt, 8)]
    return [...head, ...text('X.509'), integer(der.length, 4), der]
  })
  const counts = [magic, version, certificates.length].map((value) => integer(value, 4))
  const body = Buffer.concat([...counts, ...entries])
  const salt = [Buffer.from(STORE_PASSWORD, 'utf16le').swap16(), Buffer.from('Mighty Aphrodite')]
  return Buffer.concat([body, hash('sha1', Buffer.concat([...salt, body]), 'buffer')])
}
