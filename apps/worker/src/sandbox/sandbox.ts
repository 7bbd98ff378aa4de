// Starts processes in bubblewrap sandboxes.
import { spawn } from 'node:child_process'
import { addAbortListener, once } from 'node:events'
import { lstatSync, mkdirSync } from 'node:fs'
import { constants } from 'node:os'
import { dirname, join, relative } from 'node:path'
import { Readable, Writable } from 'node:stream'
import { json } from 'node:stream/consumers'
import type { Service } from '@remit/core'
import { execa } from 'execa'
import { z } from 'zod'
import { bundleOf } from './bundle.ts'
import { bwrapArguments, type Launch, type SandboxSpec } from './bwrap.ts'
import { HOME, NODE, RUN_DIR, SCRIPT, WORKTREE } from './inside/paths.ts'
import { kernelLimits, lowerSession, NICE, watchLimits } from './limits.ts'

const DEFAULT_MAX_BYTES = 64 * 1024 ** 2
const TAIL_CHARS = 16_000

/** Of a longer output, this much of the start is kept, and as much of the end. */
const HALF_OUTPUT_CHARS = 2 * 1024 ** 2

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
  const { runDirPath, limits } = spec
  makeHome(runDirPath)
  const argv = [...(limits ? kernelLimits(limits, Boolean(spec.image)) : []), ...launch.argv]
  const [program, ...before] = [...(spec.givesWay ? NICE : []), 'bwrap', '--info-fd', '3']
  const child = spawn(program, [...before, ...bwrapArguments(spec, { ...launch, argv })], {
    // bwrap is process 1 inside the sandbox, so the agent can read this environment.
    env: { PATH: process.env.PATH },
    // In a new session it has no terminal, and does not get the operator's Ctrl-C.
    detached: true,
    stdio: Array<'pipe'>(launch.script ? 5 : 4).fill('pipe'),
  })
  const exited = new Promise<number>((resolve) => {
    child.on('close', (code, signal) =>
      resolve(signal ? 128 + constants.signals[signal] : (code ?? 1)),
    )
  })
  if (child.pid && spec.givesWay) lowerSession(child.pid)
  await once(child, 'spawn')
  const [stdin, stdout, stderr, info, script] = child.stdio
  // A write fails if the process has exited. The exit code reports that.
  stdin.on('error', () => {})
  if (script instanceof Writable) script.on('error', () => {}).end(launch.script)

  function kill() {
    if (!child.pid || child.exitCode !== null || child.signalCode !== null) return
    // Kill the whole group: just after the start, process 1 would not die with bwrap.
    process.kill(-child.pid, 'SIGKILL')
  }

  let isOverLimit = false
  const ended = new AbortController()
  child.once('exit', () => ended.abort())
  async function enforce(info: Readable) {
    const firstPid = bwrapInfo.parse(await json(info))['child-pid']
    if (!limits) return
    await launch.watchFrom
    const why = await watchLimits({ firstPid, runDirPath }, limits, ended.signal)
    isOverLimit = true
    if (stderr.readable) stderr.unshift(`\n${why}\n`)
    kill()
  }
  // This fails if the sandbox has ended. One that cannot be measured is killed.
  if (info instanceof Readable) enforce(info).catch(() => limits && kill())

  return { stdin, stdout, stderr, exited, kill, isOverLimit: () => isOverLimit }
}

/** Creates the home, unless anything is at its path. It follows no symlink. */
function makeHome(runDirPath: string) {
  const home = join(runDirPath, relative(RUN_DIR, HOME))
  if (!lstatSync(home, { throwIfNoEntry: false })) mkdirSync(home, { mode: 0o700 })
}

export interface ExecOptions {
  /** Inside the sandbox; /slot by default. */
  cwd?: string
  input?: Uint8Array | string
  signal?: AbortSignal
  /** The most that the command may write to stdout. */
  maxBytes?: number
}

interface ExecResult {
  exitCode: number
  stdout: Buffer
  /** Only its end. */
  stderr: string
}

export class OutputLimitError extends Error {
  override name = 'OutputLimitError'
}

/**
 * Runs one command in a fresh sandbox. A non-zero exit is not an error. Rejects with the signal's
 * reason on abort, and with an `OutputLimitError` past `maxBytes`.
 */
export async function execInSandbox(
  spec: SandboxSpec,
  argv: readonly string[],
  { cwd, input, signal, maxBytes = DEFAULT_MAX_BYTES }: ExecOptions = {},
): Promise<ExecResult> {
  signal?.throwIfAborted()
  const sandbox = await startCommand(spec, { argv, cwd })
  const stderr = keepTail(sandbox.stderr, TAIL_CHARS)
  const chunks: Buffer[] = []
  let bytes = 0
  sandbox.stdout.on('data', (chunk: Buffer) => {
    bytes += chunk.length
    if (bytes > maxBytes) sandbox.kill()
    else chunks.push(chunk)
  })
  sandbox.stdin.end(input)

  const exitCode = await exitOrAbort(sandbox, signal)
  if (bytes > maxBytes) throw new OutputLimitError(`${argv[0]} wrote more than ${maxBytes} bytes.`)
  return { exitCode, stdout: Buffer.concat(chunks), stderr: stderr() }
}

