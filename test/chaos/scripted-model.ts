import { call, say } from '@remit/simulator'
import { bash, docketOf } from '../support/scripts.ts'

/** A request is known by its tag, `7-2` being the second of story 7, and so is its answer. */
export const tagsIn = (text, word) =>
  [...text.matchAll(new RegExp(String.raw`\b${word}-(\d+-\d+)\b`, 'g'))].map(([, tag]) => tag)

export const storyOf = (tag) => Number.parseInt(tag)

/** The story of an agent's call. The request that granted the Ticket is in the system prompt. */
export const storyOfCall = ({ messages }) => storyOf(tagsIn(messages[0].content, 'task')[0])

export const judge = (stories) => (request) => ({
  decisions: docketOf(request).messages.map(({ id, text }) => {
    const { kind, repository, number } = stories[storyOf(tagsIn(text, 'task')[0])]
    const ticket = { repository: repository.fullName, profile: kind, title: `Story ${number}` }
    return { action: 'open', message: id, reason: 'It asks for work.', ...ticket }
  }),
})

/**
 * Answers what its history shows to be unanswered, and keeps no other memory: a session that lost
 * an answer gives it again, and one that lost a request never gives it.
 */
export const agent = (stories) => (request) => {
  const { kind, number } = stories[storyOfCall(request)]
  if (kind === 'spendthrift') {
    return call('bash', { command: `echo ${request.steps}` }, { usage: { outputTokens: 6000 } })
  }
  const answered = answeredIn(request.messages)
  const open = [...new Set(tagsIn(request.userTexts.join('\n'), 'task'))].filter(
    (tag) => storyOf(tag) === number && !answered.includes(tag),
  )
  if (open.length === 0) return say('Nothing is left.')

  const done = tagsIn(request.lastToolResults.join('\n'), 'done')
  if (open.some((tag) => !done.includes(tag))) {
    const edit = (tag) => (kind === 'change' ? `echo fixed > file-${tag}.txt; ` : '')
    return bash(`sleep 0.5; ${open.map((tag) => `${edit(tag)}echo done-${tag}`).join('; ')}`)
  }
  const text = open.map((tag) => `answer-${tag}`).join(' ')
  return kind === 'change'
    ? call('submit', { title: `Story ${number}`, summary: text })
    : call('reply', { text })
}

/** A call counts unless it failed and Remit then had the agent try again. */
const answeredIn = (messages) =>
  messages.flatMap(({ tool_calls: calls }, index) => {
    const later = messages.slice(index + 1)
    const next = later.findIndex(({ role }) => role === 'assistant')
    const after = next < 0 ? later : later.slice(0, next)
    const text = JSON.stringify(after.map(({ content }) => content))
    const wentOn = after.some(({ role }) => role === 'user') && !/You were interrupted/.test(text)
    return calls && (wentOn || /Posted|Published|Answered/.test(text))
      ? tagsIn(JSON.stringify(calls), 'answer')
      : []
  })
