import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import type { Context } from '@deepseek-ai/cordis'
import { WORKTREE } from '../../sandbox/inside/paths.ts'
import { startServices } from '../../sandbox/inside/start-services.ts'
import type { Open } from '../protocol.ts'
import { installs } from './ask-host.ts'
import { argument } from './text-output.ts'

const LOOKING_PROGRAM =
  /^\s*(?:$|(?:cat|cd|cut|diff|echo|file|find|git|grep|head|ls|nl|printf|pwd|rg|sed|awk|sort|stat|tail|tr|tree|true|uniq|wc)(?:\s|$))/

/** Where package managers put what they install. */
const INSTALLED_PATH = /node_modules|\.venv|site-packages|~|\$HOME|\/slot\/home/

/** A guess, and a wrong one costs little: a wait, or a command that is run again. */
export function onlyLooks(command: string): boolean {
  const bare = command.replaceAll(/'[^']*'|"(?:[^"\\]|\\.)*"|\d?>&\d|HEAD~/g, '')
  const commands = bare.split(/[;&|\n`(]/)
  return !INSTALLED_PATH.test(bare) && commands.every((each) => LOOKING_PROGRAM.test(each))
}

/**
 * Holds back the calls that need the repository's dependencies or services until those are ready.
 * Returns the function that a command awaits. It gives, once, what went wrong with them.
 */
export function waitForInstall(
  ctx: Context,
  { services, isReadOnly }: Pick<Open, 'services' | 'isReadOnly'>,
  env: Record<string, string>,
) {
  let starting: Promise<string> | undefined
  let isTold = false

  async function start() {
    const note = await installs.ask((call) => ({ type: 'install', call }))
    const problem = await startServices(services, { ...process.env, ...env })
    return [note, problem].flatMap((text) => (text ? `[${text}]\n` : [])).join('')
  }

  async function untilReady(signal: AbortSignal) {
    signal.throwIfAborted()
    const warning = await Promise.race([
      (starting ??= start()),
      once(signal, 'abort').then(() => ''),
    ])
    signal.throwIfAborted()
    return warning
  }

  ctx.on('tools/pre-execute', async ({ name, arguments: args, signal }, next) => {
    const path = argument(args, 'file_path')
    const mayBeOnItsWay =
      (name === 'read' || name === 'edit') &&
      !existsSync(resolve(WORKTREE, path)) &&
      (!isReadOnly || INSTALLED_PATH.test(path))
    if (mayBeOnItsWay) await untilReady(signal)
    return next()
  })

  return async (command: string, signal: AbortSignal): Promise<string> => {
    if (isReadOnly && onlyLooks(command)) return ''
    const warning = await untilReady(signal)
    if (isTold) return ''
    isTold = true
    return warning
  }
}