/**
 * Node gives a child sockets for output, and `> /dev/stderr` fails on a socket. So `cat` relays the
 * output through a pipe. It gets one second to finish, because a background process may hold it
 * open.
 */
const THROUGH_A_PIPE = `
  exec 3> >(exec cat); relay=$!
  bash -c "$0" >&3 2>&3 3>&-; code=$?
  exec 3>&-
  for pause in 0.00{1..9} 0.0{10..44}; do kill -0 $relay 2>/dev/null || break; sleep $pause; done
  exit $code`

interface ShellOptions {
  timeoutSeconds: number
  signal?: AbortSignal
  /** Started first, in a sandbox that has the egress proxy. One that fails, fails the command. */
  services?: Service[]
}

interface ShellResult {
  /** Null when it timed out. */
  exitCode: number | null
  timedOut: boolean
  /** stdout and stderr in the order written, less the middle if they are very long. */
  output: string
}

/**
 * Runs a repository's `prepare` or `verify` line in the worktree, and ends whatever it leaves
 * running. Rejects with the signal's reason on abort.
 */
export async function runShell(
  spec: SandboxSpec,
  command: string,
  { timeoutSeconds, signal, services }: ShellOptions,
): Promise<ShellResult> {
  signal?.throwIfAborted()
  const argv = ['bash', '-c', THROUGH_A_PIPE, command]
  const sandbox = await startCommand(spec, { argv, cwd: WORKTREE }, services)
  const output = keepEnds([sandbox.stdout, sandbox.stderr], HALF_OUTPUT_CHARS)
  sandbox.stdin.end()

  let timedOut = false
  const timer = setTimeout(() => {
    timedOut = true
    sandbox.kill()
  }, timeoutSeconds * 1000)
  const exitCode = await exitOrAbort(sandbox, signal).finally(() => clearTimeout(timer))
  return { exitCode: timedOut ? null : exitCode, timedOut, output: output() }
}

/** The same sandbox with only the system's programs, so that nothing an agent installed is run. */
export function forOwnScripts(spec: SandboxSpec): SandboxSpec {
  const { env: _env, image: _image, egressSocket: _egress, gatewaySocket: _gateway, ...rest } = spec
  return { ...rest, systemOnly: true }
}

/** Writes a file from inside the sandbox, because an agent may have put a symlink at its path. */
export async function writeInSandbox(
  spec: SandboxSpec,
  path: string,
  input: Uint8Array | string,
  signal: AbortSignal,
): Promise<void> {
  const write = ['sh', '-c', 'mkdir -p "$1" && cat >"$2"', 'sh', dirname(path), path]
  const { exitCode, stderr } = await execInSandbox(forOwnScripts(spec), write, { input, signal })
  if (exitCode !== 0) throw new Error(stderr)
}

const withEgress = bundleOf(join(import.meta.dirname, 'inside', 'with-egress.ts'))

/** A command with network access is wrapped in a Node process that forwards the proxy. */
async function startCommand(spec: SandboxSpec, { argv, cwd }: Launch, services: Service[] = []) {
  if (!spec.egressSocket) return startSandbox(spec, { argv, cwd })
  const wrapped = [NODE, SCRIPT, JSON.stringify(services), ...argv]
  return startSandbox(spec, { argv: wrapped, cwd, script: await withEgress.get() })
}

async function exitOrAbort(sandbox: Sandbox, signal?: AbortSignal): Promise<number> {
  using _listener = signal && addAbortListener(signal, sandbox.kill)
  const exitCode = await sandbox.exited
  signal?.throwIfAborted()
  return exitCode
}

/** Drains a stream, and returns a function that gives the end of its output. */
export function keepTail(stream: Readable, maxChars: number): () => string {
  let tail = ''
  stream.setEncoding('utf8').on('data', (text: string) => (tail = (tail + text).slice(-maxChars)))
  return () => tail.toWellFormed()
}

/** Like `keepTail`, but keeps the start too. It cuts between lines, so that no secret is split. */
function keepEnds(streams: Readable[], halfChars: number): () => string {
  let text = ''
  function shorten() {
    const start = text.slice(0, text.lastIndexOf('\n', halfChars) + 1)
    const end = text.slice(-halfChars)
    text = `${start}[…]\n${end.slice(end.indexOf('\n') + 1)}`
  }
  for (const stream of streams) {
    stream.setEncoding('utf8').on('data', (more: string) => {
      text += more
      if (text.length > 4 * halfChars) shorten()
    })
  }
  return () => {
    if (text.length > 2 * halfChars) shorten()
    return text.toWellFormed()
  }
}

/**
 * Deletes a directory that sandboxes have written to. Unlike `fs.rm`, these two tools handle paths
 * of any depth. Neither follows a symlink.
 */
export async function removeTree(dir: string): Promise<void> {
  const { failed } = await execa('rm', ['-rf', '--', dir], { reject: false, stdio: 'ignore' })
  if (!failed) return
  await execa('chmod', ['-R', 'u+rwX', '--', dir])
  await execa('rm', ['-rf', '--', dir])
}
