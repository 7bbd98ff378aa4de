import { mkdir, mkdtemp } from 'node:fs/promises'
import { join } from 'node:path'
import type { Finding, Forge, RepositoryPolicy } from '@remit/core'
import type { Secrets } from '@remit/core/secrets'
import { allowingPolicy } from '../egress/allowing-policy.ts'
import { branchRef } from '../mirror/names.ts'
import { prepare as prepareIn } from '../prepare/prepare.ts'
import { makePreparedTrees } from '../prepare/prepared-trees.ts'
import { removeSlot } from '../sandbox/sandbox.ts'
import { makeSlots, type SlotSettings } from '../slots/slots.ts'
import { createWorktree } from '../worktree/worktree.ts'
import { runCommand, type Failure } from './run-command.ts'

/** As bash, dash and `env` say it. */
const NOT_FOUND = /([\w.+-]+): (?:command )?not found\b|env: .([\w.+-]+).: No such file/g

const missingTools = (output: string) => [
  ...new Set(Array.from(output.matchAll(NOT_FOUND), ([, shell, env]) => shell ?? env)),
]

function findingsOf(check: string, subject: string, failure: Failure | null): Finding[] {
  if (!failure) return [{ check, status: 'ok', detail: subject }]
  const fix = 'See to what its output says, or mend the command in the Policy.'
  return [
    { check, status: 'failed', detail: `${subject}\n${failure.output}`, fix },
    ...missingTools(failure.output).map((tool): Finding => ({
      check: 'tool',
      status: 'failed',
      detail: `${tool} is not on the sandbox's PATH.`,
      fix: `Install ${tool} under /usr, add the directory that holds it to REMIT_SANDBOX_MOUNTS, or have \`prepare\` install it.`,
    })),
  ]
}

/** Runs `prepare`, the services and every `verify` on the default branch, as a Ticket would. */
export async function tryRepository(
  { forge, secrets }: { forge: Forge; secrets: Secrets },
  settings: SlotSettings,
  name: string,
  repository: RepositoryPolicy,
): Promise<Finding[]> {
  const { prepare, services, verify, hosts } = repository
  const { dataDir } = settings
  const { signal } = new AbortController()
  await using cleanup = new AsyncDisposableStack()
  await mkdir(dataDir, { recursive: true, mode: 0o700 })
  // A running worker's slots and mirrors are its own.
  const workDir = cleanup.adopt(await mkdtemp(join(dataDir, 'doctor-')), removeSlot)
  const slots = cleanup.use(await makeSlots(settings, workDir))
  const slot = cleanup.use(await slots.open(name, repository))

  const { defaultBranch: branch, committer } = await forge.repository(name)
  const ref = branchRef(branch)
  const commit = (await slot.mirror.fetch(await forge.remote(name), [ref])).get(ref)
  if (!commit) throw new Error(`${name} has no commit on ${branch}.`)
  await createWorktree(slot.offline, { branch, commit, committer, tracking: { [branch]: commit } })

  const findings: Finding[] = []
  const job = { slots, trees: makePreparedTrees(), secrets, name, repository, signal }
  const run = (command: string) => runCommand(job, slot, command, signal, services)
  function passes(check: string, subject: string, failure: Failure | null) {
    findings.push(...findingsOf(check, subject, failure))
    return !failure
  }
  const names = services.map((service) => service.name).join(', ')
  const isPrepared = !prepare || passes('prepare', prepare, await prepareIn(job, slot))
  const areReady = services.length === 0 || passes('services', names, await run('true'))
  for (const step of isPrepared && areReady ? verify : []) {
    passes('verify', step.run, await run(step.run))
  }
  if (verify.length === 0) {
    const fix = `Set repositories.${name}.verify in the Policy.`
    findings.push({ check: 'verify', status: 'warning', detail: 'Nothing is verified.', fix })
  }

  const status = findings.some((finding) => finding.status === 'failed') ? 'failed' : 'warning'
  const fix = `If it is needed, allow it in the Policy:\n${allowingPolicy(name, [...hosts, ...slot.blocked])}`
  for (const host of slot.blocked) {
    findings.push({ check: 'host', status, detail: `${host} was blocked.`, fix })
  }
  return findings
}
