import type { Spent } from '../budget.ts'
import type {
  FailureCause,
  HookFailure,
  MissingContent,
  MissingKind,
  ToolVersion,
  Verification,
} from '../environment.ts'
import type { Base, Unshown, Violation } from '../mandate.ts'
import type { AbandonedWait, Outage } from '../outage.ts'
import { code } from '../text.ts'
import type { Obstacle, OfferedCommand, SiblingWait, StopReason, TicketState } from '../ticket.ts'
import type {
  MessageLimit,
  NewPullRequestReason,
  PullRequestLink,
  Remark,
  TicketStatus,
  Unsaved,
} from './notice.ts'

/** All that Remit says to people, in one language, as Markdown. */
export interface Catalogue {
  status: (ticket: TicketStatus, mention: string) => string
  published: (pullRequest: PullRequestLink, opened: boolean, commit: string) => string
  /** Null where `noTests` applies. */
  verification: (verification: Verification) => string | null
  noTests: string
  spent: (spent: Spent) => string
  unchanged: string
  /** Follows a plan. */
  planWaits: (mention: string) => string
  siblingStuck: (ticketId: number, sibling: Required<SiblingWait>, mention: string) => string
  /** What a failed verification did without the change. */
  onBase: Record<'passed' | 'failed', string>
  /** For a detected command that also fails without the change. */
  ifMisdetected: string
  /** Why a command could not run, and the fix. */
  causes: (names: string[]) => Record<FailureCause['kind'], { cause: string; fix: string }>
  hookFailure: (failure: HookFailure) => string
  /** For hooks that could not run. */
  hooksAdvice: string
  unpinned: (version: Required<ToolVersion>) => string
  /** Followed by a piece of Policy. */
  blocked: (hosts: string[]) => string
  overLimit: Record<MessageLimit, (most: number) => string>
  whyNewPullRequest: Record<NewPullRequestReason, string>
  missingContent: {
    /** Followed by a list of names. */
    kinds: Record<MissingContent['kind'], string>
    /** The reason, and the fix. */
    causes: Record<MissingContent['cause'], string>
    unnamed: Record<MissingKind, string>
  }
  /** Each of these two is followed by a list of paths or checks. */
  overlaps: {
    with: (other: PullRequestLink, paths: string[]) => string
    others: string
    advice: string
  }
  obstacle: (obstacle: Obstacle) => string
  noBase: (repository: string, base: Base) => string
  titleKept: (title: string) => string
  /** For a pull request's description. Each is given Markdown. `who` is null if it is not to be named. */
  credits: { person: (who: string | null) => string; rule: (name: string) => string }
  tooLate: (branch: string, mention: string) => string
  /** Null for the reasons that nobody needs to be told. */
  halted: (reason: StopReason, mention: string, isAllKept: boolean) => string | null
  /** Each of these two is followed by the provider's error. */
  outage: (outage: Outage, mention: string) => string
  notJudged: (waited: AbandonedWait, mention: string) => string
  /** `lead` comes first. A cause that has paths is followed by their list. */
  unsaved: Record<Unsaved['cause'] | 'lead', string>
  setAside: string
  /** The summary of a change that its agent did not submit. */
  unsubmitted: (publisher: string | null) => string
  which: string
  pullRequestClosed: (pullRequest: PullRequestLink, merged: boolean) => string
  unserved: string
  signIn: (url: string) => string
  digest: { pending: string; proposals: string; kinds: Record<string, string> }
  unread: (messages: number) => string
  violation: (violation: Violation) => string
  /** `lead` comes before a list of the files that a refusal's diff does not show in full. */
  unshown: { lead: string } & Record<Unshown, (path: string) => string>
  /** Remit's own lines inside that diff. */
  diffNotes: {
    omitted: (cause: Unshown, bytes: number, objectId: string) => string
    decoded: (encoding: string) => string
    lfs: string
    cut: string
  }
  more: (items: number) => string
  nextSteps: {
    state: (status: TicketState) => string
    unpublishedChange: string
    commands: (mention: string, isCapped: boolean) => Record<OfferedCommand, string>
    message: string
  }
  remarks: (mention: string) => Record<Remark, string>
}

/** A finding's file and line. Null if it is in a commit's message. */
export const whereFound = ({ path, line }: { path: string | null; line?: number }) =>
  path === null ? null : code(line ? `${path}:${line}` : path)

/** An ISO time as people read it, such as `2026-03-01 14:05 UTC`. */
export const utcMinute = (time: string) => `${time.slice(0, 16).replace('T', ' ')} UTC`
