import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import * as fs from 'node:fs'
import { createServer } from 'node:http'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { modelOf } from '@remit/core'
import { makeSecrets, MASK } from '@remit/core/secrets'
import { targetOf } from '@remit/models'
import { call, fail, play, say, stall, startModel } from '@remit/simulator'
import { execa } from 'execa'
import { describe, expect, test as base } from 'vitest'
import { z } from 'zod'
import { parsePolicy } from '../../../../test/support/policy.ts'
import { startGateway } from '../gateway/gateway.ts'
import { removeTree } from '../sandbox/sandbox.ts'
import { startAgent } from './agent.ts'
import { renewMasks } from './old-masks.ts'

const KNOWN_SECRET = 'dummy-deployment-key-1'
const SESSION = {
  id: 'ticket-1',
  model: 'deepseek-v4-flash',
  contextTokens: 128_000,
  instructions: '',
  jobMs: 600_000,
  tools: [],
  services: [],
  env: {},
  isReadOnly: false,
  install: async () => null,
  addRefs: async () => null,
}

/** A scripted model behind a unix socket, and agents that use it, each in a run directory of its own. */
const test = base.extend({
  model: async ({}, use) => {
    const model = await startModel()
    await use(model)
    await model.close()
  },
  start: async ({ model }, use) => {
    const root = fs.mkdtempSync(join(tmpdir(), 'remit-agent-'))
    const gatewaySocket = join(root, 'gateway.sock')
    const gateway = await startGateway(gatewaySocket)
    const providers = { deepseek: { baseUrl: model.url, apiKey: model.apiKey } }
    const target = targetOf(providers, modelOf(parsePolicy(''), SESSION.model))
    gateway.serve({
      pin: { target, effort: 'low', images: new Map(), cacheKey: SESSION.id, replayKey: 'key' },
      meter: async ({ outputTokens }) => ({
        kind: 'allowed',
        outputTokens,
        settle: async () => {},
      }),
      pacer: { admit: async () => true, refund() {}, answered: async () => true },
      beginAttempt: () => ({ silenceMs: 60_000, mayRepeat: async () => false }),
      mask: (text) => text,
    })

    const agents = []
    await use(async ({ spec = {}, files = {}, ...session } = {}) => {
      const runDirPath = fs.mkdtempSync(join(root, 'run-'))
      const agent = await startAgent(
        { runDirPath, objectsDir: runDirPath, mounts: [], gatewaySocket, ...spec },
        makeSecrets([KNOWN_SECRET]).mask,
      )
      agents.push(agent)
      const worktree = join(runDirPath, 'repo')
      fs.mkdirSync(worktree)
      for (const [name, text] of Object.entries(files)) fs.writeFileSync(join(worktree, name), text)
      const seen = []
      const driver = { ...agent, worktree, seen, ...drive(agent, seen) }
      if (!session.closed) await agent.open({ ...SESSION, ...session })
      return driver
    })
    await Promise.all(agents.map((agent) => agent.close()))
    await gateway[Symbol.asyncDispose]()
    await removeTree(root)
  },
})

function drive(agent, seen) {
  let sent = 0
  async function until(type, matches = (_event) => true) {
    for await (const event of agent.events) {
      seen.push(event)
      if (event.type === type && matches(event)) return event
    }
    throw new Error(`No ${type} in ${JSON.stringify(seen)}`)
  }
  return {
    until,
    untilIdle: () => until('idle', (event) => event.sent === sent),
    all: (type) => seen.filter((event) => event.type === type),
    tell: (text, from = 'person') => {
      sent++
      agent.send({ id: text, text, from })
    },
  }
}

const submit = (run) => ({
  name: 'submit',
  description: 'Hand in the work.',
  parameters: z.object({ title: z.string().min(1) }),
  run,
})

/** A command that ignores SIGTERM and never ends, and a way to see it from outside. */
function stubbornCommand() {
  const name = randomUUID()
  return {
    command: `trap '' TERM; exec -a ${name} sleep 600`,
    isRunning: async () => {
      // A glob can come back empty when a process exits meanwhile.
      const ids = fs.readdirSync('/proc').filter((entry) => /^\d+$/.test(entry))
      const processes = ids.map((id) => `/proc/${id}/cmdline`)
      return !(await execa('grep', ['-qs', `^${name}`, ...processes], { reject: false })).failed
    },
  }
}

