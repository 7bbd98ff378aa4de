import type { Place, PullRequest, PullRequestDraft } from '@remit/core'
import { z } from 'zod'
import type { Api } from '../api/make-api.ts'
import * as objects from '../api/objects.ts'
import { isRefusal, unlessRefused } from '../api/refusal.ts'
import { markedBody } from '../markdown/marker.ts'
import { tame, tameTitle } from '../markdown/tame.ts'
import { commitAddressOf } from '../triggers/commit-facts.ts'
import { addressOf, SOURCE_NAME, threadKey } from '../triggers/place.ts'
import { pullRequestOf } from './pull-request.ts'

const PULLS = '/repos/{owner}/{repo}/pulls'

function linkTo(origin: Place, repositoryId: string): string | null {
  if (origin.source !== SOURCE_NAME || commitAddressOf(origin)) return null
  const { number } = addressOf(origin)
  if (origin.thread !== threadKey(repositoryId, number)) return null
  return origin.pullRequest === null ? `Closes #${number}` : `Follows up on #${number}`
}

const refusedWith = (error: unknown, reason: RegExp) =>
  isRefusal(error, 422) && reason.test(error.message)

export async function openPullRequest(
  api: Api,
  name: string,
  { headBranch, baseBranch, title, summary, footer, origin, requester }: PullRequestDraft,
): Promise<PullRequest> {
  const repository = await api.knownRepository(name)
  const fields = {
    head: headBranch,
    base: baseBranch,
    title: tameTitle(title) || headBranch,
    body: markedBody(
      `${tame(summary)}\n\n${footer}`,
      { type: 'pull-request', key: headBranch },
      linkTo(origin, repository.id),
    ),
  }

  async function create(draft: boolean): Promise<objects.PullRequest> {
    try {
      const { data } = await api.request(name, `POST ${PULLS}`, { ...fields, draft })
      return objects.pullRequest.parse(data)
    } catch (error) {
      if (draft && refusedWith(error, /draft pull requests are not supported/i))
        return create(false)
      throw error
    }
  }

  async function findOpen() {
    const head = `${repository.full_name.split('/')[0]}:${headBranch}`
    const { data } = await api.request(name, `GET ${PULLS}`, { head, state: 'open' })
    return z
      .array(objects.pullRequest)
      .parse(data)
      .find(({ head }) => head.ref === headBranch && head.repo?.id === repository.id)
  }

  // Asked first, because GitHub would open a second one if the first has been given another base.
  const pullRequest =
    (await findOpen()) ??
    (await create(true).catch(async (error: unknown) => {
      if (!refusedWith(error, /already exists/i)) throw error
      return findOpen()
    }))
  if (!pullRequest) throw new Error(`GitHub does not yet list the pull request of ${headBranch}.`)
  if (requester) await requestReview(api, name, pullRequest.number, requester)
  return pullRequestOf(pullRequest)
}

/** GitHub declines to ask an author, which with a personal token the requester may well be. */
async function requestReview(api: Api, name: string, number: number, login: string) {
  const route = `POST ${PULLS}/{number}/requested_reviewers`
  await unlessRefused(api.request(name, route, { number, reviewers: [login] }), 403, 404, 422)
}
