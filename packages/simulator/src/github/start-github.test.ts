import { generateKeyPairSync, sign } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { Webhooks } from '@octokit/webhooks'
import { afterEach, beforeEach, describe, expect, onTestFinished, test } from 'vitest'
import { startGitHub } from '../index.ts'
import { checkResponse, checkWebhook } from './schemas/check.ts'

const CREATE_COMMENT = 'POST /repos/{owner}/{repo}/issues/{issue_number}/comments'
const COMMENTS = '/repos/acme/shop/issues/1/comments'
let github, issue, token

function request(path, { body, bearer = token } = {}) {
  const post = body && { method: 'POST', body: JSON.stringify(body) }
  return fetch(github.url + path, { ...post, headers: { authorization: `Bearer ${bearer}` } })
}
const comment = () => request(COMMENTS, { body: { body: 'Hello' } })

beforeEach(async () => {
  github = await startGitHub()
  token = github.credentials('token').REMIT_GITHUB_TOKEN
  const shop = await github.createRepository('acme/shop')
  issue = await shop.openIssue('alice', { title: 'Broken' })
})

afterEach(() => github.close())

describe('authentication', () => {
  test('an unknown token is refused', async () => {
    expect((await request('/user', { bearer: 'ghp_unknown' })).status).toBe(401)
    expect((await request('/user')).status).toBe(200)
  })

  test('a JWT needs the App’s key, its id and a short life, and is no token', async () => {
    const settings = github.credentials('app')
    const now = Math.floor(Date.now() / 1000)
    async function status(claims, key = settings.REMIT_GITHUB_PRIVATE_KEY, path = '/app') {
      const sound = { iss: settings.REMIT_GITHUB_APP_ID, iat: now - 60, exp: now + 540 }
      const signed = [{ alg: 'RS256' }, { ...sound, ...claims }]
        .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
        .join('.')
      const signature = sign('sha256', Buffer.from(signed), key).toString('base64url')
      return (await request(path, { bearer: `${signed}.${signature}` })).status
    }

    expect(await status({})).toBe(200)
    for (const wrong of [{ iss: 1 }, { exp: now - 1 }, { exp: now + 3600 }, { iat: now + 300 }]) {
      expect(await status(wrong)).toBe(401)
    }
    const otherKey = generateKeyPairSync('rsa', { modulusLength: 1024 }).privateKey
    expect(await status({}, otherKey)).toBe(401)
    expect(await status({}, undefined, '/repos/acme/shop')).toBe(401)
    expect((await request('/app')).status).toBe(401)
  })
})

describe('webhooks', () => {
  async function receive(...statuses) {
    const received = []
    const server = createServer(async (incoming, response) => {
      received.push({ headers: incoming.headers, body: await text(incoming) })
      response.writeHead(statuses.shift() ?? 202).end()
    })
    await once(server.listen(0, '127.0.0.1'), 'listening')
    onTestFinished(() => server.close())
    github.deliverTo(`http://127.0.0.1:${server.address().port}/webhooks/github`)
    return { received, server }
  }

  test('are signed, and the client’s own writes come back too', async () => {
    const { received } = await receive()
    await comment()
    await github.delivered()
    const [{ headers, body }] = received
    const verifier = new Webhooks({
      secret: github.credentials('token').REMIT_GITHUB_WEBHOOK_SECRET,
    })
    expect(await verifier.verify(body, headers['x-hub-signature-256'])).toBe(true)
    expect(headers['x-github-event']).toBe('issue_comment')
    expect(JSON.parse(body).sender).toMatchObject({ login: 'remit', type: 'User' })
  })

  test('name the installation only for an App', async () => {
    const payload = async () => JSON.parse((await issue.comment('alice', 'Hi')).delivery.body)
    expect(await payload()).not.toHaveProperty('installation')
    github.credentials('app')
    expect(await payload()).toHaveProperty('installation.id')
  })

  test('are sent again only on request, with the same id and bytes', async () => {
    const { received } = await receive(503)
    const { delivery } = await issue.comment('alice', '请修复')
    expect(delivery.status).toBe(503)
    expect((await delivery.redeliver()).status).toBe(202)
    expect(received).toHaveLength(2)
    expect(received[1]).toEqual(received[0])
  })

  test('have status 0 when the receiver hangs up', async () => {
    const { server } = await receive()
    server.on('connection', (socket) => socket.destroy())
    expect((await issue.comment('alice', 'Anyone?')).delivery.status).toBe(0)
  })
})

