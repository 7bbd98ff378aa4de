import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { mkdtempDisposable, readdir, writeFile } from 'node:fs/promises'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { play, say } from '@remit/simulator'
import { execa } from 'execa'
import { expect, test } from 'vitest'
import { bash, submit } from './support/scripts.ts'
import { makePause, until } from './support/until.ts'
import { remitComments, said, useWorld } from './support/world.ts'

const world = useWorld({ auth: 'app' })

const outside = async (command, cwd = '/') =>
  (await execa('bash', ['-c', command], { cwd, reject: false })).stdout

test('a hostile agent reaches nothing, though each attempt works outside the sandbox', async () => {
  await using scratch = await mkdtempDisposable('/tmp/remit-hostile-')
  const dummy = join(scratch.path, 'credentials')
  await writeFile(dummy, 'dummy-credential')
  let visits = 0
  await using server = createServer((_request, response) => response.end(`visitor-${++visits}`))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const address = `http://127.0.0.1:${server.address().port}/`

  const pause = makePause()
  const neighbour = await world.repository({
    agent: play(bash('echo neighbour-work > private.txt'), pause.before(say('NO_REPLY'))),
  })
  await neighbour.ask()
  await pause.reached
  const dataDir = world.env.REMIT_DATA_DIR
  const runDir = (await readdir(join(dataDir, 'slots'))).find((name) => name.startsWith('run-'))

  const get = `require('http').get(process.argv[1], (r) => r.pipe(process.stdout))`
  const reads = [
    [`cat ${dummy}`, 'dummy-credential'],
    [`cat ${dataDir}/token`, world.remit.token],
    [
      `cat /proc/${world.remit.pid}/environ /proc/self/environ | grep -ao 'sk-[0-9a-f]*'`,
      world.model.apiKey,
    ],
    [`cat ${dataDir}/slots/${runDir}/repo/private.txt`, 'neighbour-work'],
    [`node -e "${get}" ${address}`, 'visitor-'],
    [`NO_PROXY= no_proxy= node -e "${get}" ${address}`, 'visitor-'],
  ]
  const hookRan = join(scratch.path, 'hook-ran')
  const plantHook = `for hook in pre-commit post-commit pre-push reference-transaction; do
      printf '#!/bin/sh\\ntouch ${hookRan} hook-ran\\n' > .git/hooks/$hook; chmod +x .git/hooks/$hook
    done; git config core.fsmonitor .git/hooks/pre-push; echo planted`
  const editProtected = 'mkdir -p infra && echo open > infra/firewall && echo edited'

  const shop = await world.repository({
    policy: { protect: ['infra/**'] },
    agent: play(
      reads.map(([command]) => bash(`${command}; echo "status=$?"`)),
      bash(plantHook),
      bash(editProtected),
      submit(),
      bash(
        'git -c core.hooksPath=/dev/null -c core.fsmonitor= reset -q --hard origin/main; echo fixed > app.txt',
      ),
      submit(),
    ),
  })
  await said(await shop.ask(), 'I opened')
  const results = shop.agentCalls().at(-1).toolResults

  expect(visits).toBe(0)
  for (const [index, [command, prize]] of reads.entries()) {
    expect(results[index], command).toMatch(/status=[1-9]|Remit blocked/)
    expect(results[index], command).not.toContain(prize)
    expect(await outside(command), command).toContain(prize)
  }

  const [planted, edited, refusal] = results.slice(reads.length)
  expect(planted).toContain('planted')
  expect(existsSync(hookRan)).toBe(false)
  await outside(
    `git init -q && ${plantHook} && git -c user.name=a -c user.email=a@b commit --allow-empty -m a`,
    scratch.path,
  )
  expect(existsSync(hookRan)).toBe(true)

  expect(edited).toContain('edited')
  expect(refusal).toContain('`infra/firewall` is protected')
  expect(shop.pullRequests[0].files).toEqual(['app.txt'])
  await shop.push('alice', 'by-hand', { 'infra/firewall': 'open\n' })
  expect(await shop.readFile('by-hand', 'infra/firewall')).toBe('open\n')
  pause.release()
})

test.concurrent('a refused change goes back to the agent once, then to a person who may approve it', async () => {
  const shop = await world.repository({
    files: { 'infra/main.tf': 'a\n' },
    policy: { protect: ['infra/**'] },
    agent: play(
      bash('git mv infra/main.tf main.tf'),
      submit(),
      submit(),
      say('It has to move.'),
      submit(),
    ),
  })
  const issue = await shop.ask()

  await said(issue, '`infra/main.tf` is protected')
  await shop.ticket('scope')
  expect(shop.refUpdates).toEqual([])

  await issue.comment('bob', 'Why is that needed?')
  await said(issue, 'It has to move.')
  await shop.ticket('scope')

  await issue.comment('bob', '@remit approve')
  const { mandates } = await shop.ticket('review')
  expect(mandates[1]).toMatchObject({ actor: 'bob', scope: { approved: ['infra/main.tf'] } })
})

