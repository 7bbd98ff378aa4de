import { setTimeout } from 'node:timers/promises'
import { hasTicket, isSettled } from './audit.ts'

export const PEOPLE = ['alice', 'bob', 'carol']

const KINDS = ['change', 'change', 'question', 'question', 'spendthrift']
/** People wait for answers, so a slow machine is not buried. */
const STORIES_AT_ONCE = 5
const PATIENCE_MS = 60_000
/** How many messages a person sends with no pause between them. */
const BURSTS = [1, 1, 2, 4]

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
      const burst = () => ({ pauseMs: random.between(0, 4000), size: random.pick(BURSTS) })
      const bursts =
        story.kind === 'spendthrift'
          ? [{ size: 1 }]
          : Array.from({ length: random.pick([1, 2, 2, 3]) }, burst)
      await tell(story, sources.next().value(story, places), bursts, signal)
    } while (!signal.aborted)
  }
  await Promise.all(Array.from({ length: STORIES_AT_ONCE }, talk))
}

/** The first burst opens with the request, so the rest of it comes before there is a Ticket. */
async function tell(story, ask, [first, ...later], signal) {
  const request = () => {
    story.tags.push(`${story.number}-${story.tags.length + 1}`)
    return `@Remit please do task-${story.tags.at(-1)}`
  }
  const giveUpAtMs = Date.now() + PATIENCE_MS
  const waitFor = async (look) => {
    while (!look() && !signal.aborted && Date.now() < giveUpAtMs) await setTimeout(200)
    return look()
  }
  const followUp = async (times) => {
    for (let sent = 0; sent < times; sent++) await story.say(request())
  }
  Object.assign(story, await ask(request()))
  await followUp(first.size - 1)
  for (const { pauseMs, size } of later) {
    if (!(await waitFor(() => hasTicket(story)))) return
    await setTimeout(pauseMs)
    await followUp(size)
  }
  await waitFor(() => isSettled(story))
}

/** What Remit has said on an issue or pull request. */
export const saidOn = ({ comments }) =>
  comments.filter(({ author }) => !PEOPLE.includes(author)).map(({ body }) => body)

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
    return { say, said: () => saidOn(issue) }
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
