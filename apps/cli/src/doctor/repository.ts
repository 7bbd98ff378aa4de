import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import {
  describeError,
  forgeOf,
  parseLocalSettings,
  policyOf,
  type Finding,
  type Policy,
  type RepositoryPolicy,
} from '@remit/core'
import { makeSecrets } from '@remit/core/secrets'
import { makeLocalForge } from '@remit/local/forge'
import { describeRepository, tryRepository } from '@remit/worker'
import pMap from 'p-map'
import { isPath, openRepository, packRepository } from '../ask/local-repository.ts'
import { refuseLocalOptions, settingsOf, type LocalOptions } from '../ask/local-settings.ts'
import { connectWithoutStore, hostsRepositories, type Settings } from '../settings/settings.ts'

/** Each costs a download, and `--repo` shows any other. */
const MAX_DESCRIBED = 20
const CONCURRENCY = 4

const failed = (detail: string, fix: string): Finding[] => [
  { check: 'repository', status: 'failed', detail, fix },
]

/** Says which commands each of these repositories of the Policy gets. */
export async function describeRepositories(
  settings: Settings,
  policy: Policy,
  names: string[],
  signal: AbortSignal,
) {
  const forges = await loadForges(settings)
  const served = Object.entries(policy.repositories).filter(([name]) => names.includes(name))
  return pMap(
    served.slice(0, MAX_DESCRIBED),
    ([name, repository]) =>
      describeRepository(
        { forge: forgeOf(forges, name), name, policy, repository },
        settings,
        signal,
      ).catch((error: unknown): Finding => ({
        check: 'commands',
        status: 'warning',
        detail: `${name} could not be read. ${describeError(error)}`,
        fix: `Once Remit can read it, run \`remit doctor --repo ${name}\`.`,
      })),
    { concurrency: CONCURRENCY },
  )
}

/** Installs and tests one of the Policy's repositories, or a local one as `remit ask` would. */
export async function checkRepository(
  settings: Settings,
  policy: Policy,
  typed: string,
  local: LocalOptions,
  signal: AbortSignal,
): Promise<Finding[]> {
  const secrets = makeSecrets(settings.secrets)
  if (isPath(typed)) {
    const repository = parseLocalSettings(settingsOf(local))
    return tryLocal(settings, policy, typed, repository, signal).catch((error: unknown) =>
      failed(describeError(error), "Give a git repository's path, or owner/name from the Policy."),
    )
  }
  refuseLocalOptions(local, typed)
  const name = typed.toLowerCase()
  const repository = policyOf(policy, name)
  if (!repository) {
    return failed(
      `The Policy does not name ${typed}.`,
      'Add it under `repositories`, as owner/name.',
    )
  }
  const forge = forgeOf(await loadForges(settings), name)
  return tryRepository({ forge, name, policy, repository }, settings, secrets, signal).catch(
    (error: unknown) =>
      failed(describeError(error), 'Run `remit doctor` without --repo, and fix what it finds.'),
  )
}

async function loadForges(settings: Settings) {
  const connections = await connectWithoutStore(settings, hostsRepositories)
  return connections.flatMap(({ forge }) => forge ?? [])
}

async function tryLocal(
  settings: Settings,
  policy: Policy,
  path: string,
  repository: RepositoryPolicy,
  signal: AbortSignal,
): Promise<Finding[]> {
  const { upload, notes } = await packRepository(await openRepository(path))
  await using cleanup = new AsyncDisposableStack()
  const dir = cleanup.adopt(await mkdtemp(join(tmpdir(), 'remit-doctor-')), (made) =>
    rm(made, { recursive: true }),
  )
  const readPack = async () => Buffer.from(upload.pack, 'base64')
  const forge = makeLocalForge(dir, { findUpload: async () => ({ ...upload, readPack }) })
  const subject = { forge, name: upload.name, policy, repository, isLocal: true }
  return [
    ...notes.map((detail): Finding => ({ check: 'repository', status: 'ok', detail })),
    ...(await tryRepository(subject, settings, makeSecrets(settings.secrets), signal)),
  ]
}
