import type { Policy, Trigger } from '@remit/core'
import pMap from 'p-map'
import { z } from 'zod'
import { readCi } from '../api/ci.ts'
import { unlessGone, unlessRefused } from '../api/errors.ts'
import * as objects from '../api/objects.ts'
import {
  bodyMessage,
  ciFact,
  closedFact,
  commentMessage,
  inlineMessage,
  isOurLabel,
  labelMessage,
  pushFact,
  readyFact,
  reviewMessage,
  runFact,
  type TitledThread,
} from '../triggers/triggers.ts'
import type { EtagReader } from './etag-reader.ts'
import type { ChangedText } from './texts.ts'

const CONCURRENT_ISSUES = 4

const numberInUrl = z.string().transform((url) => Number(url.split('/').at(-1)))

const issue = objects.issue.extend({ closed_by: objects.user.nullish() })
const comment = objects.comment.extend({ issue_url: numberInUrl })
const inlineComment = objects.inlineComment.extend({ pull_request_url: numberInUrl })

type Issue = z.output<typeof issue>

export interface ListedText extends ChangedText {
  /** It changes with the text. */
  key: string
}

interface Activity {
  texts: ListedText[]
  /** Ready pull requests, reviews, labels and closings, oldest first within each issue. */
  events: Trigger[]
  /** The time of the latest change, or '' if there is none. */
  latest: string
}

/** What has happened on a repository's issues and pull requests since a time. */
export async function findActivity(
  reader: EtagReader,
  repository: objects.Repository,
  { since, policy }: { since: string; policy: Policy },
): Promise<Activity> {
  // Newest first, so that an update during the paging repeats an item instead of hiding one.
  const recent = { since: since.replace('.000', ''), sort: 'updated', direction: 'desc' }
  const changed = async <Item>(path: string, item: z.ZodType<Item>, more = {}) =>
    (await reader.list(path, { ...recent, ...more }, z.array(item))).toReversed()
  const [comments, inline, listed] = await Promise.all([
    changed('/issues/comments', comment),
    changed('/pulls/comments', inlineComment),
    changed('/issues', issue, { state: 'all' }),
  ])

  const commentsOn = Map.groupBy(comments.toSorted(byId), ({ issue_url }) => issue_url)
  const inlineOn = Map.groupBy(inline, ({ pull_request_url }) => pull_request_url)
  const issues = new Map(listed.map((each) => [each.number, each]))
  for (const number of new Set([...commentsOn.keys(), ...inlineOn.keys()])) {
    if (issues.has(number)) continue
    const found = await unlessGone(reader.get('/issues/{number}', { number }, issue))
    if (found) issues.set(number, found)
  }

  async function activityOn([number, each]: [number, Issue]) {
    const isPullRequest = Boolean(each.pull_request)
    const thread = { repository, number, title: each.title, labels: each.labels, isPullRequest }
    const inlineComments = inlineOn.get(number) ?? []
    const updatedAt = latestOf([each, ...inlineComments])
    const listOf: ListOf = (path, item) => reader.list(path, { number }, z.array(item), updatedAt)
    const hasOurLabel = each.labels.some(({ name }) => isOurLabel(name, policy))
    const isReady = isPullRequest && !each.draft
    const mayHaveLeftDraft = isReady && !each.closed_at && each.created_at < since
    const history =
      hasOurLabel || !isPullRequest || mayHaveLeftDraft
        ? await listOf('/issues/{number}/events', objects.issueEvent)
        : []
    const transferredAt = objects.transferredAt(history)
    function listedText<Text extends Pick<Issue, 'node_id' | 'updated_at' | 'body'>>(
      text: Text,
      createdAt: string | null,
      messageOf: (thread: TitledThread, text: Text) => Trigger | null,
    ): ListedText[] {
      const triggerOf: ChangedText['triggerOf'] = ({ title = each.title, body = text.body } = {}) =>
        messageOf({ ...thread, title }, { ...text, body })
      const id = triggerOf()?.id
      const key = `${id} ${text.updated_at}`
      return id ? [{ key, nodeId: text.node_id, createdAt, transferredAt, triggerOf }] : []
    }
    const texts = [
      ...listedText(each, transferredAt ? null : each.created_at, bodyMessage),
      ...(commentsOn.get(number) ?? []).flatMap((it) =>
        listedText(it, it.created_at, commentMessage),
      ),
      ...inlineComments.flatMap((it) =>
        listedText(it, null, (...of) => inlineMessage(...of, true)),
      ),
    ]
    const readyAt = history.findLast(({ event }) => event === 'ready_for_review')?.created_at
    const ready = isReady && readyFact(thread, each, readyAt ?? each.created_at)
    const found = [
      ...(ready ? [ready] : []),
      ...(hasOurLabel ? labelMessages(thread, each, history, policy) : []),
      ...(isPullRequest ? await reviewMessages(listOf, thread, inlineComments) : []),
      ...closedFacts(thread, each),
    ]
    const events = found.filter(({ occurredAt: at }) => at >= since && at >= transferredAt)
    return { texts, events }
  }

  const all = await pMap(issues, activityOn, { concurrency: CONCURRENT_ISSUES })
  return {
    texts: all.flatMap(({ texts }) => texts),
    events: all.flatMap(({ events }) => events),
    latest: latestOf([...comments, ...inline, ...listed]),
  }
}

