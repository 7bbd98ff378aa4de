import { until } from './until.ts'

export const openIssue = (repository) =>
  repository.openIssue('alice', { title: 'It is broken', body: 'Badly.' })

/** Mentions Remit on an issue, and has `agent` script the model until the Run has ended. */
export async function takeTurn({ model, remit }, issue, agent) {
  let wasCalled = false
  model.agent = (request) => {
    wasCalled = true
    return agent(request)
  }
  await issue.comment('alice', '@remit look into it')
  await until(() => wasCalled)
  const ticket = await until(async () => {
    const [latest] = await remit.api('/tickets?limit=1')
    return latest.state === 'waiting' && latest
  })
  if (ticket.waitingFor === 'failed') throw new Error(`The Run failed:\n${remit.output()}`)
  model.requests.length = 0
}
