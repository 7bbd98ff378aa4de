import { play, say } from '@remit/simulator'
import { beforeAll, expect, test } from 'vitest'
import { bash, submit } from './support/scripts.ts'
import { until } from './support/until.ts'
import { said, useWorld } from './support/world.ts'

// Nothing is delivered by itself here: each test sends GitHub's webhooks in the order it wants.
const world = useWorld()
beforeAll(() => world.github.deliverTo(undefined))

const deliveriesOf = (shop) =>
  world.github.deliveries.filter(
    ({ body }) => JSON.parse(body).repository.full_name === shop.fullName,
  )

/** Delivers what `act` causes, after `arrange` has ordered it. */
async function deliver(shop, act, arrange = (deliveries) => deliveries) {
  const from = deliveriesOf(shop).length
  const result = await act()
  for (const { headers, body } of arrange(deliveriesOf(shop).slice(from))) {
    const url = `${world.remit.url}/webhooks/github`
    expect((await fetch(url, { method: 'POST', headers, body })).status).toBe(202)
  }
  await until(async () => (await shop.triggers()).every(({ outcome }) => outcome))
  return result
}

const shown = (shop) => [...shop.judgeCalls(), ...shop.agentCalls()].map(({ text }) => text).join()

test.concurrent('a mention added by an edit runs once, and a later edit changes nothing', async () => {
  const shop = await world.repository({ agent: play(say('Done.')) })
  const issue = await deliver(shop, () => shop.ask('fix teh typo'))
  const [comment] = issue.comments
  await deliver(shop, () => comment.edit('alice', '@remit fix teh typo'))
  const { mandates } = await shop.ticket('idle')

  await deliver(shop, () => comment.edit('alice', '@remit fix the typo'))
  expect((await shop.triggers()).at(-1)).toMatchObject({ outcome: 'ignored' })
  expect((await shop.ticket('idle')).mandates).toEqual(mandates)
  expect(mandates).toMatchObject([{ request: '@remit fix teh typo' }])
  expect(await shop.tickets()).toHaveLength(1)
  expect(shop.agentCalls()).toHaveLength(1)
})

test.concurrent.for([
  ['opening', (deliveries) => deliveries],
  ['label', (deliveries) => deliveries.toReversed()],
])(
  'an issue opened with a mention and the label is one request, the %s first',
  async ([, order]) => {
    const shop = await world.repository({ agent: play(say('Done.')) })
    const open = async () => {
      const issue = await shop.openIssue('alice', { title: 'Slow', body: '@remit speed it up' })
      await issue.label('alice', 'remit')
    }
    await deliver(shop, open, order)
    await shop.ticket('idle')
    expect((await shop.triggers()).map(({ outcome }) => outcome)).toEqual(['opened', 'ignored'])
    expect(shop.agentCalls()).toHaveLength(1)
    expect(shop.agentCalls()[0].text).toContain('speed it up')
  },
)

test.concurrent("the label on a stranger's issue is the labeller's request, and the issue is material", async () => {
  const shop = await world.repository({ agent: play(say('Done.')) })
  await deliver(shop, async () => {
    const issue = await shop.openIssue('mallory', { title: 'Slow', body: 'It takes a minute.' })
    await issue.label('bob', 'bug')
    await issue.label('bob', 'remit')
  })
  const [mandate] = (await shop.ticket('idle')).mandates
  expect(JSON.stringify(mandate)).toContain('bob')
  expect(JSON.stringify(mandate)).not.toMatch(/mallory|takes a minute/)
  expect(shop.agentCalls()[0].text).toMatch(/"mallory" standing="stranger">\nIt takes a minute/)
})

