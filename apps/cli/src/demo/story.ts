import { setTimeout } from 'node:timers/promises'
import { styleText } from 'node:util'
import type { TicketSummary } from '@remit/router'
import type { Comment, Repository } from '@remit/simulator'
import type { Api } from '../api-client.ts'
import { printable } from '../terminal/print.ts'

export interface Stage {
  shop: Repository
  api: Api
  /** How long any one step may take. */
  patienceMs: number
  signal: AbortSignal
}

const POLL_MS = 50
const PERSON = 'maintainer'

const tell = (who: string, what: string) =>
  console.log(`\n${styleText('bold', who)} ${printable(what)}`)

const quote = (text: string) =>
  console.log(
    styleText(
      'dim',
      printable(text.replaceAll(/<!--.*?-->/gs, '').trim()).replaceAll(/^/gm, '  │ '),
    ),
  )

const isResult = ({ body }: Comment) => body.includes('**Verified:**')

/** Plays a maintainer's part on the stand-in, and reports what Remit does. Throws if it does not. */
export async function playStory({ shop, api, patienceMs, signal }: Stage): Promise<void> {
  async function until<T>(step: string, look: () => T | Promise<T>): Promise<NonNullable<T>> {
    const deadline = Date.now() + patienceMs
    while (Date.now() < deadline) {
      const found = await look()
      if (found) return found
      await setTimeout(POLL_MS, undefined, { signal })
    }
    throw new Error(`This step did not happen: ${step}.`)
  }

  const issue = await shop.openIssue(PERSON, {
    title: 'The cart total ignores quantities',
    body: 'Three mugs cost the same as one, and `cart.test.js` fails.',
  })
  const request = await issue.comment(PERSON, '@remit please fix this')
  tell(PERSON, `opens issue ${issue.number}, "${issue.title}", and comments:`)
  quote(request.body)

  await until('a reaction to the mention', () => request.reactions.length > 0)
  tell('Remit', 'reacts with 👀, opens a Ticket, and starts its agent in a sandbox.')
  const result = await until('a verified pull request', () => issue.comments.find(isResult))
  const pullRequest = await until('a pull request', () => shop.pullRequests[0])
  tell('Remit', 'checks the change against the Mandate, runs the tests itself, and replies:')
  quote(result.body)
  quote(`\n${pullRequest.diff}`)

  const followUp = await pullRequest.comment(PERSON, 'Could the README say so too?')
  tell(PERSON, 'comments on the pull request, with no mention:')
  quote(followUp.body)
  const second = await until('an answer to the follow-up', () =>
    pullRequest.comments.find(isResult),
  )
  await until('a change to the README', () => pullRequest.files.includes('README.md'))
  tell('Remit', 'resumes the same agent, and replies:')
  quote(second.body)

  await pullRequest.merge(PERSON)
  tell(PERSON, 'merges the pull request.')
  await until('the end of the Ticket', async () =>
    (await api<TicketSummary[]>('GET', '/tickets')).some(({ state }) => state === 'ended'),
  )
  tell('Remit', 'ends the Ticket.')
}
