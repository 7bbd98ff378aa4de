import type { Comment } from '@remit/simulator'
import { MAINTAINER } from './shop.ts'
import { quote, tell, until, type Stage } from './stage.ts'

const isResult = ({ body }: Comment) => body.includes('**Verified:**')

/** Plays a maintainer's part on the stand-in, and reports what Remit does. Throws if it does not. */
export async function playStory(stage: Stage): Promise<void> {
  const { shop, api } = stage
  const issue = await shop.openIssue(MAINTAINER, {
    title: 'The cart total ignores quantities',
    body: 'Three mugs cost the same as one, and `cart.test.js` fails.',
  })
  const request = await issue.comment(MAINTAINER, '@remit please fix this')
  tell(MAINTAINER, `opens issue ${issue.number}, "${issue.title}", and comments:`)
  quote(request.body)

  await until(stage, 'a reaction to the mention', () => request.reactions.length > 0)
  tell('Remit', 'reacts with 👀, opens a Ticket, and starts its agent in a sandbox.')
  const result = await until(stage, 'a verified pull request', () => issue.comments.find(isResult))
  const pullRequest = await until(stage, 'a pull request', () => shop.pullRequests[0])
  tell('Remit', 'checks the change against the Mandate, runs the tests itself, and replies:')
  quote(result.body)
  quote(`\n${pullRequest.diff}`)

  const followUp = await pullRequest.comment(MAINTAINER, 'Could the README say so too?')
  tell(MAINTAINER, 'comments on the pull request, with no mention:')
  quote(followUp.body)
  const second = await until(stage, 'an answer to the follow-up', () =>
    pullRequest.comments.find(isResult),
  )
  await until(stage, 'a change to the README', () => pullRequest.files.includes('README.md'))
  tell('Remit', 'resumes the same agent, and replies:')
  quote(second.body)

  await pullRequest.merge(MAINTAINER)
  tell(MAINTAINER, 'merges the pull request.')
  await until(stage, 'the end of the Ticket', async () =>
    (await api('GET /tickets')).some(({ state }) => state === 'ended'),
  )
  tell('Remit', 'ends the Ticket.')
}
