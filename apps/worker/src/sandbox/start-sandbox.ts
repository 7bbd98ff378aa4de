import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { lstatSync, mkdirSync } from 'node:fs'
import { constants } from 'node:os'
import { join, relative } from 'node:path'
import { Readable, Writable } from 'node:stream'
import { json } from 'node:stream/consumers'
import { z } from 'zod'
import { backstop } from './backstop.ts'
import { bwrapArguments, type Launch } from './bwrap-arguments.ts'
import { HOME, SLOT } from './inside/paths.ts'
import type { SandboxSpec } from './spec.ts'
import { watchLimits } from './watch-limits.ts'

const bwrapInfo = z.object({ 'child-pid': z.int() })

export interface Sandbox {
  stdin: Writable
  stdout: Readable
  stderr: Readable
  /** The exit code (128 + N for signal N), once the output has been read to its end. */
  exited: Promise<number>
  /** Ends every process inside. Safe to call at any time, and more than once. */
  kill: () => void
  /** Whether it was ended for passing one of its limits. */
  isOverLimit: () => boolean
}

/** Starts one process in a fresh bwrap. When it exits, so does all that it started. */
export async function startSandbox(spec: SandboxSpec, launch: Launch): Promise<Sandbox> {
  const { slotDir, limits } = spec
  makeHome(slotDir)
  const argv = [...backstop(spec), ...launch.argv]
  const infoFd = launch.script ? 4 : 3
  const child = spawn(
    'bwrap',
    ['--info-fd', String(infoFd), ...bwrapArguments(spec, { ...launch, argv })],
    {
      // bwrap stays on inside as process 1, where its environment can be read.
      env: { PATH: process.env.PATH },
      // A session of its own has no terminal to type into and is spared the operator's Ctrl-C.
      detached: true,
      stdio: launch.script
        ? ['pipe', 'pipe', 'pipe', 'pipe', 'pipe']
        : ['pipe', 'pipe', 'pipe', 'pipe'],
    },
  )
  const exited = new Promise<number>((resolve) => {
    child.on('close', (code, signal) =>
      resolve(signal ? 128 + constants.signals[signal] : (code ?? 1)),
    )
  })
  await once(child, 'spawn')
  // A write fails when the reader has gone, which the exit code tells better.
  child.stdin.on('error', () => {})
  const scriptPipe = child.stdio[3]
  if (launch.script && scriptPipe instanceof Writable)
    scriptPipe.on('error', () => {}).end(launch.script)

  function kill() {
    if (!child.pid || child.exitCode !== null || child.signalCode !== null) return
    // The group includes process 1, which for its first moments would outlive bwrap alone.
    process.kill(-child.pid, 'SIGKILL')
  }

  let isOverLimit = false
  const ended = new AbortController()
  child.once('exit', () => ended.abort())
  async function enforce(info: Readable) {
    const firstPid = bwrapInfo.parse(await json(info))['child-pid']
    if (!limits) return
    await launch.watchFrom
    const why = await watchLimits({ firstPid, slotDir }, limits, ended.signal)
    isOverLimit = true
    if (child.stderr.readable) child.stderr.unshift(`\n${why}\n`)
    kill()
  }
  // It fails when the sandbox has ended or never began. One that cannot be watched must not go on.
  const info = child.stdio[infoFd]
  if (info instanceof Readable) enforce(info).catch(() => limits && kill())

  const { stdin, stdout, stderr } = child
  return { stdin, stdout, stderr, exited, kill, isOverLimit: () => isOverLimit }
}

/** Whatever an agent has put in its place is left alone, and no link is followed. */
function makeHome(slotDir: string) {
  const home = join(slotDir, relative(SLOT, HOME))
  if (!lstatSync(home, { throwIfNoEntry: false })) mkdirSync(home, { mode: 0o700 })
}
