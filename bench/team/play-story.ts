import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { say } from '@remit/simulator'
import { bash, submit } from '../../test/support/scripts.ts'
import { until } from '../support/until.ts'

const LATER_WORK_MS = 4000
const SECOND_THOUGHTS_MS = 2000

/** Each piece of work is named by a tag, such as `task-101` or `review-101`, which its result repeats. */
const tagsIn = (text: string) => [...new Set(text.match(/\b(task|steer|review|repair)-\d+\b/g))]
const storyOf = (tag: string) => Number(tag.split('-')[1])

/** Has the team's agents play their stories. What reaches the wrong agent is noted in `misrouted`. */
export function scriptAgents({ model }, stories) {
  const worked = new Set<string>()
  const submitted = new Set<string>()
  const misrouted: string[] = []
  model.agent = async ({ userTexts }) => {
    const heard = userTexts.join('\n')
    const tags = tagsIn(heard)
    const story = stories.find(({ id }) => id === storyOf(tags[0]))
    if (heard.includes('chatter') || tags.some((tag) => storyOf(tag) !== story.id)) {
      misrouted.push(heard)
    }
    const next = tags.find((tag) => !worked.has(tag))
    if (next) {
      worked.add(next)
      await sleep({ task: story.workMs, steer: 0 }[next.split('-')[0]] ?? LATER_WORK_MS)
      return bash(`echo done > ${next}.txt`)
    }
    if (tags.every((tag) => submitted.has(tag))) return say('Done.')
    for (const tag of tags) submitted.add(tag)
    return submit(tags.map((tag) => `done-${tag}`).join(' '))
  }
  return misrouted
}

/** Plays one request to its end. Resolves to the time to its result, or to null if it is stopped. */
export async function playStory({ shop, said, remit }, { id, plot, person }) {
  const askedAtMs = performance.now()
  const issue = await shop.openIssue(person, {
    title: 'It is broken',
    body: `@remit do task-${id}`,
  })
  if (plot === 'stopped' || plot === 'steered') {
    await sleep(SECOND_THOUGHTS_MS)
    await issue.comment(person, plot === 'stopped' ? '@remit stop' : `Mind steer-${id} as well.`)
  }
  if (plot === 'stopped') {
    await said(issue, 'Stopped')
    const tickets = await remit.api('/tickets?state=waiting&limit=200')
    assert.equal(tickets.find(({ url }) => url === issue.url)?.waitingFor, 'stopped')
    return null
  }

  const tookMs = (await said(issue, `done-task-${id}`)) - askedAtMs
  if (plot === 'steered') await said(issue, `done-steer-${id}`)
  const pull = await until(() => shop.pullRequests.find(({ body }) => body.includes(`task-${id}`)))
  await sleep(SECOND_THOUGHTS_MS)
  if (plot === 'reviewed') {
    await pull.comment(person, `Please see to review-${id}.`)
    await said(pull, `done-review-${id}`)
  } else if (plot === 'red') {
    await shop.reportCheck(pull.head, {
      result: 'failure',
      log: `Error: repair-${id}\n##[error]exit 1`,
    })
    await said(pull, `done-repair-${id}`)
  }
  await shop.reportCheck(pull.head)
  return tookMs
}