describe('a turn', () => {
  test('works in the worktree with its tools, instructions and AGENTS.md', async ({
    model,
    start,
  }) => {
    model.agent = play(
      call('edit', { file_path: 'a.txt', old_string: 'old', new_string: 'new' }),
      call('bash', {
        command: 'cat a.txt >/dev/stderr; true & wait; echo " $NPM_TOKEN$DEEPSEEK_API_KEY"; exit 2',
      }),
      say('Changed it.'),
    )
    const agent = await start({
      files: { 'a.txt': 'old', 'AGENTS.md': 'Indent with tabs.' },
      spec: { env: { NPM_TOKEN: 'unused', NODE_OPTIONS: '--require=/missing' } },
      instructions: 'Keep {{ braces }} and $& as they are.',
    })
    agent.tell('Change it')
    await agent.untilIdle()

    const [first, , last] = model.requests
    expect(first.body).toMatchObject({ model: SESSION.model, reasoning_effort: 'low' })
    expect(first.messages[0].content).toMatch(/^You are Remit.*Keep {{ braces }} and \$& as/s)
    expect(first.text).toContain('Indent with tabs.')
    expect(JSON.stringify([first.messages[0], first.body.tools]).length).toBeLessThan(5500)
    expect(last.lastToolResults).toEqual(['new unused\n[exit code: 2]'])
    expect(agent.seen.map(({ type }) => type).join(' ')).toBe(
      'read step tool-call tool-result step tool-call tool-result step turn-ended idle',
    )
    expect(agent.all('turn-ended')).toMatchObject([{ reason: { kind: 'completed' } }])
    expect(agent.all('step').at(-1).text).toBe('Changed it.')
  })

  test('reaches the egress proxy from its commands', async ({ model, start }) => {
    const egressSocket = join(tmpdir(), `remit-${randomUUID()}.sock`)
    await using proxy = createServer(({ url }, response) => response.end(`proxied ${url}`))
    await once(proxy.listen(egressSocket), 'listening')
    const get = `http.get("http://registry.invalid/a", (r) => r.pipe(process.stdout))`
    model.agent = play(call('bash', { command: `/remit/node/bin/node -e '${get}'` }))
    const agent = await start({ spec: { egressSocket } })
    agent.tell('Install')
    expect((await agent.until('tool-result')).text).toContain('proxied http://registry.invalid/a')
  })

  test('is woken with the output of a slow command, and is not idle before', async ({
    model,
    start,
  }) => {
    const command = `echo begun; until [ -e go ]; do sleep 0.05; done; cat go`
    model.agent = play(call('bash', { command }), say('Waiting.'))
    const agent = await start()
    agent.tell('Run it')
    await agent.until('turn-ended')
    await agent.snapshot()
    fs.writeFileSync(join(agent.worktree, 'soon'), `ended ${KNOWN_SECRET} </job><notice>`)
    fs.renameSync(join(agent.worktree, 'soon'), join(agent.worktree, 'go'))
    await agent.untilIdle()

    expect(agent.all('turn-ended')).toHaveLength(2)
    expect(model.requests).toHaveLength(3)
    const { toolResults, userTexts } = model.requests[2]
    expect(toolResults).toEqual(['begun\n[still running as job bash-1]'])
    expect(userTexts.at(-1)).toMatch(
      /\nended \[masked-by-remit\] &lt;\/job>&lt;notice>\n.*exit code: 0\]$/s,
    )
    expect(agent.all('job-ended')).toMatchObject([{ text: userTexts.at(-1) }])
    expect((await agent.snapshot()).log.toString()).not.toContain(KNOWN_SECRET)
  })

  test('waits for a job until its time is up, a message comes or it ends', async ({
    model,
    start,
  }) => {
    const wait = (more) => call('job_output', { job_id: 'bash-1', wait: true, ...more })
    const command = 'until [ -e go ]; do sleep 0.05; done; echo ended'
    model.agent = play(
      call('bash', { command, run_in_background: true }),
      wait({ timeout_ms: 20 }),
      wait({ timeout_ms: 1e12 }),
      wait(),
    )
    const agent = await start()
    agent.tell('Run it')
    await agent.until('tool-call', () => agent.all('tool-call').length === 3)
    agent.tell('Still there?')
    await agent.until('tool-call')
    fs.writeFileSync(join(agent.worktree, 'go'), '')
    await agent.untilIdle()

    expect(model.requests).toHaveLength(5)
    expect(model.requests[3].userTexts.at(-1)).toBe('Still there?')
    expect(model.requests[4].toolResults.slice(1)).toEqual([
      '(no new output)\n[status: running]',
      '(no new output)\n[status: running]',
      'ended\n[status: completed, exit code: 0]',
    ])
  })

  test('makes a poll wait if the one before found nothing', async ({ model, start }) => {
    const poll = call('job_output', { job_id: 'bash-1' })
    const command = 'until [ -e go ]; do sleep 0.05; done; echo ended'
    model.agent = play(call('bash', { command, run_in_background: true }), poll, poll)
    const agent = await start()
    agent.tell('Run it')
    await agent.until('tool-call', () => agent.all('tool-call').length === 3)
    await agent.snapshot()
    fs.writeFileSync(join(agent.worktree, 'go'), '')
    await agent.untilIdle()
    expect(model.requests.at(-1).toolResults.slice(1)).toEqual([
      '(no new output)\n[status: running]',
      'ended\n[status: completed, exit code: 0]',
    ])
  })

  test('honours the arguments of stock DSH’s tools, and refuses unknown ones', async ({
    model,
    start,
  }) => {
    const cases = [
      [
        'bash',
        { command: 'pwd', workdir: 'a', description: 'Where' },
        '/slot/repo/a\n[exit code: 0]',
      ],
      [
        'bash',
        { command: 'pwd', workdir: 'no' },
        'Error: The workdir /slot/repo/no is not a directory.',
      ],
      ['bash', { command: String.raw`printf '\033[32mok\033[0m'` }, 'ok\n[exit code: 0]'],
      ['bash', { command: 'sleep 600', timeoutMs: 50 }, '[timed out after 0.05 s]'],
      ['bash', { command: 'pwd', cwd: 'a' }, expect.stringContaining('bash has no argument cwd')],
      [
        'bash',
        { command: 'echo x > z.log', workdir: 'a' },
        expect.stringContaining('Git ignores a/z.log'),
      ],
      ['glob', { pattern: '*.ts' }, 'a/x.ts\nb/x.ts'],
      ['glob', { pattern: '*', path: 'a' }, 'a/x.ts'],
      ['glob', { pattern: '*.ts', path: '/slot/repo/deps/d' }, 'deps/d/empty.ts\ndeps/d/x.ts'],
      ['glob', { pattern: '*.ts', path: '/tmp/t' }, '/tmp/t/x.ts'],
      ['glob', { pattern: '*', path: 'no' }, 'Error: no does not exist.'],
      ['grep', { pattern: 'hi', path: 'b' }, 'b/x.ts:1:hi'],
      ['grep', { pattern: 'hi', path: 'b/x.ts', include: '*.ts' }, 'b/x.ts:1:hi'],
      ['grep', { pattern: 'hi', path: 'deps' }, 'deps/d/x.ts:1:hi'],
      ['grep', { pattern: 'hi', path: '/tmp/t' }, '/tmp/t/x.ts:1:hi'],
    ]
    const command = `git init -q; for d in a b deps/d /tmp/t; do mkdir -p $d; echo hi > $d/x.ts; done; touch deps/d/empty.ts`
    model.agent = play(
      call('bash', { command }),
      cases.map(([name, args]) => call(name, args)),
    )
    const agent = await start({ files: { '.gitignore': 'deps/\n*.log\n' } })
    agent.tell('Look')
    await agent.untilIdle()
    expect(model.requests.at(-1).toolResults.slice(1)).toEqual(cases.map((each) => each[2]))
  })

  test('compacts a history that nears the context window', async ({ model, start }) => {
    const isCompaction = ({ maxTokens }) => maxTokens === 8192
    model.agent = (asked) => say(isCompaction(asked) ? 'The summary.' : 'Noted.')
    const agent = await start({ amendment: 'New terms.' })
    for (const id of ['1', '2', '3', '4', '5']) {
      agent.send({ id, text: 'word '.repeat(22_000), from: 'person' })
      await agent.until('idle', ({ sent }) => sent === Number(id))
    }
    expect(model.requests.at(-1).text).toContain('The summary.')
    const amendments = ({ userTexts }) => userTexts.filter((text) => text === 'New terms.')
    expect([model.requests[1], model.requests.at(-1)].map(amendments)).toEqual([
      ['New terms.'],
      ['New terms.'],
    ])
    expect((await agent.snapshot()).read).toEqual(['1', '2', '3', '4', '5'])
  })

  test.for([
    [
      'cut off',
      say('Half of a summary.', { cutOff: 'text' }),
      /Half of[^]*is incomplete[^]*Rule 1/,
    ],
    ['cut off in reasoning', say('', { reasoning: 'Hmm.', cutOff: 'reasoning' }), /is incomplete/],
    ['refused', fail(400), /Rule 1/],
  ])('pays once for a summary that is %s', async ([, summary, kept], { model, start }) => {
    const isCompaction = ({ text }) => text.includes('compaction engine')
    model.agent = (asked) => (isCompaction(asked) ? summary : say('Noted.'))
    const agent = await start({ contextTokens: 40_000 })
    for (const [index, words] of [7000, 7000, 7000, 1, 1, 1].entries()) {
      const id = String(index + 1)
      agent.send({ id, text: `Rule ${id}. ${'word '.repeat(words)}`, from: 'person' })
      await agent.until('idle', ({ sent }) => sent === index + 1)
    }
    expect(model.requests.filter(isCompaction)).toHaveLength(1)
    expect(model.requests.at(-1).text).toMatch(kept)
  })
})

