import { makeClient } from '@remit/api/client'
import { describeError, listProblems, parseStoredPolicy } from '@remit/core'
import { readEnvironment } from '../environment.ts'
import { print } from '../terminal/print.ts'
import { withPolicyFile } from '../with-policy-file.ts'
import { nextSteps } from './next-steps.ts'
import { runUntilSignalled } from './run-until-signalled.ts'
import { serve, serveWorker, type Service } from './serve.ts'
import { parseSettings, type Settings } from './settings.ts'
import { useNetwork } from './use-network.ts'

const readSettings = () => parseSettings(useNetwork(readEnvironment()))

function sharedSettings(): Settings {
  const settings = readSettings()
  if (settings.databaseUrl) return settings
  throw new Error(
    'Set REMIT_DATABASE_URL to the Postgres that routers and workers share, or use `remit start`.',
  )
}

export const start = (options: { policy?: string }) => route(readSettings(), options, true)

export const router = (options: { policy?: string }) => route(sharedSettings(), options, false)

export const worker = () =>
  runUntilSignalled(async () => {
    const settings = sharedSettings()
    const running = await serveWorker(settings)
    print(`Remit's worker is ready, with ${settings.slots} slots.`)
    return running
  })

async function route(settings: Settings, options: { policy?: string }, hasWorker: boolean) {
  const policy =
    options.policy &&
    (await withPolicyFile(options.policy, (yaml) => {
      // Its slips are refused when it is applied, unless it is in force already.
      parseStoredPolicy(yaml)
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
  if (service.isFirstStart) {
    const { url } = await makeClient({ url: service.url, token: service.ownerToken })(
      'POST /session/link',
    )
    print(`Sign in to the panel, once and within 15 minutes: ${url}`)
  }
  print('`remit login` prints a new sign-in link.')
  if (service.slips.length > 0) {
    print(
      `The Policy has faults. Mend them with \`remit policy apply\`.\n${listProblems(service.slips)}`,
    )
  }
  print(await nextSteps(settings, service))
}
