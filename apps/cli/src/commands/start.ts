import { makeClient } from '@remit/api/client'
import { parsePolicy } from '@remit/core'
import { readEnvironment } from '../environment.ts'
import { nextSteps } from '../serve/next-steps.ts'
import { serve } from '../serve/serve.ts'
import { parseSettings } from '../serve/settings.ts'
import { useNetwork } from '../serve/use-network.ts'
import { untilSignalled } from '../serve/until-signalled.ts'
import { print } from '../terminal/print.ts'
import { withPolicyFile } from './policy.ts'

export async function start(options: { policy?: string }): Promise<void> {
  const settings = parseSettings(useNetwork(readEnvironment()))
  const policy =
    options.policy &&
    (await withPolicyFile(options.policy, (yaml) => {
      parsePolicy(yaml)
      return yaml
    }))

  const signalled = untilSignalled()
  await using service = await serve(settings, { policy })
  print(`Remit is listening on ${service.url}`)
  if (service.isFirstStart) {
    const { url } = await makeClient({ url: service.url, token: service.ownerToken })(
      'POST /session/link',
    )
    print(`Sign in to the panel, once and within 15 minutes: ${url}`)
  }
  print('`remit login` prints a new sign-in link.')
  void nextSteps(settings, service).then(print)
  await signalled
}
