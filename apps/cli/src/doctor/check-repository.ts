import { describeError, type Finding, type Policy } from '@remit/core'
import { makeSecrets } from '@remit/core/secrets'
import { makeGitHub } from '@remit/github'
import { tryRepository } from '@remit/worker'
import type { Settings } from '../serve/settings.ts'

export async function checkRepository(
  settings: Settings,
  policy: Policy,
  typed: string,
): Promise<Finding[]> {
  const name = typed.toLowerCase()
  const failed = (detail: string, fix: string): Finding[] => [
    { check: 'repository', status: 'failed', detail, fix },
  ]
  const repository = Object.hasOwn(policy.repositories, name) && policy.repositories[name]
  if (!repository) {
    return failed(
      `The Policy does not name ${typed}.`,
      'Add it under `repositories`, as owner/name.',
    )
  }
  const services = { ...makeGitHub(settings.github), secrets: makeSecrets(settings.secrets) }
  return tryRepository(services, settings, name, repository).catch((error: unknown) =>
    failed(describeError(error), 'Run `remit doctor` without --repo, and mend what it finds.'),
  )
}
