import { KeyObject, webcrypto } from 'node:crypto'
import { isIP } from 'node:net'

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' }
const DAY_MS = 86_400_000

export interface Authority {
  /** The certificate for sandboxes to trust. Its key cannot leave this process. */
  ca: string
  /** A certificate with which the worker can answer a sandbox in this host's place. */
  identityFor(hostname: string): Promise<{ key: string; cert: string }>
}

export async function makeAuthority(): Promise<Authority> {
  const x509 = await import('@peculiar/x509')
  const makeKeys = (extractable: boolean) =>
    webcrypto.subtle.generateKey(ALGORITHM, extractable, ['sign', 'verify'])
  const caKeys = await makeKeys(false)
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

  async function identityFor(hostname: string) {
    const keys = await makeKeys(true)
    const value = hostname.replace(/^\[(.*)\]$/, '$1')
    const cert = await x509.X509CertificateGenerator.create({
      ...common,
      subject: 'CN=Package mirror',
      publicKey: keys.publicKey,
      extensions: [
        new x509.SubjectAlternativeNameExtension([{ type: isIP(value) ? 'ip' : 'dns', value }]),
        new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
        await x509.AuthorityKeyIdentifierExtension.create(caKeys.publicKey),
      ],
    })
    const key = KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString()
    return { key, cert: cert.toString('pem') }
  }

  return { ca: ca.toString('pem'), identityFor }
}
