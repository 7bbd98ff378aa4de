// GitHub's part of `remit doctor --live`. It writes through the same Source and Forge as a Ticket.
import { randomUUID } from 'node:crypto'
import {
  branchName,
  pullRequestsOf,
  repositorySchema,
  type Forge,
  type Json,
  type Notice,
  type Place,
  type Source,
} from '@remit/core'
import type { LiveCheck, LiveContext } from '@remit/core/integration'
import { z } from 'zod'
import type { Api } from '../api/client.ts'
import { unlessRefused } from '../api/errors.ts'
import * as objects from '../api/objects.ts'
import { markedBody } from '../markdown/sanitize.ts'
import { findActivity } from '../polling/activity.ts'
import { makeEtagReader } from '../polling/etag-reader.ts'
import type { GitHubSettings } from '../settings.ts'
import { placeIn } from '../triggers/triggers.ts'

const REPO = '/repos/{owner}/{repo}'
const TITLE = 'Remit live check'
const WHY = 'Made by `remit doctor --live`, which closes it again.'

interface GitHub {
  api: Api
  settings: GitHubSettings
  source: Source
  forge: Forge
}

type Trial = GitHub & LiveContext & { name: string }

export const liveCheck = (github: GitHub, name: string): LiveCheck => ({
  service: `${github.settings.apiUrl ? 'GitHub at a custom address' : 'github.com'}, as ${github.settings.auth?.kind === 'app' ? 'an App' : 'a token'}`,
  plan: [
    `In ${name}, which should be a scratch repository:`,
    '- open an issue, react to it, and post and edit a comment',
    '- push a new branch with one commit, and open, update and review a pull request from it',
    '- close both, and delete the branch. The closed issue and pull request stay visible.',
    'Its watchers are notified, and its workflows may run.',
  ],
  async run(context) {
    const trial = { ...github, ...context, name }
    const repository = await context.step('read the repository', () => github.api.repository(name))
    const issue = repository && (await tryIssue(trial, repository))
    if (issue) await tryPullRequest(trial, issue)
  },
})

async function tryIssue(trial: Trial, repository: objects.RepositoryDetails) {
  const { api, name, policy, step } = trial
  const issue = await step('open an issue', async () => {
    const body = markedBody(WHY, { type: 'answer', key: randomUUID() })
    const { data } = await api.request(name, `POST ${REPO}/issues`, { title: TITLE, body })
    return objects.issue.parse(data)
  })
  if (!issue) return undefined
  const { number, html_url, created_at: since } = issue
  trial.cleanUp(`close issue ${number}`, () =>
    api.request(name, `PATCH ${REPO}/issues/{number}`, { number, state: 'closed' }),
  )

  const place = placeIn({ repository, number, isPullRequest: false }, { kind: 'body' }, html_url)
  const say = sender(trial, place)
  await step('react to it', () => say({ type: 'acknowledged' }))
  const receipt = await step('comment', () => say({ type: 'answer', text: 'First.', spent: null }))
  if (!receipt) return place
  await step('edit the comment', () =>
    say({ type: 'answer', text: 'Edited.', spent: null }, receipt),
  )
  await trial.waitFor('find the edited comment by polling, and know it as its own', async () => {
    const reader = makeEtagReader(api, name, new AbortController().signal)
    const { texts } = await findActivity(reader, repository, { since, policy })
    const triggers = texts.flatMap((text) => text.triggerOf() ?? [])
    const found = triggers.find(({ place: at, body }) => {
      return at.thread === place.thread && body.kind === 'message' && body.text.includes('Edited.')
    })
    const served = { ...policy, repositories: { [name]: repositorySchema.parse({}) } }
    return found !== undefined && (await trial.source.read(found, served)).standing === 'self'
  })
  return place
}

const verification = z.object({
  verification: z.object({ verified: z.boolean(), reason: z.string() }),
})

async function tryPullRequest(trial: Trial, origin: Place): Promise<void> {
  const { api, forge, name, step } = trial
  const pulls = pullRequestsOf(forge)
  const branch = branchName('live check', trial.policy.repositories[name]?.branchPrefix)
  // Registered first, since a push can arrive although it is reported as failed.
  trial.cleanUp(`delete the branch ${branch}`, () =>
    unlessRefused(
      api.request(name, `DELETE ${REPO}/git/refs/{ref}`, { ref: `heads/${branch}` }),
      422,
    ),
  )
  const pushed = await step('push a branch', () => trial.pushBranch(forge, name, branch))
  if (!pushed) return
  const { commit, baseBranch, file } = pushed
  if (pushed.isSigned) {
    await step('have its signature verified', async () => {
      const { data } = await api.request(name, `GET ${REPO}/git/commits/{commit}`, { commit })
      const { verified, reason } = verification.parse(data).verification
      if (!verified) throw new Error(`GitHub shows the commit as unverified: ${reason}.`)
    })
  }

  const text = { title: TITLE, summary: WHY, footer: '', origin, isPart: true }
  const pull = await step('open a pull request', () =>
    pulls.open(name, { ...text, headBranch: branch, baseBranch }),
  )
  if (!pull) return
  const { number, place } = pull
  trial.cleanUp(`close pull request ${number}`, () =>
    api.request(name, `PATCH ${REPO}/pulls/{number}`, { number, state: 'closed' }),
  )
  await step('update its title and description', async () => {
    const later = { ...text, title: `${TITLE}, updated`, summary: 'Updated.' }
    await pulls.update(name, number, later, text)
    const { data } = await api.request(name, `GET ${REPO}/pulls/{number}`, { number })
    const { title, body } = objects.pullRequest.parse(data)
    if (title !== later.title || !body.includes(later.summary) || body.includes(WHY)) {
      throw new Error('GitHub took the update, but still shows the earlier text.')
    }
  })
  await step('read its checks', () => pulls.checks(name, commit))
  await step('review it', () => {
    const findings = [{ path: file, line: 1, text: 'An inline comment.' }]
    const spent = { costMicros: 0, tokens: 0, activeMs: 0 }
    return sender(trial, place)({ type: 'review', summary: 'A review.', findings, commit, spent })
  })
  if (pull.draft) await step('mark it ready', () => pulls.markReady(name, number))
}

const sender =
  ({ source, policy }: Trial, place: Place) =>
  (notice: Notice, replaces: Json = null) =>
    source.send(
      { key: randomUUID(), firstAttempt: true, place, language: 'en', notice, replaces },
      policy,
    )
