import { makeRandom } from '../../test/chaos/random.ts'
import { PEOPLE } from './start-team.ts'

export const DAY_MS = 60_000
const MESSAGES = 300

/** What happens to each of the 20 requests, and how many messages and CI reports that takes. */
const PLOTS = [
  { plot: 'plain', count: 10, messages: 2 },
  { plot: 'steered', count: 3, messages: 3 },
  { plot: 'reviewed', count: 3, messages: 3 },
  { plot: 'red', count: 2, messages: 3 },
  { plot: 'stopped', count: 2, messages: 2 },
]

/** The seed decides who asks when, for how much work, and when the rest of the team chats. */
export function planDay(seed: number) {
  const random = makeRandom(seed, 'day')
  const plots = PLOTS.flatMap((each) => Array.from({ length: each.count }, () => each))
  const stories = plots.map(({ plot }, index) => ({
    id: seed * 100 + index,
    plot,
    person: random.pick(PEOPLE),
    atMs: random.between(0, DAY_MS),
    workMs: random.between(4000, 16_000),
  }))
  const length = MESSAGES - plots.reduce((sum, { messages }) => sum + messages, 0)
  return { stories, chatterAtMs: Array.from({ length }, () => random.between(0, DAY_MS)), random }
}
