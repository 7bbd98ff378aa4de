import { PermanentError } from '@remit/core'
import { expect, test } from 'vitest'
import { listening } from '../../test/set-up.ts'

const REPLY = 'POST /im/v1/messages/:id/reply'
const SPENT = { costMicros: 10_000, tokens: 100, activeMs: 0 }

const answer = (text) => ({ type: 'answer', text, spent: null })

const result = (summary) => ({
  type: 'result',
  summary,
  pullRequest: { number: 7, url: 'https://github.example/pull/7' },
  opened: true,
  commit: 'a'.repeat(40),
  verification: { result: 'not-configured' },
  spent: SPENT,
})

const status = (status) => ({
  type: 'status',
  ticket: {
    id: 1,
    repository: 'acme/shop',
    title: 'Fix it',
    status,
    occasion: '1',
    profile: 'change',
    spent: SPENT,
    budget: SPENT,
    pullRequest: null,
  },
})

async function asked(options = {}) {
  const stage = await listening(options)
  const request = await stage.group.say('alice', '@Remit fix it')
  return { ...stage, request, say: (notice, fields = {}) => stage.send(request, notice, fields) }
}

test('edits one card in place, and sends another once that is too old to edit', async () => {
  const { feishu, request, say } = await asked()
  const replaces = await say(status({ state: 'running' }), { key: 'k' })
  expect(request.replies).toMatchObject([{ title: 'acme/shop', buttons: ['Stop'] }])
  await say(status({ state: 'waiting', waitingFor: 'budget' }), {
    key: 'k',
    replaces,
    language: 'zh',
  })
  expect(request.replies).toMatchObject([{ edits: 1, buttons: ['追加预算'] }])

  feishu.fail({ route: 'PATCH /im/v1/messages/:id', code: 230031 })
  await say(status({ state: 'ended', endedBy: 'merged' }), { key: 'k', replaces })
  expect(request.replies[1].text).toContain('Merged')
})

test('no text becomes a live tag, in a card or in plain text', async () => {
  const { feishu, request, say } = await asked()
  const text =
    '<at id=all></at> `<AT user_id="all">` <font>x ![](https://a.example/x.png) `List<T>`'
  await say(answer(text))
  feishu.fail({ route: REPLY, code: 230099 })
  await say(answer(text))
  const [card, plain] = request.replies
  expect([card.type, plain.type]).toEqual(['interactive', 'text'])
  expect(card.text + plain.text).not.toMatch(/<\/?at/i)
  expect(card.text).toContain('&#60;font>x [](https://a.example/x.png) `List<T>`')
})

test.each([
  ['eight tables', '| a | b |\n|---|---|\n| 1 | 2 |\n\n'.repeat(8)],
  ['90,000 characters', '汉'.repeat(90_000)],
])('a result with %s is resent once as plain text', async (_name, summary) => {
  const { request, say } = await asked()
  await say(result(summary))
  expect(request.replies).toMatchObject([{ type: 'text' }])
  expect(request.replies[0].text).toContain(summary.slice(0, 200))
  expect(request.replies[0].text).toMatch(/pull\/7[^]*Cost so far/)
})

test('an answer that the content filter refuses is sent without its addresses and numbers', async () => {
  const { feishu, request, say } = await asked()
  feishu.fail({ route: REPLY, code: 230028, times: 2 })
  await say(answer('Since 2026-01-02, ops@acme.example and +86 138 0013 8000 get the alerts.'))
  expect(request.replies).toHaveLength(1)
  expect(request.replies[0].text).toContain('Since 2026-01-02, *** and *** get the alerts.')
})

test('a reaction that fails holds nothing up, and a missing scope is left to a person', async () => {
  const { feishu, say } = await asked()
  feishu.fail({ route: 'POST /im/v1/messages/:id/reactions', code: 231017 })
  await expect(say({ type: 'acknowledged' })).resolves.toBeNull()
  feishu.scopes.delete('im:message.reactions:write_only')
  await expect(say({ type: 'acknowledged' })).rejects.toThrow(PermanentError)
})

test('a result that the content filter stops even so leaves its link, and is left to a person', async () => {
  const { feishu, request, say } = await asked()
  feishu.fail({ route: REPLY, code: 230028, times: 3 })
  await expect(say(result('Mail ops@acme.example'))).rejects.toThrow(PermanentError)
  expect(request.replies.map(({ text }) => text)).toEqual([
    expect.stringMatching(/would not take.*under Pending.*pull\/7/),
  ])
})

