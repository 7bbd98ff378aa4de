import { until } from './until.ts'

/** A group of `alice`, `bob` and an outside `guest`, whose members may ask for work in these repositories. */
export async function bindGroup(world, repositories, options = {}) {
  const group = world.feishu.createGroup({
    members: ['alice', 'bob'],
    outsiders: ['guest'],
    ...options,
  })
  world.policy.feishu ??= { chats: {} }
  world.policy.feishu.chats[group.id] = {
    repositories: repositories.map(({ fullName }) => fullName),
    allow: 'members',
  }
  await world.applyPolicy()
  return group
}

export const remitReplies = (message) => message.replies.filter(({ author }) => author === 'Remit')

/** Waits for Remit to say this in a message's Thread, and returns what it sent. */
export const replied = (message, words) =>
  until(() => {
    const replies = remitReplies(message)
    const found = replies.find(({ text }) => text.includes(words))
    if (found) return found
    throw new Error(
      `Remit has not said "${words}", but:\n${replies.map(({ text }) => text).join('\n---\n')}`,
    )
  })

/** Waits for a card in a message's Thread to offer this button. */
export const button = (message, label) =>
  until(() => message.replies.findLast(({ buttons }) => buttons.includes(label))?.button(label))

/** Waits until all that has come from a chat has its Decision, and returns the outcomes in order. */
export const outcomes = (world, chat) =>
  until(async () => {
    const rows = await world.sql`
      select outcome from triggers left join decisions using (seq)
      where place ->> 'conversation' = ${`feishu:${chat.id}`} order by seq`
    const all = rows.map(({ outcome }) => outcome)
    return (
      all.every((outcome) => outcome && !['judging', 'held', 'batched'].includes(outcome)) && all
    )
  })
