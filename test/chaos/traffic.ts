import { setTimeout } from 'node:timers/promises'
import { isSettled, statusesIn } from './audit.ts'

export const PEOPLE = ['alice', 'bob', 'carol']

const KINDS = ['change', 'change', 'question', 'question', 'spendthrift']
/** People wait for answers, so a slow machine is not buried. */
const STORIES_AT_ONCE = 5
const PATIENCE_MS = 60_000

/** Has people ask for work and follow it up, each story in a Thread of its own, until the signal. */
export async function playTraffic({ stories, random, signal, hasFeishu, ...places }) {
  const kinds = random.deal(KINDS)
  const sources = random.deal(hasFeishu ? [onGitHub, onFeishu] : [onGitHub])
  const talk = async () => {
    do {
      const story = {
        number: stories.length,
        kind: kinds.next().value,
        person: random.pick(PEOPLE),
        repository: random.pick(places.repositories),
        tags: [],
        said: () => [],
      }
      stories.push(story)
      const followUps = story.kind === 'spendthrift' ? 0 : random.pick([0, 1, 1, 2])
      const pausesMs = Array.from({ length: followUps }, () => random.between(0, 4000))
      await tell(story, sources.next().value(story, places), pausesMs, signal)
    } while (!signal.aborted)
  }
  await Promise.all(Array.from({ length: STORIES_AT_ONCE }, talk))
}

async function tell(story, ask, pausesMs, signal) {
  const request = () => {
    story.tags.push(`${story.number}-${story.tags.length + 1}`)
    return `@Remit please do task-${story.tags.at(-1)}`
  }
  const giveUpAtMs = Date.now() + PATIENCE_MS
  const waitFor = async (look) => {
    while (!look() && !signal.aborted && Date.now() < giveUpAtMs) await setTimeout(200)
    return look()
  }
  Object.assign(story, await ask(request()))
  for (const pauseMs of pausesMs) {
    if (!(await waitFor(() => statusesIn(story.said()).length > 0))) return
    await setTimeout(pauseMs)
    await story.say(request())
  }
  await waitFor(() => isSettled(story))
}

/** A webhook goes to any router that is up, and is lost if that one fails it. */
const onGitHub =
  ({ repository, person, number }, { aimWebhooks }) =>
  async (text) => {
    aimWebhooks()
    const issue = await repository.openIssue(person, { title: `Story ${number}`, body: 'Help.' })
    const say = (text) => {
      aimWebhooks()
      return issue.comment(person, text)
    }
    const first = await say(text)
    aimWebhooks()
    await first.delivery.redeliver()
    const said = () =>
      issue.comments.filter(({ author }) => !PEOPLE.includes(author)).map(({ body }) => body)
    return { say, said }
  }

const onFeishu =
  ({ person }, { chat }) =>
  async (text) => {
    const first = await chat.say(person, text)
    await first.redeliver()
    const said = () =>
      first.replies.filter(({ author }) => author === 'Remit').map(({ text }) => text)
    return { say: (text) => first.reply(person, text), said }
  }
