import { code, codeBlock, isMessage } from '@remit/core'
import type { Message, Policy, Reading, Trigger } from '@remit/core'
import type { Api } from '../api/make-api.ts'
import { readMessage } from '../markdown/read-message.ts'
import { removeInvisible } from '../markdown/remove-hidden.ts'
import { addressOf, type Subject } from '../triggers/place.ts'
import { DEFAULT_NAME, namesOf } from './names.ts'
import type { Standings } from './standings.ts'

export const isServed = (repository: string, policy: Policy) =>
  Object.hasOwn(policy.repositories, repository)

export const whereInline = ({ path, line }: { path: string; line: number | null }) =>
  `On ${code(removeInvisible(path))}${line === null ? '' : `, line ${line}`}:`

function wordsOf({ text, title }: Message, subject: Subject, names: string[]) {
  const words = readMessage({ text, title: subject.kind === 'body' ? title : null }, names)
  if (subject.kind !== 'inline-comment') return words
  const hunk = subject.hunk && codeBlock(removeInvisible(subject.hunk))
  return { ...words, text: [whereInline(subject), hunk, words.text].filter(Boolean).join('\n\n') }
}

export async function read(
  api: Api,
  standings: Standings,
  trigger: Trigger,
  policy: Policy,
): Promise<Reading> {
  const { repository, subject } = addressOf(trigger.place)
  const served = isServed(repository, policy)
  const repositories = served ? [repository] : []
  const unchecked = trigger.sender.bot ? 'bot' : 'stranger'
  if (!isMessage(trigger)) {
    return { repositories, standing: unchecked, addressee: 'nobody', text: '', ownWords: '' }
  }
  const names = served ? await namesOf(api, policy) : [policy.github.mention ?? DEFAULT_NAME]
  const standing = served
    ? await standings.of(repository, trigger.sender, trigger.body.text)
    : unchecked
  return { repositories, standing, ...wordsOf(trigger.body, subject, names) }
}
