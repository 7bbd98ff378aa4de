import { mkdir, mkdtemp } from 'node:fs/promises'
import { getPriority, tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { removeTree, runShell } from './sandbox.ts'

const limits = { memoryMegabytes: 60, processes: 20, diskMegabytes: 4 }

async function inside(command, more = {}) {
  await using cleanup = new AsyncDisposableStack()
  const runDirPath = cleanup.adopt(await mkdtemp(join(tmpdir(), 'remit-limits-')), removeTree)
  await mkdir(join(runDirPath, 'repo'))
  const spec = { runDirPath, objectsDir: runDirPath, mounts: [], limits, ...more }
  return await runShell(spec, command, { timeoutSeconds: 45 })
}

// `tail` holds a line until it ends.
const HOLD_25_MB = '{ head -c 25000000 /dev/zero; sleep 60; } | tail >/dev/null'

test.concurrent.for([
  ['memoryMegabytes', `for _ in 1 2 3; do ${HOLD_25_MB} & done; wait`],
  ['processes', 'for _ in {1..25}; do setsid -f sleep 60; done; sleep 60'],
  ['diskMegabytes', 'for name in a b ~/c; do head -c 2000000 /dev/urandom > $name; done; sleep 60'],
])('a sandbox whose parts together pass %s is ended, and told why', async ([key, command]) => {
  expect(await inside(command)).toMatchObject({
    exitCode: 137,
    timedOut: false,
    output: expect.stringMatching(`more than ${limits[key]} .*sandbox.${key} setting`),
  })
})

test.concurrent('a sandbox within its limits is left alone', async () => {
  const command = 'head -c 2000000 /dev/urandom > a; for _ in {1..5}; do sleep 1.5 & done; wait'
  expect(await inside(command)).toMatchObject({ exitCode: 0, output: '' })
})

test.concurrent('only a sandbox that gives way has a lower priority', async () => {
  const niceness = async (givesWay) => Number((await inside('nice', { givesWay })).output)
  expect(await niceness(false)).toBe(getPriority())
  expect(await niceness(true)).toBe(Math.min(getPriority() + 10, 19))
})
