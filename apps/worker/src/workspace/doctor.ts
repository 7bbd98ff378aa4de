// What `remit doctor` and `remit init` find out about a repository, with no model and no Ticket.
import { mkdir, mkdtemp } from 'node:fs/promises'
import { join } from 'node:path'
import {
  describeEnvironment,
  renderCause,
  renderHooksAdvice,
  renderMissing,
  type Environment,
  type Finding,
  type Forge,
  type Policy,
  type RepositoryPolicy,
} from '@remit/core'
import type { Secrets } from '@remit/core/secrets'
import { policyToAllow } from '../egress/allow-list.ts'
import { branchRef } from '../git/formats.ts'
import { ensureBareRepository, hostGit } from '../git/host/host-git.ts'
import { filesOf } from '../git/host/mirror.ts'
import { replaceWithInstalled } from '../git/sandboxed/installed-files.ts'
import { imageEnv, makeImages } from '../sandbox/images.ts'
import { removeTree } from '../sandbox/sandbox.ts'
import { ImageError } from '../sandbox/skopeo.ts'
import { unlessAborted } from '../waiting.ts'
import { fetchBuildContext } from './build-context.ts'
import { detectHooks, HOOK_NAMES, type CommitHooks } from './detect/hooks.ts'
import { allowHookRepositories } from './git-dependencies.ts'
import { runHookCommand } from './hook-command.ts'
import { checkOutClean, hasInstall } from './install.ts'
import { makeInstallCache } from './install-cache.ts'
import { makeRunDirs, type RunDirSettings } from './run-dirs.ts'
import { chooseSetup, makeSetupCache, runTests, type Failure } from './setup.ts'

/** Few, because a person is waiting. */
const REGISTRY_RETRIES = 2

interface CheckedRepository {
  forge: Forge
  name: string
  policy: Policy
  repository: RepositoryPolicy
  /** Its settings are options of the command, and not in the Policy. */
  isLocal?: boolean
}

/** Says which commands and toolchains a Ticket would get. It runs nothing. */
export async function describeRepository(
  { forge, name, repository }: CheckedRepository,
  { dataDir, mounts }: RunDirSettings,
  signal: AbortSignal,
): Promise<Finding> {
  signal.throwIfAborted()
  await using cleanup = new AsyncDisposableStack()
  const dir = await makeWorkDir(dataDir, cleanup)
  await ensureBareRepository(dir)
  const images = cleanup.use(makeImages(join(dir, 'images'), REGISTRY_RETRIES))
  const lookUp = async (name: string) => ({
    name,
    digest: await images.lookUp(name, signal),
    env: imageEnv([]),
  })
  const image = repository.image ? await lookUp(repository.image).catch(asFinding) : undefined
  if (image && 'check' in image) return { ...image, detail: `${name}\n${image.detail}` }
  const [{ defaultBranch }, remote] = await unlessAborted(
    Promise.all([forge.repository(name), forge.remote(name)]),
    signal,
  )
  if (repository.base && (await forge.branchHead?.(name, repository.base)) === null) {
    const fix = `Correct \`base\` for ${name} in the Policy, or create the branch.`
    return {
      check: 'base',
      status: 'failed',
      detail: `${name} has no branch ${repository.base}.`,
      fix,
    }
  }
  const fetch = ['fetch', '--quiet', '--no-tags', '--depth=1', '--', remote.url]
  await hostGit(dir, [...fetch, branchRef(repository.base ?? defaultBranch)], { remote, signal })
  const commit = (await hostGit(dir, ['rev-parse', 'FETCH_HEAD'])).stdout.toString().trim()
  const setup = await chooseSetup(mounts, { dir }, commit, repository, image)
  return commandsFinding({ name, repository }, setup, await findHooks({ dir }, commit, repository))
}