describe('faults', () => {
  test('a failure lasts as many requests as asked, and changes nothing', async () => {
    github.fail(CREATE_COMMENT, { status: 503, times: 2 })
    for (const status of [503, 503, 201]) expect((await comment()).status).toBe(status)
    expect(issue.comments).toHaveLength(1)
    expect(github.requests.at(-1)).toMatchObject({ route: CREATE_COMMENT, user: 'remit' })
    expect(github.violations).toEqual([])
  })

  test('a held request is acted on at its release', async () => {
    const held = github.hold(CREATE_COMMENT)
    const response = comment()
    await held.reached
    expect((await request('/user')).status).toBe(200)
    expect(issue.comments).toEqual([])
    held.release()
    expect((await response).status).toBe(201)
  })

  test('a delayed request takes that long', async () => {
    github.delay(CREATE_COMMENT, { ms: 100 })
    const startedMs = performance.now()
    await comment()
    expect(performance.now() - startedMs).toBeGreaterThan(90)
  })

  test('rate limits say when to come back', async () => {
    github.rateLimit(CREATE_COMMENT, { seconds: 7 })
    github.rateLimit(CREATE_COMMENT, { primary: true })
    const [secondary, primary] = [await comment(), await comment()]
    expect([secondary.status, secondary.headers.get('retry-after')]).toEqual([403, '7'])
    expect([primary.status, primary.headers.get('x-ratelimit-remaining')]).toEqual([403, '0'])
  })

  test('a dropped response leaves its write behind', async () => {
    github.dropResponse(CREATE_COMMENT)
    await expect(comment()).rejects.toThrow('fetch failed')
    expect(issue.comments).toHaveLength(1)
  })

  test('a misspelt route is an error, not a fault that never fires', () => {
    expect(() => github.fail('POST /comments')).toThrow(CREATE_COMMENT)
  })
})

describe('violations', () => {
  test.each([
    ['an unknown field', COMMENTS, { body: 'Hi', draft: true }, /request .*\(draft\)/],
    ['a wrong type', COMMENTS, { body: 7 }, /request\/body must be string/],
    ['an unknown parameter', `${COMMENTS}?sort=updated`, undefined, /parameters .*\(sort\)/],
    ['a malformed parameter', `${COMMENTS}?since=today`, undefined, /since must match format/],
    ['a malformed path', '/repos/acme/shop/issues/undefined', undefined, /must be integer/],
    ['an unknown route', '/repos/acme/shop/tickets', undefined, /no such route/],
  ])('%s in a request is one', async (_name, path, body, violation) => {
    await request(path, { body })
    expect(github.violations[0]).toMatch(violation)
  })

  test('a payload that GitHub would not send is one', async () => {
    const payload = JSON.parse((await issue.comment('alice', 'Hi')).delivery.body)
    expect(checkWebhook('issue_comment.created', payload)).toEqual([])
    delete payload.comment.user
    expect(checkWebhook('issue_comment.created', payload)).toEqual([
      "issue_comment.created: payload/comment must have required property 'user'",
    ])
  })

  test('a response that GitHub would not give is one', async () => {
    const body = await (await comment()).json()
    expect(checkResponse(CREATE_COMMENT, 201, body)).toEqual([])
    expect(checkResponse(CREATE_COMMENT, 200, body)[0]).toMatch(/never answers 200/)
    expect(checkResponse(CREATE_COMMENT, 201, { ...body, id: '1' })[0]).toMatch(/id must be/)
  })
})
