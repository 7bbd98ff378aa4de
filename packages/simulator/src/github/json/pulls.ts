import type { Branch, ChangedFile, PullRecord, State } from '../state.ts'
import { nodeId, userJson } from './accounts.ts'
import { issueUrls, threadJson } from './issues.ts'
import { repositoryJson, repositoryUrls } from './repositories.ts'

export function linksJson(links: Record<string, string>) {
  return Object.fromEntries(Object.entries(links).map(([name, href]) => [name, { href }]))
}

/** What lists and review events carry: no `merged`, and no counts. */
export function pullSummaryJson(state: State, issue: PullRecord) {
  const { pull } = issue
  const urls = issueUrls(state, issue)
  const links = {
    self: urls.pull,
    html: urls.html,
    issue: urls.issue,
    comments: `${urls.issue}/comments`,
    review_comments: `${urls.pull}/comments`,
    review_comment: `${urls.repository}/pulls/comments{/number}`,
    commits: `${urls.pull}/commits`,
    statuses: `${urls.repository}/statuses/${pull.head.sha}`,
  }
  return {
    ...threadJson(state, issue),
    id: pull.id,
    node_id: nodeId('PR', pull.id),
    url: urls.pull,
    diff_url: `${urls.html}.diff`,
    patch_url: `${urls.html}.patch`,
    issue_url: urls.issue,
    commits_url: links.commits,
    review_comments_url: links.review_comments,
    review_comment_url: links.review_comment,
    statuses_url: links.statuses,
    _links: linksJson(links),
    head: branchJson(state, pull.head),
    base: branchJson(state, pull.base),
    draft: pull.draft,
    merged_at: pull.merge ? issue.closedAt : null,
    merge_commit_sha: pull.merge?.sha ?? null,
    auto_merge: null,
    requested_reviewers: pull.requestedReviewers.map((login) => userJson(state, login)),
    requested_teams: [],
  }
}

export function pullJson(state: State, issue: PullRecord) {
  const { merge, changes, reviewComments } = issue.pull
  return {
    ...pullSummaryJson(state, issue),
    merged: merge !== undefined,
    merged_by: merge ? userJson(state, merge.by) : null,
    mergeable: null,
    mergeable_state: 'unknown',
    maintainer_can_modify: false,
    comments: issue.comments.length,
    review_comments: reviewComments.length,
    commits: changes.commits,
    changed_files: changes.files.length,
    additions: changes.files.reduce((sum, file) => sum + file.additions, 0),
    deletions: changes.files.reduce((sum, file) => sum + file.deletions, 0),
  }
}

export function fileJson(state: State, { repository, pull }: PullRecord, file: ChangedFile) {
  const { api, html } = repositoryUrls(state, repository)
  const path = encodeURIComponent(file.filename)
  return {
    ...file,
    changes: file.additions + file.deletions,
    blob_url: `${html}/blob/${pull.head.sha}/${path}`,
    raw_url: `${html}/raw/${pull.head.sha}/${path}`,
    contents_url: `${api}/contents/${path}?ref=${pull.head.sha}`,
  }
}

function branchJson(state: State, { repository, ref, sha }: Branch) {
  return {
    label: `${repository.owner}:${ref}`,
    ref,
    sha,
    user: userJson(state, repository.owner),
    repo: repositoryJson(state, repository),
  }
}
