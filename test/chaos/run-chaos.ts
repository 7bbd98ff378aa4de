import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { startFeishu, startGitHub, startModel } from '@remit/simulator'
import { stringify } from 'yaml'
import { addUp, auditStory, BUDGETS, CRASHED, isSettled, PRICE } from './audit.ts'
import { LEASE_SECONDS, startCluster } from './cluster.ts'
import { makeFaults } from './faults.ts'
import { makeRandom } from './random.ts'
import { recordStories } from './record.ts'
import { agent, judge } from './scripted-model.ts'
import { PEOPLE, playTraffic } from './traffic.ts'

const FAULTS_AT_ONCE = 4
const START_MS = 120_000
const SETTLE_MS = 180_000
/** A run ends even if no fault can strike any more. */
const MS_PER_FAULT = 20_000

const policyFor = (repositories, chat) => ({
  mode: 'off',
  repositories: Object.fromEntries(repositories.map((name) => [name, {}])),
  feishu: { chats: { [chat.id]: { repositories, allow: 'members' } } },
  model: 'scripted',
  models: { scripted: { price: PRICE } },
  profiles: Object.fromEntries(
    Object.entries(BUDGETS).map(([kind, cost]) => [kind, { budget: { cost } }]),
  ),
  judge: { dailyCost: 1e4 },
  limits: { modelSilenceSeconds: 5, ticketsPerHour: 1e6, personDailyCost: 1e4, dailyCost: 1e4 },
})

/**
 * Plays traffic under faults, lets Remit settle, and audits. `prepare` is given the cluster before
 * the traffic starts. The logs are kept unless the audit is clean.
 */
export async function runChaos({
  seed,
  faults,
  polling = false,
  routers = 2,
  workers = 3,
  hasFeishu = true,
  prepare = async (_cluster) => {},
  log = (_line) => {},
}) {
  const dir = await mkdtemp(join(tmpdir(), 'remit-chaos-'))
  await using parts = new AsyncDisposableStack()
  const close = (part) => part.close()
  const stories = []
  const modelTrouble = new Set()
  const unlessTroubled = (script) => (request) => {
    const [trouble] = modelTrouble
    modelTrouble.delete(trouble)
    trouble?.meet()
    return trouble?.step ?? script(stories)(request)
  }
  const github = parts.adopt(await startGitHub(), close)
  const feishu = parts.adopt(await startFeishu(), close)
  const model = parts.adopt(
    await startModel({ judge: unlessTroubled(judge), agent: unlessTroubled(agent) }),
    close,
  )
  const names = ['acme/shop', 'acme/site']
  const repositories = await Promise.all(
    names.map((name) => github.createRepository(name, { writers: PEOPLE })),
  )
  const chat = feishu.createGroup({ members: PEOPLE })
  const env = {
    ...github.credentials('app'),
    ...feishu.credentials('long-connection'),
    ...(polling && { REMIT_GITHUB_WEBHOOK_SECRET: undefined }),
    REMIT_GITHUB_POLL_SECONDS: polling ? '2' : '5',
    DEEPSEEK_API_KEY: model.apiKey,
    DEEPSEEK_BASE_URL: model.url,
  }
  const cluster = parts.use(await startCluster({ dir, env, routers, workers }))
  const machines = [...cluster.routers, ...cluster.workers]
  const isUp = () => machines.every(({ remit }) => remit) && feishu.isConnected()
  if (!(await waitFor(isUp, START_MS))) throw new Error(`Remit did not start. See ${dir}.`)
  await cluster.routers[0].remit.api('/policy', 'PUT', { yaml: stringify(policyFor(names, chat)) })
  await prepare(cluster)

  const balancer = makeRandom(seed, 'balancer')
  function aimWebhooks() {
    if (polling) return
    const router = balancer.pick(cluster.routers.filter(({ remit }) => remit))
    github.deliverTo(router && `${router.remit.url}/webhooks/github`)
  }
  const enough = new AbortController()
  const random = makeRandom(seed, 'traffic')
  const { signal } = enough
  const traffic = playTraffic({
    stories,
    random,
    signal,
    hasFeishu,
    repositories,
    chat,
    aimWebhooks,
  })
  const resuming = setInterval(() => void resumeCrashed(stories, log), 1000)
  parts.defer(() => clearInterval(resuming))
  const struck = await strike(makeFaults({ cluster, github, feishu, modelTrouble }), {
    seed,
    faults,
    log,
  })
  enough.abort()
  await traffic
  await waitFor(() => stories.every(isSettled), SETTLE_MS)
  // What is said twice is mostly said when a dead process's claim runs out.
  if (struck > 0) await setTimeout((LEASE_SECONDS + 2) * 1000)

  const records = await recordStories(stories, { model, remit: await cluster.routers[0].ready() })
  const audits = records.map(auditStory)
  const isWrong = (audit) => Object.values(audit).some(Boolean)
  for (const [index, { kind, tags, said }] of records.entries()) {
    const found = Object.entries(audits[index]).filter(([, count]) => count > 0)
    if (found.length > 0) log(stringify({ kind, tags, ...Object.fromEntries(found), said }))
  }
  const crashes = machines.reduce((total, { crashes }) => total + crashes, 0)
  await parts.disposeAsync()
  const isClean = !audits.some(isWrong) && struck === faults && crashes === 0
  if (isClean) await rm(dir, { recursive: true, force: true })
  else await writeFile(join(dir, 'records.json'), JSON.stringify(records))
  const requests = stories.flatMap(({ tags }) => tags).length
  const report = { faults: struck, requests, crashes, ...addUp(audits) }
  return { report, records, logs: isClean ? null : dir }
}

async function waitFor(look, ms) {
  for (const endMs = Date.now() + ms; !look() && Date.now() < endMs;) await setTimeout(200)
  return look()
}

/** Deals faults, some at once, until so many have struck. */
async function strike(catalogue, { seed, faults, log }) {
  const deck = makeRandom(seed, 'faults').deal(Object.keys(catalogue))
  const endMs = Date.now() + faults * MS_PER_FAULT
  const count = { dealt: 0, underWay: 0, struck: 0 }
  async function deal() {
    while (count.struck + count.underWay < faults && Date.now() < endMs) {
      const name = deck.next().value
      const random = makeRandom(seed, `fault ${count.dealt++}`)
      count.underWay += 1
      await setTimeout(random.between(0, 2000))
      const at = new Date().toISOString()
      if (await catalogue[name](random)) log(`${at} fault ${++count.struck}: ${name}`)
      count.underWay -= 1
    }
  }
  await Promise.all(Array.from({ length: FAULTS_AT_ONCE }, deal))
  return count.struck
}

/** A Ticket that faults hit three times in a row is left to its requester, who says `retry`. */
async function resumeCrashed(stories, log) {
  for (const story of stories) {
    const halts = story.said().filter((text) => text.includes(CRASHED)).length
    if (halts <= (story.retries ?? 0)) continue
    story.retries = halts
    log(`Story ${story.number} crashed three times in a row, and its requester says retry.`)
    await story.say('@Remit retry')
  }
}
