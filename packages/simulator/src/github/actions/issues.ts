import { checkLength, invalid, refused } from '../api-error.ts'
import { emit } from '../emit.ts'
import { issueJson } from '../json/issues.ts'
import { pullJson } from '../json/pulls.ts'
import { repositoryJson } from '../json/repositories.ts'
import {
  isPull,
  nextId,
  stamp,
  timestamp,
  type IssueRecord,
  type RepositoryRecord,
  type State,
} from '../state.ts'

export interface IssueText {
  title: string
  body?: string | null
}

/** Issues and pull requests share one sequence of numbers. The caller stores it, then announces it. */
export function newIssue(
  state: State,
  repository: RepositoryRecord,
  author: string,
  { title, body }: IssueText,
): IssueRecord {
  if (title.trim() === '') throw invalid('Issue', 'title')
  checkLength('Issue', body)
  return {
    ...stamp(state),
    repository,
    number: repository.issues.length + 1,
    author,
    title,
    body: body || null,
    closedAt: null,
    labels: [],
    comments: [],
    reactions: [],
  }
}

export function openIssue(
  state: State,
  repository: RepositoryRecord,
  author: string,
  text: IssueText,
): IssueRecord {
  const issue = newIssue(state, repository, author, text)
  repository.issues.push(issue)
  issue.delivery = announce(state, issue, author, 'opened')
  return issue
}

/**
 * The copy keeps its texts, their authors and their times, and is announced as `opened` with
 * `changes.old_issue`, as in GitHub's example payload.
 */
export function transferIssue(
  state: State,
  old: IssueRecord,
  repository: RepositoryRecord,
  by: string,
): IssueRecord {
  const issue: IssueRecord = {
    ...old,
    id: nextId(state),
    repository,
    number: repository.issues.length + 1,
    labels: [...old.labels],
    transfer: { id: nextId(state), by, at: timestamp(state) },
  }
  issue.comments = old.comments.map((comment) => ({ ...comment, id: nextId(state), issue }))
  repository.issues.push(issue)
  old.movedTo = issue
  const old_repository = repositoryJson(state, old.repository)
  const changes = { old_issue: issueJson(state, old), old_repository }
  issue.delivery = announce(state, issue, issue.author, 'opened', { changes })
  return issue
}

export function editIssue(
  state: State,
  issue: IssueRecord,
  editor: string,
  { title = issue.title, body = issue.body }: Partial<IssueText>,
): void {
  checkLength('Issue', body)
  if (title === issue.title && body === issue.body) return
  const changes = {
    title: title === issue.title ? undefined : { from: issue.title },
    body: body === issue.body ? undefined : { from: issue.body ?? '' },
  }
  const edit = { by: editor, at: timestamp(state) }
  if (changes.title) (issue.renames ??= []).push({ ...edit, ...changes.title })
  if (changes.body) (issue.edits ??= []).push({ ...edit, ...changes.body })
  issue.title = title
  issue.body = body
  announce(state, issue, editor, 'edited', { changes })
}

export function setClosed(state: State, issue: IssueRecord, login: string, closed: boolean): void {
  if (closed === (issue.closedAt !== null)) return
  if (!closed && issue.pull?.merge) {
    throw refused('PullRequest', 'state cannot be changed. The pull request is merged.', 'state')
  }
  issue.closedAt = closed ? timestamp(state) : null
  announce(state, issue, login, closed ? 'closed' : 'reopened')
}

/** Marks the issue as updated, and sends the `issues` or `pull_request` event. */
export function announce(
  state: State,
  issue: IssueRecord,
  sender: string,
  action: 'opened' | 'edited' | 'labeled' | 'closed' | 'reopened',
  fields: object = {},
) {
  issue.updatedAt = timestamp(state)
  return isPull(issue)
    ? emit(state, `pull_request.${action}`, issue.repository, sender, {
        number: issue.number,
        pull_request: pullJson(state, issue),
        ...fields,
      })
    : emit(state, `issues.${action}`, issue.repository, sender, {
        issue: issueJson(state, issue),
        ...fields,
      })
}
