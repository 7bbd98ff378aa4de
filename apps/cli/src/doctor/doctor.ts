import { describeError, modelsInUse, type Finding } from '@remit/core'
import { makeSecrets } from '@remit/core/secrets'
import { checkMcpServers } from '@remit/worker'
import { unlessAborted } from '@remit/worker/waiting'
import type { LocalOptions } from '../ask/local-settings.ts'
import { readEnvironment, unreadVariables } from '../settings/environment.ts'
import { useNetwork } from '../settings/network.ts'
import {
  connectWithoutStore,
  diagnoseAll,
  parseSettings,
  type Settings,
} from '../settings/settings.ts'
import { interruption, print, printJson } from '../terminal.ts'
import { checkBudgets } from './budgets.ts'
import { checkMachine, checkStore, describeFinding } from './checks.ts'
import { checkModel } from './model.ts'
import { checkRepository, describeRepositories } from './repository.ts'

const MARKS = { ok: '✓', warning: '!', failed: '✗' }

export interface DoctorOptions extends LocalOptions {
  json?: boolean
  repo?: string
}

export async function doctor({ json, repo, ...local }: DoctorOptions): Promise<void> {
  if (repo === undefined && (local.prepare ?? local.verify ?? local.set)) {
    throw new Error('--prepare, --verify and --set need --repo.')
  }
  const findings = await runChecks(repo, local, interruption())
  const failures = findings.filter(({ status }) => status === 'failed').length
  process.exitCode = failures > 0 ? 1 : 0
  if (json) return printJson(findings)
  for (const finding of findings) {
    print(`${MARKS[finding.status]} ${describeFinding(finding).replaceAll('\n', '\n    ')}`)
  }
  const warnings = findings.filter(({ status }) => status === 'warning').length
  if (failures > 0) print(`\n${failures} of ${findings.length} checks failed.`)
  else if (warnings > 0) print(`\nNo check failed, but ${warnings} gave a warning, marked with !.`)
  else print('\nNo check failed.')
}

async function runChecks(
  repo: string | undefined,
  local: LocalOptions,
  signal: AbortSignal,
): Promise<Finding[]> {
  const environment = readEnvironment()
  let settings: Settings
  try {
    settings = parseSettings(useNetwork(environment))
  } catch (error) {
    const fix = `Fix it in the environment, or in ${environment.REMIT_DATA_DIR}/env.`
    return [{ check: 'settings', status: 'failed', detail: describeError(error), fix }]
  }
  const [machine, { findings: store, policy }] = await Promise.all([
    checkMachine(settings.mounts),
    checkStore(settings, signal),
  ])
  signal.throwIfAborted()
  // These have directories to remove, so Ctrl-C waits for them.
  const repositories =
    repo === undefined
      ? describeRepositories(settings, policy, Object.keys(policy.repositories), signal)
      : checkRepository(settings, policy, repo, local, signal)
  const others =
    repo === undefined
      ? [
          ...modelsInUse(policy).map((name) => checkModel(settings.providers, policy, name)),
          connectWithoutStore(settings).then((connections) => diagnoseAll(connections, policy)),
          checkMcpServers(settings, policy),
        ]
      : []
  const services = await unlessAborted(Promise.all([...others, repositories]), signal).finally(
    () => repositories,
  )
  const { mask } = makeSecrets(settings.secrets)
  const unread = unreadVariables(environment).map((detail): Finding => ({
    check: 'settings',
    status: 'warning',
    detail,
    fix: 'Correct its name, or unset it.',
  }))
  return [
    ...unread,
    ...machine,
    ...store,
    ...services.flat(),
    ...(repo === undefined ? [checkBudgets(policy)] : []),
  ].map((finding) => ({
    ...finding,
    detail: mask(finding.detail),
  }))
}