/** Runs `prepare`, the services, every `verify` and the hooks' set-up on the usual base, as a Ticket would. */
export async function tryRepository(
  subject: CheckedRepository,
  settings: RunDirSettings,
  secrets: Secrets,
  signal: AbortSignal,
): Promise<Finding[]> {
  const { name, repository, isLocal = false } = subject
  const { services, hosts } = repository
  await using cleanup = new AsyncDisposableStack()
  const workDir = await makeWorkDir(settings.dataDir, cleanup)
  const runDirs = cleanup.use(
    await makeRunDirs({ ...settings, registryRetries: REGISTRY_RETRIES }, workDir),
  )
  const installs = cleanup.use(makeInstallCache())
  const image = repository.image
    ? await runDirs.images.open({ name: repository.image }, signal).catch(asFinding)
    : undefined
  if (image && 'check' in image) return [image]
  const runDir = cleanup.use(await runDirs.open(name, repository, image))

  const context = { ...subject, runDirs, secrets, signal, setups: makeSetupCache(settings.mounts) }
  const build = await fetchBuildContext(context, name, runDir)
  const { setup, trusted: commit } = build

  const hooks = await findHooks(runDir.mirror, commit, repository)
  const findings = [commandsFinding(subject, setup, hooks)]
  const gaps = await checkOutClean(build, runDir, { commit })
  if (gaps.length > 0) {
    const fix = 'If the tests need these, do as it says above.'
    findings.push({ check: 'checkout', status: 'warning', detail: renderMissing(gaps, 'en'), fix })
  }
  function passes(check: string, subject: string, failure: Failure | null) {
    findings.push(findingOf(check, subject, failure, isLocal))
    return !failure
  }
  async function install() {
    const { failure } = await installs.stage(build, { commit }, runDir)
    await replaceWithInstalled(runDir.offline, signal)
    return passes('prepare', setup.prepare ?? 'The package manager is there.', failure)
  }
  const names = services.map((service) => service.name).join(', ')
  const isPrepared = !hasInstall(build) || (await install())
  const areReady =
    services.length === 0 || passes('services', names, await runTests(build, runDir, 'true'))
  for (const step of isPrepared && areReady ? setup.verify : []) {
    passes('verify', step.run, await runTests(build, runDir, step.run))
  }

  const status = findings.some((finding) => finding.status === 'failed') ? 'failed' : 'warning'
  const blocked = [...runDir.blocked]
  const fix = isLocal
    ? renderCause({ kind: 'host', names: blocked }, 'en', isLocal).fix
    : `If it is needed, allow it in the Policy:\n${policyToAllow(name, [...hosts, ...blocked])}`
  for (const host of blocked) {
    findings.push({ check: 'host', status, detail: `${host} was blocked.`, fix })
  }
  if (hooks && isPrepared) {
    // The hooks' finding names the hosts that they need, and no others.
    runDir.blocked.clear()
    await allowHookRepositories(build, runDir)
    const failure = hooks.setUp ? await runHookCommand(build, runDir, hooks.setUp) : null
    findings.push(hooksFinding(hooks, failure, isLocal))
  }
  return findings
}

/** A separate directory, because a worker may be using the data directory. */
async function makeWorkDir(dataDir: string, cleanup: AsyncDisposableStack): Promise<string> {
  await mkdir(dataDir, { recursive: true, mode: 0o700 })
  return cleanup.adopt(await mkdtemp(join(dataDir, 'doctor-')), removeTree)
}

function asFinding(error: unknown): Finding {
  if (!(error instanceof ImageError)) throw error
  return { check: 'image', status: 'failed', detail: error.detail, fix: error.fix }
}

const findHooks = async (mirror: { dir: string }, commit: string, { hooks }: RepositoryPolicy) =>
  hooks === null ? null : detectHooks(await filesOf(mirror, commit), hooks)

/** A Ticket publishes even if its hooks cannot run, so that is only a warning. */
function hooksFinding({ tool }: CommitHooks, failure: Failure | null, isLocal: boolean): Finding {
  const check = 'hooks'
  if (!failure) {
    return {
      check,
      status: 'ok',
      detail: `${tool} is set up. Its hooks were not run, as they need a change.`,
    }
  }
  const { cause, output } = failure
  const detail = `${tool} could not be set up, so no hook will check a change.`
  const fix = renderHooksAdvice(cause, 'en', isLocal)
  return {
    check,
    status: 'warning',
    detail: cause?.names.length ? detail : `${detail}\n${output}`,
    fix,
  }
}

function describeHooks(found: CommitHooks | null, { hooks }: RepositoryPolicy) {
  if (!found) return hooks ? [`hooks: ${hooks} has no pre-commit or commit-msg`] : []
  return [`hooks: ${HOOK_NAMES.filter((name) => found[name]).join(', ')} (${found.tool})`]
}

function commandsFinding(
  { name, repository, isLocal }: Omit<CheckedRepository, 'forge' | 'policy'>,
  environment: Environment,
  hooks: CommitHooks | null,
): Finding {
  const { verify, isDetected, versions } = environment
  const found = {
    check: 'commands',
    detail: [name, ...describeEnvironment(environment), ...describeHooks(hooks, repository)].join(
      '\n',
    ),
  }
  if (verify.length === 0 && isDetected.verify) {
    const { fix } = renderCause({ kind: 'no-tests', names: [] }, 'en', isLocal)
    return {
      ...found,
      status: 'warning',
      fix: `No tests were found, so nothing is verified. ${fix}`,
    }
  }
  if (versions.some(({ version, pin }) => !version || pin?.isMet === false)) {
    const { fix } = renderCause({ kind: 'version', names: [] }, 'en', isLocal)
    return { ...found, status: 'warning', fix }
  }
  return { ...found, status: 'ok' }
}

function findingOf(
  check: string,
  subject: string,
  failure: Failure | null,
  isLocal: boolean,
): Finding {
  if (!failure) return { check, status: 'ok', detail: subject }
  const { command, output, cause } = failure
  const detail = `${check === 'services' ? subject : command}\n${output}`
  const words = cause && renderCause(cause, 'en', isLocal)
  const fix = words
    ? `${words.cause} ${words.fix}`
    : `See to what its output says, or set another command ${isLocal ? 'with --prepare or --verify' : 'in the Policy'}.`
  return { check, status: 'failed', detail, fix }
}
