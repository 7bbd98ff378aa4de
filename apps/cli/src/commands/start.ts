import { parsePolicy } from '@remit/core'
import { readEnvironment } from '../environment.ts'
import { nextSteps } from '../serve/next-steps.ts'
import { serve } from '../serve/serve.ts'
import { parseSettings } from '../serve/settings.ts'
import { untilSignalled } from '../serve/until-signalled.ts'
import { print } from '../terminal/print.ts'
import { withPolicyFile } from './policy.ts'

export async function start(options: { policy?: string }): Promise<void> {
  const settings = parseSettings(readEnvironment())
  const policy =
    options.policy &&
    (await withPolicyFile(options.policy, (yaml) => {
      parsePolicy(yaml)
      return yaml
    }))

  const signalled = untilSignalled()
  await using service = await serve(settings, { policy })
  print(`Remit is listening on ${service.url}`)
  void nextSteps(settings, service).then(print)
  await signalled
}