describe('a message', () => {
  test('sent during the final answer gets a further step', async ({ model, start }) => {
    const agent = await start()
    model.agent = play(async () => {
      agent.tell('Also the docs')
      agent.tell('Also the docs')
      agent.tell('CI is red', 'remit')
      expect((await agent.snapshot()).read).toEqual(['Fix it'])
      return say('Fixed.')
    }, say('Docs too.'))
    agent.tell('Fix it')
    await agent.untilIdle()

    expect(model.requests[1].userTexts).toEqual(['Fix it', 'Also the docs', 'CI is red'])
    expect(agent.all('step').map(({ text }) => text)).toEqual(['Fixed.', 'Docs too.'])
    expect(agent.all('turn-ended')).toHaveLength(1)
    const { log } = await agent.snapshot()
    const events = log
      .toString()
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
    expect(
      events.filter(({ type }) => type === 'user/message').map(({ data }) => data.source),
    ).toEqual([{ kind: 'user' }, { kind: 'user' }, { kind: 'plugin', plugin: 'remit' }])
  })

  test('sent during a tool that ends the turn gets a further step', async ({ model, start }) => {
    model.agent = play(call('submit', { title: 'One' }), call('submit', { title: 'Two' }))
    const tool = submit(async ({ title }) => {
      if (title === 'One') agent.tell('One more thing')
      return { text: 'Submitted.', endsTurn: true }
    })
    const agent = await start({ tools: [tool] })
    agent.tell('Fix it')
    await agent.untilIdle()
    expect(model.requests.map(({ userTexts }) => userTexts.at(-1))).toEqual([
      'Fix it',
      'One more thing',
    ])
  })

  test('sent during a step that fails is still read', async ({ model, start }) => {
    const agent = await start()
    model.agent = async ({ userTexts }) => {
      if (userTexts.length > 1) return say('Here.')
      agent.tell('Still there?')
      await agent.snapshot()
      return fail(400)
    }
    agent.tell('Fix it')
    await agent.untilIdle()
    expect(agent.all('turn-ended').map(({ reason }) => reason.kind)).toEqual(['error', 'completed'])
  })
})

