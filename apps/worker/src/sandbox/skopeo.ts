// Talks to image registries, through skopeo. It finds the logins of `docker login` and its like by itself.
import { createHash } from 'node:crypto'
import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { PermanentError } from '@remit/core'
import { execa } from 'execa'
import pRetry from 'p-retry'
import { z } from 'zod'

const LOOK_UP_MINUTES = 3
const DOWNLOAD_MINUTES = 60
const MAX_DETAIL_CHARS = 600

/** As images spell it. */
const ARCHITECTURE = process.arch === 'x64' ? 'amd64' : process.arch

const LOOPBACK = /^(?:localhost|127(?:\.\d{1,3}){3})(?::\d+)?$/

const imageConfig = z.object({
  os: z.string(),
  architecture: z.string(),
  config: z.object({ Env: z.array(z.string()).nullish() }).nullish(),
})

/** Only a person can mend it. The message names the cause and the fix. */
export class ImageError extends PermanentError {
  override name = 'ImageError'
}

export interface SkopeoSettings {
  /** All the certificates that this machine trusts, as PEM. */
  caFile: string
  /** How often a registry that is down is asked again. The waits double from a second. */
  retries: number
  signal: AbortSignal
}

/** Splits `[registry/]path[:tag][@digest]` as Docker does. */
export function parseImageName(name: string) {
  const [tagged = '', digest] = name.split('@')
  const [first = '', ...rest] = tagged.split('/')
  const registry = rest.length > 0 && /[.:]|^localhost$/.test(first) ? first : 'docker.io'
  const repository = tagged.replace(/:[^:/]+$/, '')
  return { registry, repository, digest, mayUsePlainHttp: LOOPBACK.test(registry) }
}

/** The digest that a name has now. That of an index holds for workers of every architecture. */
export async function lookUpDigest(name: string, settings: SkopeoSettings): Promise<string> {
  const { digest, mayUsePlainHttp } = parseImageName(name)
  if (digest) return digest
  const args = ['inspect', '--raw', `--tls-verify=${!mayUsePlainHttp}`, `docker://${name}`]
  const manifest = await skopeo(name, args, LOOK_UP_MINUTES, settings)
  return `sha256:${createHash('sha256').update(manifest).digest('hex')}`
}

/** Downloads the image for this machine to `layout`, an OCI `directory:tag`. Returns its `Env`. */
export async function download(
  name: string,
  digest: string,
  layout: string,
  settings: SkopeoSettings,
): Promise<string[]> {
  const { repository, mayUsePlainHttp } = parseImageName(name)
  const source = `${repository}@${digest}`
  const copy = [
    ...(hasSignaturePolicy() ? [] : ['--insecure-policy']),
    'copy',
    '--quiet',
    '--remove-signatures',
    `--src-tls-verify=${!mayUsePlainHttp}`,
    // umoci 0.4 cannot read zstd.
    '--dest-compress-format=gzip',
    `docker://${source}`,
    `oci:${layout}`,
  ]
  await skopeo(source, copy, DOWNLOAD_MINUTES, settings)
  const inspect = ['inspect', '--config', `oci:${layout}`]
  const printed = await skopeo(source, inspect, LOOK_UP_MINUTES, { ...settings, retries: 0 })
  const { os, architecture, config } = imageConfig.parse(JSON.parse(printed.toString()))
  if (os === 'linux' && architecture === ARCHITECTURE) return config?.Env ?? []
  throw new ImageError(
    `The image ${name} is for ${os}/${architecture}, and this worker is linux/${ARCHITECTURE}. Name an image that is built for it.`,
  )
}

/** The machine's own rules on signatures hold. Without such a file, skopeo would copy nothing. */
const hasSignaturePolicy = () =>
  ['/etc', join(homedir(), '.config')].some((dir) =>
    existsSync(join(dir, 'containers/policy.json')),
  )

async function skopeo(
  name: string,
  args: string[],
  minutes: number,
  { caFile, retries, signal }: SkopeoSettings,
): Promise<Buffer> {
  async function attempt(count: number) {
    const result = await execa('skopeo', args, {
      env: { SSL_CERT_FILE: caFile },
      stdin: 'ignore',
      encoding: 'buffer',
      stripFinalNewline: false,
      timeout: minutes * 60_000,
      cancelSignal: signal,
      reject: false,
    })
    signal.throwIfAborted()
    if (!result.failed) return Buffer.from(result.stdout)
    const said = result.timedOut
      ? `it did not finish within ${minutes} minutes`
      : fatalMessage(Buffer.from(result.stderr ?? []).toString() || (result.shortMessage ?? ''))
    const refusal = explainRefusal(name, said)
    if (!refusal && !result.timedOut && count <= retries) throw new Error(said)
    const problem =
      refusal ??
      `The image ${name} could not be fetched. Check that the worker can reach ${parseImageName(name).registry}, through HTTPS_PROXY if it needs one.`
    throw new ImageError(`${problem}\nskopeo: ${said.slice(-MAX_DETAIL_CHARS)}`)
  }
  const shouldRetry = ({ error }: { error: Error }) => !(error instanceof ImageError)
  return await pRetry(attempt, { retries, signal, shouldRetry })
}

/** skopeo ends with `time="…" level=fatal msg="…"`. */
function fatalMessage(stderr: string): string {
  const quoted = /level=fatal msg="(.*)"/.exec(stderr)?.[1]
  return (quoted?.replaceAll('\\"', '"').replaceAll('\\n', ' ') ?? stderr)
    .replace(/^Error parsing image name "[^"]*": /, '')
    .trim()
}

/** The cause and the fix, if asking again would not help. */
function explainRefusal(name: string, said: string): string | undefined {
  const { registry, digest } = parseImageName(name)
  // The name is quoted, and may hold any of the words below.
  const reason = said.replaceAll(/\S*\/\S*[/:@]\S*/g, '')
  if (/no image found in (?:manifest list|image index)/.test(reason)) {
    return `The image ${name} has no build for linux/${ARCHITECTURE}, which this worker is. Name an image that has one.`
  }
  if (/manifest unknown|name unknown|: not found|404 \(?Not Found/i.test(reason)) {
    return digest
      ? `The registry does not have ${name}. If the image was deleted, change \`image\` in the Policy, or start a new Ticket.`
      : `The registry has no image ${name}. Correct the name or the tag in the Policy's \`image\`.`
  }
  if (reason.includes('Proxy Authentication Required')) {
    return `The proxy refused to reach ${registry}. Check the login in HTTPS_PROXY.`
  }
  // Docker Hub answers in this way for a name that does not exist, too.
  if (
    /unauthorized: |denied: |authentication required|invalid username|40[13] \(?(?:Unauth|Forb)/i.test(
      reason,
    )
  ) {
    return `The registry refused access to ${name}. Check the name. If the image is private, run \`skopeo login --authfile ~/.docker/config.json ${registry}\` or \`docker login ${registry}\` as the user who runs the worker.`
  }
  if (reason.includes('x509: ')) {
    return `The certificate of ${registry} is not trusted. Give the worker its CA in NODE_EXTRA_CA_CERTS.`
  }
  if (reason.includes('HTTP response to HTTPS client')) {
    return `${registry} speaks plain HTTP, which Remit allows only on loopback. Serve it over HTTPS.`
  }
  if (reason.includes('Source image rejected')) {
    return `The worker's containers/policy.json rejects the image ${name}. Allow it there, or name another.`
  }
  if (reason.includes('no space left on device')) {
    return `The worker's disk is too full for the image ${name}. Make room in REMIT_DATA_DIR.`
  }
  return undefined
}
