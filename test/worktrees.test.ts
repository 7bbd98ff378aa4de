import { play } from '@remit/simulator'
import { expect, test } from 'vitest'
import { isRunning } from './support/is-running.ts'
import { bash, submit } from './support/scripts.ts'
import { until } from './support/until.ts'
import { said, useWorld } from './support/world.ts'

const world = useWorld({ env: { REMIT_SLOTS: '10', REMIT_LEASE_SECONDS: '8' } })

test('ten Tickets on one repository each get their own worktree and branch, and leave no other', async () => {
  const work = ({ text }) => {
    const name = /file-\d/.exec(text)[0]
    return bash(`touch ${name}; git stash -qu; git stash pop -q`)
  }
  const shop = await world.repository({ agent: play(work, submit()) })
  const names = Array.from({ length: 10 }, (_, index) => `file-${index}`)
  const issues = await Promise.all(names.map((name) => shop.ask(`@remit add ${name}`)))
  for (const issue of issues) await said(issue, 'I opened')

  expect(shop.pullRequests.map(({ files }) => files.join()).toSorted()).toEqual(names)
  expect(await shop.branches()).toHaveLength(11)
})

test('a worktree whose worker died during prepare is prepared afresh', async () => {
  const marker = `sleep 7${process.pid}`
  const shop = await world.repository({
    policy: { prepare: `touch half-made; ${marker}` },
    agent: play(bash('ls'), bash('touch new.txt'), submit()),
  })
  const issue = await shop.ask()
  await until(() => isRunning(marker))
  world.policy.repositories[shop.fullName].prepare = 'touch whole'
  await world.applyPolicy()
  await world.remit.stop('SIGKILL')
  await world.start()

  await said(issue, 'I opened')
  expect(shop.agentCalls()[1].lastToolResults[0]).toMatch(/^README.md\napp.txt\nwhole\b/)
})
