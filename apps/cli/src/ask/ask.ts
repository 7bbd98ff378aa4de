import type { AskView } from '@remit/api'
import { api } from '../api-client.ts'
import { atTerminal, hasTerminal } from '../dialog.ts'
import { Cancelled, interruption, print, progress } from '../terminal.ts'
import { forgetCheckout, recallCheckout, rememberCheckout } from './checkouts.ts'
import { ensureRemit, FINISHED, makeFollower, type Idle } from './follow.ts'
import {
  fetchResult,
  isPath,
  openRepository,
  packRepository,
  type LocalGit,
} from './local-repository.ts'
import { refuseLocalOptions, settingsOf, type LocalOptions } from './local-settings.ts'
import { isUnverified, VERDICTS } from './verdict.ts'

export interface AskOptions extends LocalOptions {
  repo?: string
  profile?: string
  base?: string
  resume?: string
}

const EXIT = { done: 0, failed: 1, needsPerson: 2, unverified: 3, interrupted: 130 }
const STOP_WITHIN_MS = 30_000

/** For each state that waits for the user, the message that continues the work. */
const NEXT_MESSAGE: Record<string, string> = {
  asked: 'YOUR ANSWER',
  answer: 'YOUR ANSWER',
  plan: 'go ahead',
  sibling: 'start anyway',
  budget: 'continue',
  stopped: 'continue',
  scope: 'approve',
  unpublished: 'publish',
  failed: 'retry',
}

/** Returns the exit code. */
export async function ask(text: string, options: AskOptions): Promise<number> {
  const { repo = '.', profile, base, resume } = options
  const request = text.trim()
  if (!request && !resume) throw new Error('Say what you want, as in: remit ask "fix the test"')
  if (!isPath(repo)) refuseLocalOptions(options, repo)
  const settings = settingsOf(options)
  if (isPath(repo) && base !== undefined) {
    throw new Error(`--base is for --repo owner/name. In a local repository, check ${base} out.`)
  }
  const packed = !resume && isPath(repo) && (await packRepository(await openRepository(repo)))
  for (const note of packed ? packed.notes : []) progress(note)

  const signal = interruption()
  await using remit = await ensureRemit(progress)
  if (signal.aborted) return EXIT.interrupted

  async function open(): Promise<AskView> {
    if (!packed) return api('POST /asks', { body: { repository: repo, request, profile, base } })
    const params = await api('POST /uploads', { body: { ...packed.upload, settings } })
    try {
      return await api('POST /asks', { body: { ...params, request, profile } })
    } catch (error) {
      await api('DELETE /uploads/:repository', { params })
      throw error
    }
  }
  const opened = resume ? await api('GET /asks/:id', { params: { id: resume } }) : await open()
  const { id } = opened
  const git = opened.isUpload
    ? await openRepository(options.repo ?? (await recallCheckout(id)) ?? repo)
    : null
  if (git) await rememberCheckout(id, git.root)
  const send = (text: string) => api('POST /asks/:id/messages', { params: { id }, body: { text } })
  const command = `remit ask --resume ${id}`
  function hint(words: string, said: Idle['said'] = []) {
    // A notice may have just given the command, in its own language.
    if (said.at(-1)?.text.includes(command)) return
    progress(`To go on: ${command} "${words}"`)
  }
  if (resume && request) await send(request)
  else progress(`Following request ${id}.`)

  const untilIdle = makeFollower(
    remit,
    resume && request ? opened : { ...opened, notices: [] },
    progress,
  )
  let idle = await untilIdle(signal)
  while (idle && hasTerminal() && ['asked', 'answer', 'plan'].includes(idle.state)) {
    const wanted = idle.state === 'plan' ? '"go ahead", or what to change' : 'Your answer'
    const answer = await atTerminal.text(`${wanted} (empty: later)`).catch((error: unknown) => {
      if (error instanceof Cancelled) return null
      throw error
    })
    if (answer === '') break
    if (answer) await remit.retryTransient(() => api('GET /asks/:id', { params: { id } }))
    idle = answer ? await send(answer).then(() => untilIdle(signal)) : null
  }

  if (!idle) {
    progress('Stopping.')
    await send('stop')
    const stopped = await untilIdle(AbortSignal.timeout(STOP_WITHIN_MS))
    if (!stopped) progress('It has been told to stop, and has yet to.')
    const isOver = stopped?.ask.ticketId === null
    if (git && stopped) await fetchWork(git, stopped, { isOver })
    if (!isOver) hint('continue', stopped?.said)
    return EXIT.interrupted
  }
  if (idle.state === idle.ask.outage?.cause) {
    if (git) await fetchWork(git, idle, { isOver: false })
    if (idle.said.length === 0) progress(idle.ask.outage.detail)
    progress(`When that is fixed, follow it with: ${command}`)
    return EXIT.needsPerson
  }
  // A secret cannot be approved.
  const words = idle.commands?.includes('not-secret') ? 'not-secret' : NEXT_MESSAGE[idle.state]
  if (git) await fetchWork(git, idle, { isOver: !words })
  const said = idle.said.map(({ type }) => type)
  // The judge's failure is told in fixed words, unless its provider was at fault.
  const isUnexplained = idle.ask.outcome === 'failed' && !said.includes('not-judged')
  if (isUnexplained || (idle.ask.ticketId === null && said.length === 0)) {
    progress(idle.ask.reason ?? '')
  }
  if (idle.verdict && (said.includes('result') || (!words && isUnverified(idle.verdict))))
    print(VERDICTS[idle.verdict])
  if (words) hint(words, idle.said)
  if (words && idle.state !== 'failed') return EXIT.needsPerson
  if (said.includes('not-kept')) return EXIT.failed
  if (idle.ask.ticketId === null) {
    if (said.at(-1) === 'draft') return EXIT.needsPerson
    if (said.includes('notes') || said.includes('draft-applied')) return EXIT.done
  }
  if (!FINISHED.includes(idle.state)) return EXIT.failed
  return isUnverified(idle.verdict) ? EXIT.unverified : EXIT.done
}

/** What git needs to find the repository, unless the user is already there. */
const pathOption = ({ root }: LocalGit) =>
  root === process.cwd() ? '' : ` -C '${root.replaceAll("'", `'\\''`)}'`

/** Fetches an upload's result, and deletes the upload if the work is over. */
async function fetchWork(git: LocalGit, { ask }: Idle, { isOver }: { isOver: boolean }) {
  const params = { repository: ask.repository }
  const { result, ...upload } = await api('GET /uploads/:repository', { params })
  if (result) {
    const branch = await fetchResult(git, upload, result)
    print(`The work is on the new branch ${branch}.`)
    print(`To see it: git${pathOption(git)} diff HEAD...${branch}`)
  }
  if (!isOver) return
  await api('DELETE /uploads/:repository', { params })
  await forgetCheckout(ask.id)
}