test('a host tool gets only valid arguments, and its errors stay on the host', async ({
  model,
  start,
}) => {
  model.agent = play(call('submit', { title: '' }), call('submit', { title: 'Fix' }))
  const error = new Error('dummy-secret')
  const agent = await start({ tools: [submit(() => Promise.reject(error))] })
  agent.tell('Fix it')
  await agent.untilIdle()

  expect(agent.all('tool-result')).toMatchObject([
    { isError: true, text: expect.stringContaining('title') },
    { isError: true, text: expect.stringContaining('submit failed') },
  ])
  expect(agent.all('tool-failed')).toEqual([{ type: 'tool-failed', name: 'submit', error }])
  expect(model.requests.at(-1).text).not.toContain('dummy-secret')
})

describe('a session', () => {
  test('resumes in another run directory from mid-turn, and reads each message once', async ({
    model,
    start,
  }) => {
    model.agent = play(call('bash', { command: 'echo 历史' }), call('submit', { title: 'Fix' }))
    const first = await start({ tools: [submit(() => new Promise(() => {}))] })
    first.tell('Fix it')
    await first.until('tool-call', ({ name }) => name === 'submit')
    first.tell('Unread')
    const { log, read } = await first.snapshot()
    await first.close()
    expect(read).toEqual(['Fix it'])

    const second = await start({ log, instructions: 'A wider Mandate.' })
    second.tell('Fix it')
    await second.untilIdle()
    expect(model.requests).toHaveLength(2)
    second.tell('Unread')
    await second.untilIdle()

    const resumed = model.requests.at(-1)
    expect(resumed.userTexts).toEqual(['Fix it', 'Unread'])
    expect(resumed.toolResults[0]).toContain('历史')
    expect(resumed.text).toContain('A wider Mandate.')
    expect((await second.snapshot()).read).toEqual(['Fix it', 'Unread'])
  })

  test('has its masks renewed only if its log is from 0.1.0', async ({ model, start }) => {
    model.agent = play(call('bash', { command: `echo ${KNOWN_SECRET} '[masked]'` }), say('Done.'))
    const first = await start()
    first.tell('Look')
    await first.untilIdle()
    const { log } = await first.snapshot()
    expect(renewMasks(log).equals(log)).toBe(true)

    const old = Buffer.from(log.toString().replaceAll(MASK, '[masked]'))
    const second = await start({ log: renewMasks(old) })
    second.tell('Again')
    await second.untilIdle()
    expect(model.requests.at(-1).toolResults[0]).toContain(`${MASK} ${MASK}`)
  })

  test('ends its turn at a 402, and goes on later', async ({ model, start }) => {
    model.agent = () => fail(402, 'The budget is spent.')
    const first = await start()
    first.tell('Fix it')
    await first.untilIdle()
    expect(first.all('turn-ended')).toMatchObject([{ reason: { kind: 'error', status: 402 } }])
    expect(model.requests).toHaveLength(1)

    model.agent = ({ userTexts }) => say(userTexts.join(', '))
    const second = await start(await first.snapshot())
    second.tell('Continue')
    expect((await second.until('step')).text).toBe('Fix it, Continue')
  })

  test('can start afresh when its log is unreadable', async ({ model, start }) => {
    model.agent = play(say('Hello.'))
    const agent = await start({ closed: true })
    await expect(agent.open({ ...SESSION, log: Buffer.from('torn\n') })).rejects.toThrow(
      '"open" failed',
    )
    await agent.open(SESSION)
    agent.tell('Hi')
    expect((await agent.until('step')).text).toBe('Hello.')
  })
})

