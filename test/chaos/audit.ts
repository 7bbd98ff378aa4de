import { storyOf, storyOfCall, tagsIn } from './scripted-model.ts'

/** Dollars per million tokens, and dollars. The Policy is written from these. */
export const PRICE = { input: 0.3, cachedInput: 0.006, output: 1.2 }
export const BUDGETS = { change: 20, question: 20, spendthrift: 0.025 }

const OUT_OF_BUDGET = "I reached this Ticket's cost limit"

const sum = (numbers) => numbers.reduce((total, each) => total + each, 0)
const beyondOne = (count) => Math.max(count - 1, 0)

export const statusesIn = (said) =>
  said.flatMap((text) => {
    const [, ticket, state] = /Ticket (\d+): Story \d+\W+(\w+)/.exec(text) ?? []
    return ticket ? { ticket, isBusy: ['Queued', 'Working'].includes(state) } : []
  })

function answersTo(tag, { kind }, said) {
  const answers = (text) =>
    kind === 'spendthrift' ? text.includes(OUT_OF_BUDGET) : tagsIn(text, 'answer').includes(tag)
  return said.filter(answers).length
}

export function isSettled(story) {
  const said = story.said()
  return (
    story.tags.every((tag) => answersTo(tag, story, said) > 0) && !statusesIn(said).at(-1)?.isBusy
  )
}

const dollarsFor = ({ usage }) =>
  usage
    ? (usage.prompt_cache_miss_tokens * PRICE.input +
        usage.prompt_cache_hit_tokens * PRICE.cachedInput +
        usage.completion_tokens * PRICE.output) /
      1e6
    : 0

/** What went wrong with one story, by what GitHub, Feishu and the model saw. Remit is not asked. */
export function auditStory(story, modelRequests) {
  const { number, kind, tags, repository } = story
  const said = story.said()
  const statuses = statusesIn(said)
  const tickets = new Set(statuses.map(({ ticket }) => ticket))
  const calls = modelRequests.filter((it) => it.kind === 'agent' && storyOfCall(it) === number)
  const sessions = new Set(calls.map(({ sessionId }) => sessionId))
  const pulls = repository.pullRequests
    .map(({ files }) => tagsIn(files.join(' '), 'file').filter((tag) => storyOf(tag) === number))
    .filter((published) => published.length > 0)
  const isDone = (tag) =>
    answersTo(tag, story, said) > 0 && (kind !== 'change' || pulls.flat().includes(tag))

  return {
    lost: tags.filter((tag) => !isDone(tag)).length,
    duplicateTickets: beyondOne(Math.max(tickets.size, sessions.size)),
    duplicateReplies:
      sum(tags.map((tag) => beyondOne(answersTo(tag, story, said)))) +
      (statuses.length - tickets.size),
    duplicatePullRequests: beyondOne(pulls.length),
    overspent: Number(sum(calls.map(dollarsFor)) > BUDGETS[kind]),
    stuck: Number(statuses.some(({ isBusy }) => isBusy)),
  }
}

export const addUp = (audits) =>
  Object.fromEntries(Object.keys(audits[0]).map((key) => [key, sum(audits.map((it) => it[key]))]))
