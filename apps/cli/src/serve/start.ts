import { join } from 'node:path'
import { makeClient } from '@remit/api/client'
import { describeError, gatherNotes, listProblems, parseStoredPolicy } from '@remit/core'
import { missingVariables } from '@remit/models'
import { isOnForge, type Connection } from '@remit/core/integration'
import { withPolicyFile } from '../files.ts'
import { INTEGRATIONS } from '../integrations.ts'
import { readEnvironment, unreadVariables } from '../settings/environment.ts'
import { useNetwork } from '../settings/network.ts'
import { parseSettings, type Settings } from '../settings/settings.ts'
import { print, printBullets, untilSignalled } from '../terminal.ts'
import { serve, serveWorker, type Service } from './serve.ts'

function readSettings(): Settings {
  const environment = readEnvironment()
  for (const warning of unreadVariables(environment)) console.error(warning)
  return parseSettings(useNetwork(environment))
}

function readClusterSettings(): Settings {
  const settings = readSettings()
  if (settings.databaseUrl) return settings
  throw new Error(
    'Set REMIT_DATABASE_URL to the Postgres that routers and workers share, or use `remit start`.',
  )
}

export const start = (options: { policy?: string }) => serveRouter(readSettings(), options, true)

export const router = (options: { policy?: string }) =>
  serveRouter(readClusterSettings(), options, false)

export const worker = () =>
  runUntilSignalled(async () => {
    const settings = readClusterSettings()
    const running = await serveWorker(settings)
    print(`Remit's worker is ready, with ${settings.slots} slots.`)
    return running
  })

async function serveRouter(settings: Settings, options: { policy?: string }, hasWorker: boolean) {
  const policy =
    options.policy &&
    (await withPolicyFile(options.policy, (yaml) => {
      // Lint errors are refused when it is applied, unless it is in force already.
      parseStoredPolicy(yaml, INTEGRATIONS)
      return yaml
    }))

  await runUntilSignalled(async () => {
    const service = await serve(settings, { policy, hasWorker })
    greet(settings, service).catch((error: unknown) => print(describeError(error)))
    return service
  })
}

async function greet(settings: Settings, service: Service): Promise<void> {
  print(`Remit is listening on ${service.url}`)
  printBullets('The Policy in the file removed:', service.removals)
  if (service.isFirstStart) {
    const { url } = await makeClient({ url: service.url, token: service.ownerToken })(
      'POST /session/link',
    )
    print(`Sign in to the panel, once and within 15 minutes: ${url}`)
  }
  print('`remit login` prints a new sign-in link.')
  if (service.lintErrors.length > 0) {
    print(
      `The Policy has faults. Fix them with \`remit policy apply\`.\n${listProblems(service.lintErrors)}`,
    )
  }
  print(await nextSteps(settings, service))
}

/** Service managers commonly allow 30 s before they kill. */
const STOP_WITHIN_MS = 28_000

interface Running extends AsyncDisposable {
  /** Resolves to a fatal error. */
  lost: Promise<unknown>
}

/** Runs a service until a signal or a fatal error, and then ends the process. */
async function runUntilSignalled(open: () => Promise<Running>): Promise<never> {
  const signalled = untilSignalled().then(setDeadline)
  {
    await using running = await open()
    await Promise.race([
      signalled,
      running.lost.then((error) => {
        setDeadline()
        throw error
      }),
    ])
  }
  // A job that did not stop in time may still be waiting on the network.
  return process.exit(0)
}

function setDeadline(): void {
  setTimeout(() => {
    console.error('Remit could not stop in good order. Its work goes on from the last checkpoints.')
    process.exit(1)
  }, STOP_WITHIN_MS)
}

/** What is still to be set up, and how to ask for work. */
async function nextSteps(settings: Settings, service: Service): Promise<string> {
  const { connections, sources, policy } = service
  const missing = missingSteps(settings, service)
  // A Forge's steps say how to ask for work, which is of no use yet if something is missing.
  const steps = connections
    .filter(({ forge }) => !forge || missing.length === 0)
    .map(async (each) => each.nextSteps?.(policy, settings.publicUrl ?? service.url) ?? [])
  const lines = await Promise.all([...steps, gatherNotes(sources, policy)])
  return [...missing, ...lines.flat()].join('\n')
}

function missingSteps(
  { providers, dataDir }: Settings,
  { connections, policy }: Service,
): string[] {
  const repositories = Object.keys(policy.repositories)
  const isNeeded = ({ forge }: Connection) =>
    repositories.length === 0 || (forge && repositories.some((name) => isOnForge(forge, name)))
  const keys = missingVariables(providers, policy)
  const missing = [
    ...keys.map((name) => `Set ${name}.`),
    ...connections.filter(isNeeded).flatMap(({ missingSetting }) => missingSetting ?? []),
    repositories.length === 0 &&
      'Name your repositories in a Policy, such as "repositories: { acme/shop: {} }", and start with --policy FILE.',
  ].filter((step) => step !== false)
  if (missing.length === 0) return []
  return [
    keys.length > 0
      ? 'Before it can take work:'
      : 'It takes work in local repositories, from `remit ask`. Before it can work in hosted ones:',
    ...missing.map((step) => `  - ${step}`),
    `Settings come from the environment or from ${join(dataDir, 'env')}, and are read at start.`,
    '`remit init` asks for all of this, and checks it.',
    ...(keys.length > 0 ? ['To see it work with no account or key, run the demo.'] : []),
  ]
}