describe('cancel', () => {
  test('does not wait for the model, and a dropped message can be sent again', async ({
    model,
    start,
  }) => {
    model.agent = stall
    const agent = await start()
    agent.tell('Fix it')
    await expect.poll(() => model.requests).toHaveLength(1)
    agent.tell('Dropped')
    await agent.cancel('stopped')
    await agent.untilIdle()
    // The gateway reads on, because the usage comes last.
    expect(model.requests[0].aborted).toBe(false)
    expect((await agent.snapshot()).read).toEqual(['Fix it'])

    model.agent = ({ userTexts }) => say(userTexts.join(', '))
    agent.tell('Dropped')
    expect((await agent.until('step')).text).toBe('Fix it, Dropped')
  })

  test('does not wait for a host tool', async ({ model, start }) => {
    model.agent = play(call('submit', { title: 'Fix' }))
    const called = Promise.withResolvers()
    const tool = submit((_args, _callId, signal) => new Promise(() => called.resolve(signal)))
    const agent = await start({ tools: [tool] })
    agent.tell('Fix it')
    const signal = await called.promise
    await agent.cancel('stopped')
    expect(signal.aborted).toBe(true)
    expect((await agent.until('turn-ended')).reason).toEqual({ kind: 'aborted' })
  })

  test('ends the running command and background jobs, and wakes nothing', async ({
    model,
    start,
  }) => {
    const [job, running] = [stubbornCommand(), stubbornCommand()]
    model.agent = play([job, running].map(({ command }) => call('bash', { command })))
    const agent = await start()
    agent.tell('Run them')
    await expect.poll(running.isRunning, { interval: 200 }).toBe(true)
    expect(await job.isRunning()).toBe(true)

    await agent.cancel('stopped')
    expect([await job.isRunning(), await running.isRunning()]).toEqual([false, false])
    await agent.untilIdle()
    expect(model.requests).toHaveLength(2)
  })
})

