import type { AskView } from '@remit/api'
import { api } from '../api-client.ts'
import { untilSignalled } from '../serve/until-signalled.ts'
import { atTerminal, Cancelled, hasTerminal } from '../terminal/dialog.ts'
import { print, printable } from '../terminal/print.ts'
import { fetchResult } from './fetch-result.ts'
import { makeFollower, type Rest } from './follow.ts'
import { isPath, openRepository, type LocalGit } from './local-git.ts'
import { packRepository } from './pack-repository.ts'
import { reachRemit } from './reach-remit.ts'

export interface AskOptions {
  repo: string
  profile?: string
  prepare?: string
  verify?: string
  resume?: string
}

const EXIT = { done: 0, failed: 1, needsPerson: 2, unverified: 3, interrupted: 130 }
const STOP_WITHIN_MS = 30_000

/** By what a request rests at: what would take it further. */
const NEXT_WORDS: Record<string, string> = {
  asked: 'YOUR ANSWER',
  answer: 'YOUR ANSWER',
  budget: 'continue',
  stopped: 'continue',
  scope: 'approve',
  unpublished: 'publish',
  failed: 'retry',
}
const FINISHED = ['idle', 'review', 'merged']

const progress = (text: string) => console.error(printable(text))

/** Returns the exit code. */
export async function ask(text: string | undefined, options: AskOptions): Promise<number> {
  const { repo, profile, prepare, verify, resume } = options
  const request = text?.trim() ?? ''
  if (!request && !resume) throw new Error('Say what you want, as in: remit ask "fix the test"')
  if (!isPath(repo) && (prepare ?? verify)) {
    throw new Error(`--prepare and --verify are for a local repository. ${repo} has the Policy's.`)
  }
  const packed = !resume && isPath(repo) && (await packRepository(await openRepository(repo)))
  for (const note of packed ? packed.notes : []) progress(note)

  const interrupt = new AbortController()
  void untilSignalled().then(() => interrupt.abort())
  await using remit = await reachRemit(progress)
  if (interrupt.signal.aborted) return EXIT.interrupted

  async function open(): Promise<AskView> {
    if (!packed) return api('POST /asks', { body: { repository: repo, request, profile } })
    const params = await api('POST /uploads', { body: { ...packed.upload, prepare, verify } })
    try {
      return await api('POST /asks', { body: { ...params, request, profile } })
    } catch (error) {
      await api('DELETE /uploads/:repository', { params })
      throw error
    }
  }
  const opened = resume ? await api('GET /asks/:id', { params: { id: resume } }) : await open()
  const { id } = opened
  const git = opened.isUpload ? await openRepository(repo) : null
  const send = (text: string) => api('POST /asks/:id/messages', { params: { id }, body: { text } })
  const where = git && repo !== '.' ? ` --repo '${git.root.replaceAll("'", `'\\''`)}'` : ''
  const hint = (words: string) => progress(`To go on: remit ask --resume ${id}${where} "${words}"`)
  if (resume && request) await send(request)
  else progress(`Following request ${id}.`)

  const untilRest = makeFollower(
    remit,
    resume && request ? opened : { ...opened, notices: [] },
    progress,
  )
  let rest = await untilRest(interrupt.signal)
  while (rest && hasTerminal() && ['asked', 'answer'].includes(rest.state)) {
    const answer = await atTerminal.text('Your answer (empty: later)').catch((error: unknown) => {
      if (error instanceof Cancelled) return null
      throw error
    })
    if (answer === '') break
    if (answer) await remit.patiently(() => api('GET /asks/:id', { params: { id } }))
    rest = answer ? await send(answer).then(() => untilRest(interrupt.signal)) : null
  }

  if (!rest) {
    progress('Stopping.')
    await send('stop')
    const stopped = await untilRest(AbortSignal.timeout(STOP_WITHIN_MS))
    if (!stopped) progress('It has been told to stop, and has yet to.')
    const isOver = stopped?.ask.ticketId === null
    if (git && stopped) await collect(git, stopped, { isOver })
    if (!isOver) hint('continue')
    return EXIT.interrupted
  }
  // A secret cannot be approved.
  const words = rest.commands?.includes('not-secret') ? 'not-secret' : NEXT_WORDS[rest.state]
  if (git) await collect(git, rest, { isOver: !words })
  if (packed && !verify && rest.verification === 'not-configured') {
    progress('For a local repository, give the commands as --prepare and --verify.')
  }
  if (rest.ask.ticketId === null && rest.said.length === 0) progress(rest.ask.reason ?? '')
  if (words) hint(words)
  if (words && rest.state !== 'failed') return EXIT.needsPerson
  if (!FINISHED.includes(rest.state)) return EXIT.failed
  return rest.verification === 'failed' ? EXIT.unverified : EXIT.done
}

/** Fetches what has been made on an upload. */
async function collect(git: LocalGit, { ask }: Rest, { isOver }: { isOver: boolean }) {
  const params = { repository: ask.repository }
  const { result, ...upload } = await api('GET /uploads/:repository', { params })
  if (result) {
    const branch = await fetchResult(git, upload, result)
    print(`The work is on the new branch ${branch}.\nTo see it: git diff HEAD...${branch}`)
  }
  if (isOver) await api('DELETE /uploads/:repository', { params })
}