/** Reads a list that belongs to one issue. */
type ListOf = <Item>(path: string, item: z.ZodType<Item>) => Promise<Item[]>

const latestOf = (items: { updated_at: string }[]) =>
  items
    .map(({ updated_at }) => updated_at)
    .toSorted()
    .at(-1) ?? ''

/** Times are in whole seconds. Within one, ids give the order. */
const byId = (a: { id: string }, b: { id: string }) => Number(BigInt(a.id) - BigInt(b.id))

const closedFacts = (thread: TitledThread, it: Issue) =>
  it.closed_at
    ? [closedFact(thread, { ...it, merged_at: it.pull_request?.merged_at }, it.closed_by)]
    : []

function labelMessages(
  thread: TitledThread,
  it: Issue,
  history: objects.IssueEvent[],
  policy: Policy,
) {
  return history.flatMap(({ event, label, actor, created_at }) =>
    event === 'labeled' && label && isOurLabel(label.name, policy)
      ? labelMessage(thread, it, { name: label.name, by: actor, at: created_at })
      : [],
  )
}

/** GitHub has no list of a repository's reviews, but a new one updates its pull request. */
async function reviewMessages(
  listOf: ListOf,
  thread: TitledThread,
  inlineComments: objects.InlineComment[],
) {
  const all = await listOf('/pulls/{number}/reviews', objects.review)
  return all.flatMap((review) => {
    if (!review.submitted_at) return []
    const comment = inlineComments.find((each) => each.pull_request_review_id === review.id)
    const trigger = reviewMessage(thread, review) ?? (comment && inlineMessage(thread, comment))
    return trigger ? { ...trigger, occurredAt: review.submitted_at } : []
  })
}

const openPull = z.object({
  user: objects.user.nullish(),
  base: z.object({ ref: z.string() }),
  head: z.object({ ref: z.string(), sha: objects.commitId }),
})

/**
 * The checks on the default branch and on the open pull requests of the account `login`, and the
 * heads of those pull requests and of their bases.
 */
export async function findCommitFacts(
  reader: EtagReader,
  repository: objects.Repository & { default_branch: string },
  { since, login }: { since: string; login: string },
) {
  const open = await reader.list('/pulls', { state: 'open' }, z.array(openPull))
  const ours = open.filter(({ user }) => user?.login.toLowerCase() === login.toLowerCase())
  const bases = new Set(ours.map(({ base }) => base.ref))
  const heads = ours.map(({ head }) => ({ branch: head.ref, commit: head.sha }))

  const pushed = [...heads]
  for (const branch of new Set([repository.default_branch, ...bases])) {
    const found = await unlessMissing(
      reader.get('/git/ref/{ref}', { ref: `heads/${branch}` }, objects.reference),
    )
    if (!found) continue
    const head = { branch, commit: found.object.sha }
    if (bases.has(branch)) pushed.push(head)
    if (branch === repository.default_branch) heads.push(head)
  }

  const facts: Trigger[] = pushed.map((head) => pushFact(repository, head))
  let hasPendingChecks = false
  for (const head of heads) {
    const { checks, runs } = await readCi(
      (...call) => unlessMissing(reader.listIfPermitted(...call)),
      head.commit,
    )
    hasPendingChecks ||= checks.some(({ result }) => result === 'pending')
    const found = [
      ...checks.map((it) => (it.kind === 'workflow-run' ? null : ciFact(repository, head, it))),
      ...runs.map((run) => runFact(repository, head, run)),
    ]
    facts.push(...found.filter((it) => it !== null).filter((it) => it.occurredAt >= since))
  }
  return { facts, hasOwnPulls: ours.length > 0, hasPendingChecks }
}

/** A branch or commit may be gone by now, and an empty repository has none. */
const unlessMissing = <Value>(request: Promise<Value>) => unlessRefused(request, 404, 409, 422)