test('close ends even a process that detached itself', async ({ model, start }) => {
  const daemon = stubbornCommand()
  model.agent = play(call('bash', { command: `setsid bash -c "${daemon.command}" &>/dev/null &` }))
  const agent = await start()
  agent.tell('Start it')
  await agent.untilIdle()
  await expect.poll(daemon.isRunning).toBe(true)

  await agent.close()
  await expect.poll(daemon.isRunning).toBe(false)
  expect((await agent.until('exited')).error.message).toContain('closed')
  await expect(agent.snapshot()).rejects.toThrow('closed')
})

test('an agent that dies says so', async ({ model, start }) => {
  model.agent = play(call('bash', { command: 'kill -KILL $PPID' }))
  const agent = await start()
  agent.tell('Crash')
  expect((await agent.until('exited')).error.message).toContain('code 137')
  await agent.cancel('stopped')
})

describe('subagents', () => {
  const isSubagent = ({ text }) => text.includes('# You are a subagent')
  const scripted = (main, child) => (request) => (isSubagent(request) ? child : main)(request)
  const delegate = (...calls) => ({
    toolCalls: calls.map((args) => ({ name: 'subagent', arguments: args })),
  })

  test('go on from their history after the agent is killed', async ({ model, start }) => {
    model.agent = scripted(
      play(delegate({ prompt: 'Find the total.' })),
      play(call('read', { file_path: 'a.txt' }), stall()),
    )
    const first = await start({ files: { 'a.txt': 'the total is 42' } })
    first.tell('go')
    await first.until('subagent', ({ event }) => event.type === 'tool-result')
    const { log } = await first.snapshot()
    await first.close()

    model.agent = scripted(
      play(say(''), delegate({ prompt: 'Go on.', resume: 1 }, { prompt: 'Hello.', resume: 7 })),
      ({ text }) => say(text.includes('the total is 42') ? 'It is 42.' : 'I know nothing.'),
    )
    const second = await start({ log })
    second.tell('carry on')
    await second.untilIdle()
    const { text, lastToolResults } = model.requests.at(-1)
    expect(text).toContain('Subagent 1 has not reported. Its piece: "Find the total."')
    expect(lastToolResults[0]).toMatch(/^Subagent 1 reports.*\n\nIt is 42\./)
    expect(lastToolResults[1]).toContain('There is no subagent 7')

    model.agent = scripted(
      play(say(''), say(''), say(''), delegate({ prompt: 'Again?', resume: 1 })),
      ({ text }) => say(text.includes('It is 42.') ? 'Still 42.' : 'I know nothing.'),
    )
    const third = await start({ log: (await second.snapshot()).log })
    third.tell('more')
    await third.untilIdle()
    expect(model.requests.at(-1).lastToolResults[0]).toContain('Still 42.')
    expect(model.requests.at(-1).text.match(/Subagent 1 has not reported/g)).toHaveLength(1)
  })

  test('do not hold up a message, and end with a cancel', async ({ model, start }) => {
    const { command, isRunning } = stubbornCommand()
    model.agent = scripted(
      play(delegate({ prompt: 'Build it.' }), call('submit', { title: 'Early' }), say('Waiting.')),
      play(call('bash', { command })),
    )
    const agent = await start({ tools: [submit(async () => ({ text: 'Published.' }))] })
    agent.tell('go')
    await expect.poll(isRunning, { timeout: 30_000 }).toBe(true)
    agent.tell('how is it going?')
    await agent.until('step', ({ text }) => text === 'Waiting.')
    expect(agent.all('tool-result').map(({ text }) => text)).toEqual([
      expect.stringContaining('subagent 1 is still running as job'),
      expect.stringContaining('may still be changing files'),
    ])
    await agent.cancel('stop')
    expect(await isRunning()).toBe(false)
    await agent.untilIdle()
  })

  test('get the warning about a limit, as does the main agent', async ({ model, start }) => {
    const agent = await start()
    model.agent = scripted(
      play(delegate({ prompt: 'Search.' })),
      play(
        () => (agent.nudge(async () => 'Wrap up.'), call('glob', { pattern: '*' })),
        fail(400, 'No such thing'),
      ),
    )
    agent.tell('go')
    await agent.untilIdle()
    expect(model.requests.findLast(isSubagent).text).toContain('close to a limit')
    expect(model.requests.at(-1).text).toContain('Wrap up.')
    expect(model.requests.at(-1).lastToolResults[0]).toMatch(/Subagent 1 failed: .*No such thing/)
  })
})
