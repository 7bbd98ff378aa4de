// Talks to image registries, through skopeo. It finds the logins of `docker login` by itself.
import { hash } from 'node:crypto'
import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join } from 'node:path'
import { PermanentError } from '@remit/core'
import { execa } from 'execa'
import pRetry from 'p-retry'
import { z } from 'zod'

const LOOK_UP_MINUTES = 3
const DOWNLOAD_MINUTES = 60
const MAX_OUTPUT_CHARS = 600

/** As images spell it. */
const ARCHITECTURE = process.arch === 'x64' ? 'amd64' : process.arch

const LOOPBACK = /^(?:localhost|127(?:\.\d{1,3}){3})(?::\d+)?$/

const imageConfig = z.object({
  os: z.string(),
  architecture: z.string(),
  config: z.object({ Env: z.array(z.string()).nullish() }).nullish(),
})

interface Problem {
  what: string
  fix: string
}

/** Only a person can fix it. `stderr` is from the tool that failed. */
export class ImageError extends PermanentError {
  override name = 'ImageError'
  detail: string
  fix: string

  constructor({ what, fix }: Problem, stderr = '') {
    const output = stderr.trim().slice(-MAX_OUTPUT_CHARS)
    super(`${what} ${fix}\n${output}`.trim())
    this.detail = `${what}\n${output}`.trim()
    this.fix = fix
  }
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
  return `sha256:${hash('sha256', manifest)}`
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
  throw new ImageError({
    what: `The image ${name} is for ${os}/${architecture}, and the worker is linux/${ARCHITECTURE}.`,
    fix: 'Name an image that is built for the worker.',
  })
}

/** The machine's own rules on signatures hold. Without such a file, skopeo would copy nothing. */
const hasSignaturePolicy = () =>
  ['/etc', join(homedir(), '.config')].some((dir) =>
    existsSync(join(dir, 'containers/policy.json')),
  )

/** skopeo looks here for logins first, and fails if root has made /run/containers its own. */
const hasRuntimeDir = () =>
  Boolean(process.env.XDG_RUNTIME_DIR) || existsSync(`/run/containers/${process.getuid?.()}`)

async function skopeo(
  name: string,
  args: string[],
  minutes: number,
  { caFile, retries, signal }: SkopeoSettings,
): Promise<Buffer> {
  async function attempt(count: number) {
    const result = await execa('skopeo', args, {
      env: { SSL_CERT_FILE: caFile, ...(!hasRuntimeDir() && { XDG_RUNTIME_DIR: dirname(caFile) }) },
      stdin: 'ignore',
      encoding: 'buffer',
      stripFinalNewline: false,
      timeout: minutes * 60_000,
      cancelSignal: signal,
      reject: false,
    })
    signal.throwIfAborted()
    if (!result.failed) return Buffer.from(result.stdout)
    const stderr = result.timedOut
      ? `it did not finish within ${minutes} minutes`
      : fatalMessage(Buffer.from(result.stderr ?? []).toString() || (result.shortMessage ?? ''))
    const refusal = explainRefusal(name, stderr)
    if (!refusal && !result.timedOut && count <= retries) throw new Error(stderr)
    const unreachable = {
      what: `The image ${name} could not be fetched.`,
      fix: `Check that the worker can reach ${parseImageName(name).registry}, through HTTPS_PROXY if it needs one.`,
    }
    throw new ImageError(refusal ?? unreachable, stderr)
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

/** Undefined if asking again may help. */
function explainRefusal(name: string, stderr: string): Problem | undefined {
  const { registry, digest } = parseImageName(name)
  const refusals = [
    {
      sign: /no image found in (?:manifest list|image index)/,
      what: `The image ${name} has no build for linux/${ARCHITECTURE}.`,
      fix: 'Name an image that is built for the worker.',
    },
    {
      sign: /manifest unknown|name unknown|: not found|404 \(?Not Found/i,
      what: `The registry has no image ${name}.`,
      fix: digest
        ? 'If the image was deleted, change the `image` setting, or start a new Ticket.'
        : "Correct the name or the tag in the repository's `image` setting.",
    },
    {
      sign: /Proxy Authentication Required/,
      what: `The proxy refused to reach ${registry}.`,
      fix: 'Check the login in HTTPS_PROXY.',
    },
    {
      // Docker Hub answers in this way for a name that does not exist, too.
      sign: /unauthorized: |denied: |authentication required|invalid username|40[13] \(?(?:Unauthorized|Forbidden)/i,
      what: `The registry refused access to ${name}.`,
      fix: `Check the name. If the image is private, log in as the user who runs the worker: skopeo login --authfile ~/.docker/config.json ${registry}`,
    },
    {
      sign: /x509: /,
      what: `The certificate of ${registry} is not trusted.`,
      fix: 'Give the worker its CA in NODE_EXTRA_CA_CERTS.',
    },
    {
      sign: /HTTP response to HTTPS client/,
      what: `${registry} speaks plain HTTP, which Remit allows only on loopback.`,
      fix: 'Serve it over HTTPS.',
    },
    {
      sign: /Source image rejected/,
      what: `The worker's containers/policy.json rejects the image ${name}.`,
      fix: 'Allow it there, or name another.',
    },
    {
      sign: /no space left on device/,
      what: `The worker's disk is too full for the image ${name}.`,
      fix: 'Make room in REMIT_DATA_DIR.',
    },
  ]
  return refusals.find(({ sign }) => sign.test(stderr))
}
