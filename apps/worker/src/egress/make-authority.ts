import { KeyObject, webcrypto } from 'node:crypto'
import { isIP } from 'node:net'

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' }
const DAY_MS = 86_400_000

export interface Authority {
  /** The certificate for clients to trust. Its key is thrown away, so it can sign nothing more. */
  ca: string
  key: string
  cert: string
}

/** Makes a certificate for these hosts, with which the worker can answer a sandbox in their place. */
export async function makeAuthority(hostnames: readonly string[]): Promise<Authority> {
  const x509 = await import('@peculiar/x509')
  const makeKeys = () => webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify'])
  const [caKeys, keys] = await Promise.all([makeKeys(), makeKeys()])
  const common = {
    issuer: `CN=Remit ${webcrypto.randomUUID()}`,
    notBefore: new Date(Date.now() - DAY_MS),
    notAfter: new Date(Date.now() + 3650 * DAY_MS),
    signingAlgorithm: ALGORITHM,
    signingKey: caKeys.privateKey,
  }
  const ca = await x509.X509CertificateGenerator.create({
    ...common,
    subject: common.issuer,
    publicKey: caKeys.publicKey,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(caKeys.publicKey),
    ],
  })
  const names = hostnames.map((hostname) => hostname.replace(/^\[(.*)\]$/, '$1'))
  const cert = await x509.X509CertificateGenerator.create({
    ...common,
    subject: 'CN=Package mirror',
    publicKey: keys.publicKey,
    extensions: [
      new x509.SubjectAlternativeNameExtension(
        names.map((value) => ({ type: isIP(value) ? 'ip' : 'dns', value })),
      ),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      await x509.AuthorityKeyIdentifierExtension.create(caKeys.publicKey),
    ],
  })
  const key = KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString()
  return { ca: ca.toString('pem'), cert: cert.toString('pem'), key }
}