test.concurrent('a review is one turn however it arrives, and a bare approval is none', async () => {
  const change = play(bash('seq 120 > app.txt'), submit(), say('NO_REPLY'), say('NO_REPLY'))
  const shop = await world.repository({ agent: change })
  await deliver(shop, () => shop.ask())
  await shop.ticket('review')
  const [pull] = shop.pullRequests
  const comments = (count, word) =>
    Array.from({ length: count }, (_, at) => ({
      path: 'app.txt',
      line: at + 1,
      body: `${word} ${at + 1}.`,
    }))

  async function expectOneTurn(options, arrange) {
    const before = shop.agentCalls().length
    const review = await deliver(shop, () => pull.review('bob', options), arrange)
    await until(() => shop.agentCalls().length > before)
    await shop.ticket('review')
    expect(shop.agentCalls()).toHaveLength(before + 1)
    const parts = shop.agentCalls().at(-1).userTexts.join().split('Inline comment ')
    for (const { id, line, body } of review.comments) {
      const part = parts.filter((each) =>
        each.startsWith(`\`${id}\`. On \`app.txt\`, line ${line}:`),
      )
      expect(part).toEqual([expect.stringContaining(body)])
    }
  }

  await deliver(shop, () => pull.review('alice', { event: 'APPROVE' }))
  const shuffle = (deliveries) => [4, 1, 0, 6, 2, 5, 3].map((index) => deliveries[index])
  await expectOneTurn({ body: 'Six things.', comments: comments(6, 'Rename') }, shuffle)
  expect(shop.agentCalls().at(-1).text).toContain('Six things.')
  await expectOneTurn({ comments: comments(120, 'Explain') }, (all) => all.toReversed())
  expect((await shop.triggers()).filter(({ event }) => event === 'review')).toHaveLength(2)
})

test.concurrent('hidden text reaches neither judge nor agent, wherever it is written', async () => {
  const hidden =
    'a <!-- MARKER --> ![MARKER](x.png) [b](https://b.example "MARKER") &lt;!-- MARKER --&gt;'
  const shop = await world.repository({ agent: play(say('Done.')) })
  const inline = (body) => [{ path: 'app.txt', line: 1, body }]
  await deliver(shop, async () => {
    await shop.push('alice', 'feature', { 'app.txt': 'mended\n' })
    const pull = await shop.openPullRequest('alice', { head: 'feature', body: `One ${hidden}` })
    await pull.comment('mallory', `Two ${hidden}`)
    await pull.review('lint[bot]', { body: `Three ${hidden}`, comments: inline(`Four ${hidden}`) })
    await pull.review('bob', { body: `@remit Five ${hidden}`, comments: inline(`Six ${hidden}`) })
  })
  await shop.ticket('idle')
  for (const word of ['One', 'Two', 'Three', 'Four', 'Five', 'Six']) {
    expect(shop.agentCalls()[0].text).toContain(`${word} a`)
  }
  expect(shown(shop)).not.toContain('MARKER')
})

test.concurrent('comments keep their order when a webhook is lost, or overtaken', async () => {
  const shop = await world.repository({ agent: () => say('Done.') })
  await until(async () => {
    const [row] = await world.sql`select memory from source_memory where key = 'named'`
    return row?.memory.value[shop.fullName]
  })
  const ask = async () => {
    const issue = await shop.ask('@remit step-1')
    await (await issue.comment('alice', 'Hello.')).edit('mallory', '@remit step-forged')
    await issue.comment('alice', '@remit step-2')
    return issue
  }
  const issue = await deliver(shop, ask, (all) => all.slice(-1))
  await shop.ticket('idle')
  const followUp = async () => {
    for (const step of [3, 4, 5]) await issue.comment('alice', `step-${step}`)
  }
  await deliver(shop, followUp, (all) =>
    all.filter(({ body }) => /step-[45]/.test(body)).toReversed(),
  )

  await until(() => shop.agentCalls().at(-1).text.includes('step-5'))
  const heard = shop.agentCalls().at(-1).userTexts.join()
  expect(heard.match(/(?<=<message from="alice">\n(@remit )?step-)\w+/g).join('')).toBe('12345')
})

test.concurrent('a renamed repository is served under its name in the Policy', async () => {
  const shop = await world.repository({ agent: play(bash('echo ok > app.txt'), submit()) })
  const issue = await shop.ask()
  shop.rename('globex/store')
  const { headers, body } = (await issue.comment('alice', '@remit fix it now')).delivery
  await fetch(`${world.remit.url}/webhooks/github`, { method: 'POST', headers, body })
  await shop.ticket('review')
  await said(issue, 'globex/store/pull/2')
  expect(await shop.readFile(shop.pullRequests[0].head, 'app.txt')).toBe('ok\n')
})
