import type { SessionEvent } from '@deepseek-ai/dsh-session'
import { gitLines } from './git.ts'
import { argument, textOf } from './text-output.ts'

const MAX_COMMANDS = 20
const MAX_FILES = 40
const MAX_LINE_CHARS = 160

/** The facts that a summary may lose: the latest commands, how they ended, and what has changed. */
export async function writeLedger(events: readonly SessionEvent[]): Promise<string> {
  const [uncommitted, committed] = await Promise.all([
    gitLines(['status', '--porcelain']),
    gitLines(['log', '--format=', '--name-status', 'HEAD', '--not', '--remotes']),
  ]).catch(() => [[], []])
  const files = [...new Set([...uncommitted, ...committed])].slice(0, MAX_FILES).map(oneLine)
  return [
    '<notice>\nYour history was summarised. This ledger is from the log. Do not repeat what it settles.',
    'Latest commands:',
    ...commandsIn(events).slice(-MAX_COMMANDS),
    'Unpublished changes:',
    ...(files.length > 0 ? files : ['none']),
    '</notice>',
  ].join('\n')
}

function commandsIn(events: readonly SessionEvent[]): string[] {
  const calls = new Map<string, string>()
  const lines: string[] = []
  for (const { type, data } of events) {
    if (type === 'tool/call' && data.name === 'bash') calls.set(data.callId, data.arguments)
    if (type === 'user/message' && data.source.kind === 'plugin') {
      if (data.source.plugin === 'tool-jobs') lines.push(oneLine(textOf(data.content)))
    }
    if (type !== 'tool/result') continue
    const [{ isError, content }] = data.message.content
    const call = calls.get(data.message.source.callId)
    if (call === undefined || isError) continue
    const ending = textOf(content.slice(0, 1)).split('\n').slice(-2).map(oneLine).join(' ')
    lines.push(`$ ${oneLine(argument(JSON.parse(call), 'command'))} → ${ending}`)
  }
  return lines
}

/** Output may hold anything, and this goes inside a notice of ours. */
const oneLine = (text: string) =>
  text
    .replaceAll(/\s+/g, ' ')
    .trim()
    .slice(0, MAX_LINE_CHARS)
    .toWellFormed()
    .replaceAll('<', '&lt;')
