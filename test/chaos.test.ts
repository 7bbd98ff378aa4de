import { rm } from 'node:fs/promises'
import postgres from 'postgres'
import { expect, test } from 'vitest'
import { auditStory } from './chaos/audit.ts'
import { runChaos } from './chaos/run-chaos.ts'

const CLEAN = {
  lost: 0,
  duplicateTickets: 0,
  duplicateReplies: 0,
  duplicatePullRequests: 0,
  overspent: 0,
  stuck: 0,
}

test('a short run under faults loses nothing and does nothing twice', async () => {
  const { report, logs } = await runChaos({ seed: 1, faults: 6, log: console.error })
  expect({ ...report, logs }).toMatchObject({ faults: 6, ...CLEAN, logs: null })
}, 300_000)

test('the audit fails when the database has lost a unique constraint', async () => {
  const { report, logs } = await runChaos({
    seed: 1,
    faults: 0,
    routers: 1,
    workers: 1,
    // Feishu would hide the fault, as it drops a second message under the same key.
    hasFeishu: false,
    async prepare({ databaseUrl }) {
      await using sql = postgres(databaseUrl, { onnotice: () => {} })
      await sql`alter table outbox drop constraint outbox_key_unique`
    },
  })
  await rm(logs, { recursive: true })
  expect(report.lost).toBe(0)
  expect(report.duplicateReplies).toBeGreaterThan(0)
}, 300_000)

const status = (ticket, state) => `**Ticket ${ticket}: Story 0**\n\n${state}`
const called = (sessionId, completion_tokens = 1) => ({
  kind: 'agent',
  sessionId,
  messages: [{ content: 'task-0-1' }],
  usage: { prompt_cache_miss_tokens: 0, prompt_cache_hit_tokens: 0, completion_tokens },
})
const [DONE, ANSWER, PULL] = [status(1, 'Done'), 'answer-0-1', { files: ['file-0-1.txt'] }]

test.for([
  [{}, {}],
  [{ lost: 1 }, { said: [DONE] }],
  [{ lost: 1 }, { pullRequests: [] }],
  [{ duplicateTickets: 1 }, { said: [DONE, status(2, 'Done'), ANSWER] }],
  [{ duplicateTickets: 1 }, { calls: [called('one'), called('two')] }],
  [{ duplicateReplies: 2 }, { said: [DONE, DONE, ANSWER, ANSWER] }],
  [{ duplicatePullRequests: 1 }, { pullRequests: [PULL, PULL] }],
  [{ overspent: 1 }, { calls: [called('one', 1e8)] }],
  [{ stuck: 1 }, { said: [status(1, 'Working'), ANSWER] }],
])(
  'the audit finds %j',
  ([found, { said = [DONE, ANSWER], pullRequests = [PULL], calls = [] }]) => {
    const story = { number: 0, kind: 'change', tags: ['0-1'], repository: { pullRequests } }
    expect(auditStory({ ...story, said: () => said }, calls)).toEqual({ ...CLEAN, ...found })
  },
)
