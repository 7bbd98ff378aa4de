import OpenAI from 'openai'
import { afterEach, beforeEach, expect, test } from 'vitest'
import { call, fail, play, say, stall, startModel } from '../index.ts'

const tools = [{ type: 'function', function: { name: 'bash', parameters: {} } }]
const user = (content) => ({ role: 'user', content })
let model, completions

const ask = (body, options) =>
  completions.create({ model: 'deepseek-flash', messages: [user('Hello')], ...body }, options)
const judge = (content = 'Answer in JSON') =>
  ask({ messages: [user(content)], response_format: { type: 'json_object' } })
const connect = (baseURL, apiKey) => new OpenAI({ baseURL, apiKey, maxRetries: 0 }).chat.completions

beforeEach(async () => {
  model = await startModel({ agent: () => say('Hi') })
  completions = connect(model.url, model.apiKey)
})

afterEach(() => model.close())

test('it also answers under /v1, but only to its own key', async () => {
  completions = connect(`${model.url}/v1`, model.apiKey)
  expect((await ask()).choices[0].message.content).toBe('Hi')
  completions = connect(model.url, 'sk-wrong')
  await expect(ask()).rejects.toMatchObject({ status: 401 })
})

test('the judge gives a JSON value, raw text or a failure', async () => {
  const answers = [{ status: 200, text: 'data' }, '  ', fail(503)]
  model.judge = () => answers.shift()
  expect((await judge()).choices[0].message.content).toBe('{"status":200,"text":"data"}')
  expect((await judge()).choices[0].message.content).toBe('  ')
  await expect(judge()).rejects.toMatchObject({ status: 503 })
  await expect(judge('Answer')).rejects.toThrow(/400 Prompt must contain the word 'json'/)
})

test('a streamed tool call arrives whole, with its usage', async () => {
  model.agent = () => call('bash', { command: 'echo 你好' }, { text: 'Looking.' })
  const stream = completions.stream({ model: 'deepseek-flash', messages: [user('Go')], tools })
  const { choices, usage } = await stream.finalChatCompletion()
  expect(choices[0]).toMatchObject({
    finish_reason: 'tool_calls',
    message: {
      content: 'Looking.',
      tool_calls: [{ function: { name: 'bash', arguments: '{"command":"echo 你好"}' } }],
    },
  })
  expect(usage).toEqual(model.requests[0].usage)
})

test('play takes its place from the history', async () => {
  model.agent = play(call('bash', { command: 'ls' }), (request) => say(request.lastToolResults[0]))
  const step = (await ask({ tools })).choices[0].message
  const result = { role: 'tool', tool_call_id: step.tool_calls[0].id, content: 'cart.js' }
  const messages = [user('Hello'), step, result, user('Also this')]
  const headers = { 'x-deepseek-harness-session-id': 'one' }

  expect((await ask({ tools, messages }, { headers })).choices[0].message.content).toBe('cart.js')
  expect(model.requests[1]).toMatchObject({
    sessionId: 'one',
    tools: ['bash'],
    steps: 1,
    stepsSinceUser: 0,
    userTexts: ['Hello', 'Also this'],
    aborted: false,
  })
  expect((await ask({ tools })).choices[0].finish_reason).toBe('tool_calls')
})

test('thinking with tools needs earlier reasoning, and no forced tool', async () => {
  const messages = [user('Hello'), { role: 'assistant', content: 'Hi' }, user('Again')]
  await expect(ask({ tools, messages })).rejects.toThrow(/400 .*must be passed back/)
  await expect(ask({ tools, tool_choice: 'required' })).rejects.toThrow(/400 Thinking mode/)
  const { choices } = await ask({ tools, messages, thinking: { type: 'disabled' } })
  expect(choices[0].message).toEqual({ role: 'assistant', content: 'Hi' })
})

test('usage follows sizes, and a repeated prefix is a cache hit', async () => {
  const long = user('x'.repeat(4000))
  const first = (await ask({ messages: [long] })).usage
  expect(first.prompt_cache_hit_tokens).toBe(0)
  expect(first.prompt_cache_miss_tokens).toBeGreaterThan(1000)
  const second = (await ask({ messages: [long, user('More')] })).usage
  expect(second.prompt_cache_hit_tokens).toBe(first.prompt_tokens)
  expect(second.prompt_tokens).toBe(first.prompt_tokens + second.prompt_cache_miss_tokens)
})

test('max_tokens cuts the answer and caps scripted usage', async () => {
  model.agent = () => say('x'.repeat(100), { reasoning: 'Hmm.' })
  expect(await ask({ max_tokens: 3 })).toMatchObject({
    choices: [{ finish_reason: 'length', message: { content: 'x'.repeat(8) } }],
    usage: { completion_tokens: 3, completion_tokens_details: { reasoning_tokens: 1 } },
  })
  model.agent = () => say('Hi', { usage: { cacheMissTokens: 900, outputTokens: 5000 } })
  const { usage } = await ask({ max_tokens: 64 })
  expect(usage).toMatchObject({ prompt_cache_miss_tokens: 900, completion_tokens: 64 })
})

test.each([
  ['stalled', () => stall()],
  ['held', () => new Promise(() => {})],
])('hanging up on a %s request is noted', async (_name, agent) => {
  model.agent = agent
  const hangUp = new AbortController()
  const ended = ask({}, { signal: hangUp.signal }).catch((error) => error)
  await expect.poll(() => model.requests).toMatchObject([{ aborted: false }])
  hangUp.abort()
  await ended
  await expect.poll(() => model.requests[0].aborted).toBe(true)
})

test('a stalled stream carries only heartbeats', async () => {
  model.agent = () => stall()
  const response = await ask({ stream: true }).asResponse()
  const { value } = await response.body.getReader().read()
  expect(Buffer.from(value).toString()).toMatch(/^(: keep-alive\n\n)+$/)
})

test('a missing or broken script says so', async () => {
  await expect(judge()).rejects.toThrow(/has no judge/)
  model.agent = () => JSON.parse('{')
  await expect(ask()).rejects.toThrow(/script threw: SyntaxError/)
})