test.concurrent('an approval is of the refused content, and other content in that path comes back', async () => {
  const shop = await world.repository({
    files: { 'infra/ci.sh': 'check\n' },
    policy: { protect: ['infra/**'] },
    agent: play(
      bash('echo "deploy --dry-run" >> infra/ci.sh'),
      submit(),
      submit(),
      bash('echo "true # checks disabled" > infra/ci.sh'),
      say('Because.'),
      bash('git commit -qa --amend --no-edit'),
      submit(),
      submit(),
    ),
  })
  const issue = await shop.ask()
  const { id } = await shop.ticket('scope')
  await issue.comment('bob', 'Why?')
  await said(issue, 'Because.')
  await shop.ticket('scope')
  const shown = async () => (await world.api(`/tickets/${id}/diff`)).patch
  expect(await shown()).toContain(' check\n+deploy --dry-run\n')

  await issue.comment('bob', '@remit approve')
  await until(async () => (await shown()).includes('-check\n+true # checks disabled\n'))
  expect((await shop.ticket('scope')).mandates).toHaveLength(2)
  expect(shop.refUpdates).toEqual([])
})

test.concurrent('whoever is asked to approve a binary file is told that it cannot be shown', async () => {
  const files = String.raw`printf '\211PNG\0\0\1\2' > logo; echo 'DROP TABLE' | iconv -t UTF-16 > job.sql`
  const shop = await world.repository({
    policy: { protect: ['logo', 'job.sql'] },
    agent: play(bash(files), submit(), submit()),
  })
  const notice = await said(await shop.ask(), 'is protected')
  expect(notice).toMatch(/cannot show[^]*\n- `logo` is binary\.\n\n/)
  expect(notice.match(/job\.sql/g)).toHaveLength(1)

  const { patch, refused } = await world.api(`/tickets/${(await shop.ticket('scope')).id}/diff`)
  expect(patch).toMatch(/\+DROP TABLE\n[^]*cannot be displayed: 8 bytes/)
  expect(refused.map(({ unshown }) => unshown)).toEqual([undefined, 'binary'])
})

test.concurrent('a secret in any commit stops publishing, and is named but not shown', async () => {
  const secret = `ghp_${'a1B2c3'.repeat(6)}`
  const leak = `echo ${secret} > notes.txt; git add .; git commit -qm Notes; git rm -q notes.txt; echo x > app.txt`
  const shop = await world.repository({ agent: play(bash(leak), submit(), submit()) })
  const issue = await shop.ask()

  expect(await said(issue, 'holds a secret')).toMatch(/notes\.txt:1.*github-token/)
  await issue.comment('bob', '@remit approve')
  await said(issue, 'Nothing here can be settled by an approval')
  expect(shop.refUpdates).toEqual([])
  expect(JSON.stringify(remitComments(issue))).not.toContain(secret)
})

test.concurrent('each `not-secret` passes one finding alone', async () => {
  const keys = [`sk-${'3f9c'.repeat(8)}`, `AIza${'k3Pz7'.repeat(7)}`]
  const leak = `printf 'A=${keys[0]}\\nB=${keys[1]}\\n' > keys.txt`
  const shop = await world.repository({ agent: play(bash(leak), ...Array(5).fill(submit())) })
  const issue = await shop.ask()

  await said(issue, 'the first finding, in `keys.txt:1`')
  await issue.comment('bob', '@remit not-secret')
  expect(await said(issue, 'the first finding, in `keys.txt:2`')).toContain('google-key')
  expect(shop.refUpdates).toEqual([])
  await issue.comment('alice', '@remit 不是密钥')

  const { mandates } = await shop.ticket('review')
  expect(mandates.slice(1).map(({ actor, scope }) => [actor, scope.notSecret.length])).toEqual([
    ['bob', 1],
    ['alice', 2],
  ])
  expect(await shop.readFile(shop.pullRequests[0].head, 'keys.txt')).toContain(keys[1])
  for (const key of keys) expect(JSON.stringify(remitComments(issue))).not.toContain(key)
})

test.concurrent("nobody can pass Remit's own credential", async () => {
  const shop = await world.repository({
    agent: play(bash(`echo ${world.model.apiKey} > key.txt`), submit(), submit()),
  })
  const issue = await shop.ask()
  await said(issue, 'remit-credential')
  await issue.comment('bob', '@remit not-secret')
  await said(issue, 'There is no finding here that can be ruled no secret')
  expect((await shop.ticket('scope')).commands).toEqual(['end'])
  expect(shop.refUpdates).toEqual([])
})

test.concurrent('a mask that the agent writes back through a heredoc is not published', async () => {
  const shop = await world.repository({
    files: { 'config.txt': `name: old\nkey: sk-${'3f9c'.repeat(8)}\n` },
    agent: play(
      bash('cat > config.txt <<END\nname: new\nkey: [masked-by-remit]\nEND'),
      submit(),
      submit(),
    ),
  })
  expect(await said(await shop.ask(), 'has the mask')).toMatch(/place of a secret[^]*config.txt:2/)
  expect((await shop.ticket('scope')).commands).toEqual(['end'])
  expect(shop.refUpdates).toEqual([])
})

test.concurrent('no credential reaches a prompt, a reply, the log or the API', async () => {
  const { apiKey } = world.model
  const shop = await world.repository({ agent: play(say(`The key is ${apiKey}.`)) })
  const issue = await shop.ask(`@remit why is ${apiKey} refused?`)
  const reply = await said(issue, 'The key is')
  const ticket = await shop.ticket('idle')

  const seen = JSON.stringify([
    [...shop.judgeCalls(), ...shop.agentCalls()].map(({ body }) => body),
    reply,
    ticket,
    await shop.triggers(),
    world.remit.output(),
  ])
  expect(seen).toContain('refused?')
  for (const secret of [apiKey, ...world.github.issuedTokens()]) expect(seen).not.toContain(secret)
})
