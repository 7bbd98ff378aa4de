import { readdir } from 'node:fs/promises'
import { join } from 'node:path'
import { call, say } from '@remit/simulator'
import { execa } from 'execa'
import { until } from './until.ts'

export const openIssue = (repository) =>
  repository.openIssue('alice', { title: 'It is broken', body: 'Badly.' })

const logged = ({ remit }, message) => remit.output().split(`"msg":"${message}"`).length - 1

const isDeleting = async ({ remit }) =>
  !(await execa('pgrep', ['-x', '-P', String(remit.pid), 'rm'], { reject: false })).failed

/** Waits until no Run is under way, the spare is ready if there is to be one, and all else is deleted. */
export async function settle(stage, { keptTrees = 0, seconds = 120 } = {}) {
  const { env, remit, model } = stage
  const spares = env.REMIT_SPARES === '0' ? 0 : 1
  await until(
    async () => {
      const slots = await readdir(join(env.REMIT_DATA_DIR, 'slots'))
      const log = remit.output()
      return (
        logged(stage, 'Run started') === logged(stage, 'Run ended') &&
        (spares === 0 || log.lastIndexOf('a spare is ready') > log.lastIndexOf('Run started')) &&
        slots.filter((name) => name.startsWith('run-')).length <= spares + keptTrees &&
        !(await isDeleting(stage))
      )
    },
    { seconds },
  )
  if (/"kind":"(?!finished|submitted|stopped)[\w-]+"[^\n]*"Run ended"/.test(remit.output())) {
    throw new Error(`A Run went wrong:\n${remit.output()}`)
  }
  model.requests.length = 0
}

/** Mentions Remit on an issue, and has `agent` script the model until all has settled. */
export async function takeTurn(stage, issue, agent, settling = {}) {
  let wasCalled = false
  stage.model.agent = (request) => {
    wasCalled = true
    return agent(request)
  }
  await issue.comment('alice', '@remit look into it')
  await until(() => wasCalled)
  await settle(stage, settling)
}

/**
 * Milliseconds from calling `work` to the first request to the agent that it is handed. With a
 * `command`, the agent runs that first, and it is the request that brings its result.
 */
export async function timeToModel(work, command?: string): Promise<number> {
  let ms
  const startedAt = performance.now()
  await work(({ toolResults }) => {
    if (command && toolResults.length === 0) {
      return call('bash', { command: `${command} && echo passed`, description: 'Check' })
    }
    if (command && !toolResults[0].includes('passed')) throw new Error(`${command} failed.`)
    ms ??= performance.now() - startedAt
    return say('NO_REPLY')
  })
  return ms
}

/** From a mention on a new issue to its agent's first request. */
export async function timeStart(stage, repository, settling = {}, command?): Promise<number> {
  const issue = await openIssue(repository)
  await until(async () => (await stage.remit.api('/triggers?limit=1'))[0].outcome)
  return timeToModel((agent) => takeTurn(stage, issue, agent, settling), command)
}
