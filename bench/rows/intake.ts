import assert from 'node:assert/strict'
import { createHmac, randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { embeddedPostgresUrl } from '@remit/store'
import postgres from 'postgres'
import { installBaselines } from '../support/install-baselines.ts'
import { figure, interleave } from '../support/samples.ts'
import { startStage } from '../support/stage.ts'
import { startProbot } from '../support/start-probot.ts'
import { openIssue } from '../support/take-turn.ts'
import { until } from '../support/until.ts'

const DELIVERIES = 10_000
const CONNECTIONS = 64
const PAYLOAD_BYTES = 14_000
const ISSUES = 50

/** Gives a maker of distinct, signed deliveries: teammates' comments, spread over the issues. */
async function makeDeliveries({ repository, env }) {
  const shop = await repository('acme/shop')
  const templates = []
  for (let index = 0; index < ISSUES; index++) {
    const issue = await openIssue(shop)
    const { id, delivery } = await issue.comment('alice', 'This looks right to me. '.repeat(10))
    const payload = JSON.parse(delivery.body)
    payload.issue.body = payload.issue.body.padEnd(PAYLOAD_BYTES - delivery.body.length, ' word')
    templates.push({ parts: JSON.stringify(payload).split(String(id)), headers: delivery.headers })
  }
  let id = 9_000_000_000
  return () => {
    const { parts, headers } = templates[++id % ISSUES]
    const body = Buffer.from(parts.join(String(id)))
    const signature = createHmac('sha256', env.REMIT_GITHUB_WEBHOOK_SECRET).update(body)
    const own = {
      'x-github-delivery': randomUUID(),
      'x-hub-signature-256': `sha256=${signature.digest('hex')}`,
    }
    return { body, headers: { ...headers, ...own } }
  }
}

/** Webhooks recorded in a second, from the first one sent until the last is in Postgres. */
export async function measure() {
  await installBaselines()
  const { default: autocannon } = await import('autocannon')
  await using stage = await startStage()
  await using probot = await startProbot(stage.env)
  const makeDelivery = await makeDeliveries(stage)

  async function flood(url: string, recorded: () => Promise<number>) {
    // Signed ahead, since the sender shares the processor. Each connection prepares one too many.
    const deliveries = Array.from({ length: DELIVERIES + CONNECTIONS }, makeDelivery).values()
    const setupRequest = (request) => ({ ...request, ...deliveries.next().value })
    const wanted = (await recorded()) + DELIVERIES
    const startedAtMs = performance.now()
    const rateAt = (ms: number) => (DELIVERIES * 1000) / (ms - startedAtMs)
    let answeredAtMs
    const result = await autocannon({
      url: `${url}/webhooks/github`,
      method: 'POST',
      connections: CONNECTIONS,
      amount: DELIVERIES,
      sampleInt: 20,
      requests: [{ setupRequest, onResponse: () => (answeredAtMs = performance.now()) }],
    })
    assert.equal(result['2xx'], DELIVERIES)
    while ((await recorded()) < wanted) await sleep(50)
    const drained = rateAt(performance.now())
    assert.equal(await recorded(), wanted)
    return { drained, answered: rateAt(answeredAtMs), p99: result.latency.p99 }
  }
  await using cleanup = new AsyncDisposableStack()
  const sql = postgres(await embeddedPostgresUrl(stage.env.REMIT_DATA_DIR), { max: 1 })
  cleanup.defer(() => sql.end())
  const decided = async () => Number((await sql`select count(*) from decisions`)[0].count)

  await until(async () => (await stage.remit.api('/status')).queue.arriving === 0)
  const { remit, baseline } = await interleave({
    remit: () => flood(stage.remit.url, decided),
    baseline: () => flood(probot.url, probot.recorded),
  })
  const both = (key: string) => [remit, baseline].map((samples) => samples.map((it) => it[key]))
  return [
    figure('intake', 'a second', ...both('drained')),
    figure('intake, acknowledged', 'a second', ...both('answered')),
    figure('intake, p99', 'ms', ...both('p99')),
  ]
}