test('gets through a rate limit, a stale token, a lost answer and a chat without topics, once each', async () => {
  const { feishu, request, say } = await asked()
  feishu.fail({ route: REPLY, code: 99991400 })
  await say(answer('1'))
  feishu.expireTokens()
  await say(answer('2'))
  feishu.fail({ route: REPLY, code: 500, afterwards: true })
  await expect(say(answer('3'), { key: 'k' })).rejects.not.toThrow(PermanentError)
  await say(answer('3'), { key: 'k', firstAttempt: false })
  feishu.fail({ route: REPLY, code: 230071 })
  await say(answer('4'))
  for (const text of '5678') await say(answer(text))
  expect(request.replies.map(({ text }) => text).join('')).toBe('12345678')
})

/** The fields of a retry that comes when Feishu has forgotten the uuid. */
function hoursLater(feishu) {
  feishu.expireUuids()
  return { key: 'k', firstAttempt: false, createdAt: new Date(Date.now() - 2 * 3_600_000) }
}

test.each([
  ['a group', ({ group }) => group, false],
  ['a group of topics', ({ group }) => group, true],
  ['a direct chat', ({ feishu }) => feishu.createDirectChat('alice'), false],
])(
  'in %s, a card whose answer was lost is not sent again hours later',
  async (_name, chatOf, topics) => {
    const stage = await listening({ topics })
    const { feishu, send } = stage
    const request = await chatOf(stage).say('alice', '@Remit fix it')
    feishu.fail({ route: REPLY, code: 500, afterwards: true })
    await expect(send(request, status({ state: 'running' }), { key: 'k' })).rejects.toThrow()
    const receipt = await send(
      request,
      status({ state: 'ended', endedBy: 'merged' }),
      hoursLater(feishu),
    )
    expect(request.replies).toMatchObject([
      { id: receipt.messageId, text: expect.stringContaining('Merged') },
    ])
  },
)

test('nor is a reply that was sent as text', async () => {
  const { feishu, request, say } = await asked()
  const long = result('汉'.repeat(90_000))
  const receipt = await say(long, { key: 'k' })
  expect(await say(long, hoursLater(feishu))).toEqual(receipt)
  expect(request.replies).toMatchObject([{ type: 'text' }])
})

test('a late retry is sent if only another notice has the same words', async () => {
  const { feishu, request, say } = await asked()
  await say(answer('Done.'))
  await say(answer('Done.'), hoursLater(feishu))
  expect(request.replies).toHaveLength(2)
})

test('stops calling once the quota is spent', async () => {
  const { feishu, say } = await asked()
  feishu.fail({ route: REPLY, code: 99991403 })
  await expect(say(answer('1'))).rejects.toThrow(PermanentError)
  const calls = feishu.requests.length
  await expect(say(answer('2'))).rejects.toThrow(/monthly API quota/)
  expect(feishu.requests).toHaveLength(calls)
})

test('answers a recalled follow-up elsewhere in its Thread, and never in a new topic', async () => {
  const { group, request, send } = await asked({ topics: true })
  const followUp = await request.reply('bob', 'and the docs')
  await followUp.recall()
  await send(followUp, answer('Done.'))
  expect(request.replies.at(-1).text).toBe('Done.')

  await request.recall()
  await expect(send(followUp, answer('More.'))).rejects.toThrow(PermanentError)
  expect(group.messages).toHaveLength(3)
})

test('tells a chat nothing of a repository that it is not bound to', async () => {
  const { request, say } = await asked()
  await expect(say(answer('Secret.'), { repository: 'acme/api' })).rejects.toThrow(
    /no longer binds/,
  )
  expect(request.replies).toEqual([])
})

test('without the all-messages scope, cards ask for a mention and a note says why', async () => {
  const { feishu, source, policy, request, say } = await asked()
  feishu.scopes.delete('im:message.group_msg')
  await say(status({ state: 'running' }))
  expect(request.replies[0].text).toContain('@ me to reply')
  expect(await source.notes(policy)).toEqual([expect.stringContaining('im:message.group_msg')])
})

test('a router that has lost its claim neither repeats a call nor edits a card', async () => {
  const { feishu, request, say } = await asked()
  const replaces = await say(status({ state: 'running' }))
  const calls = feishu.requests.length
  const assertHeld = () => {
    if (feishu.requests.length > calls) throw new Error('The claim is lost.')
  }
  feishu.fail({ route: REPLY, code: 99991400 })
  await expect(say(answer('Late.'), { assertHeld })).rejects.toThrow('claim is lost')
  await expect(say(status({ state: 'queued' }), { replaces, assertHeld })).rejects.toThrow('lost')
  expect(request.replies).toMatchObject([{ edits: 0 }])
})
