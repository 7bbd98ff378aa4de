import { describeError } from '../errors.ts'
import type { Notice } from '../notices/notice.ts'
import type { Weekday } from '../period.ts'
import type { Policy } from '../policy/policy.ts'
import type { Language } from '../text.ts'
import type { Attachment, Json, Message, Place, Sender, Trigger } from '../trigger.ts'
import type { Documents } from './documents.ts'

/** The kind of sender, for permissions. Only `authorised` can grant work or wake an agent. */
export type Standing = 'self' | 'bot' | 'stranger' | 'authorised'

/** One comment of a review. The review's text introduces it by its `id`. */
export interface InlineComment {
  id: string
  path: string
  line: number | null
  /** A notice sent here goes to the comment's own inline thread. */
  place: Place
}

/**
 * What a Source's `read` finds out about a Trigger under a Policy: who sent it, to whom, and what it
 * says. The gate uses nothing else from a Source.
 */
export interface Reading {
  /** The repositories, by their Policy names, that this Place may use. Empty: it is not served. */
  repositories: string[]
  /** More repositories, in which the sender may ask for work only by a follow-up on a Ticket here. */
  linked?: string[]
  /** For a Place that is not served: the YAML to add to the Policy, if the Place may be shown it. */
  missingPolicy?: string
  standing: Standing
  /** The sender is a bot whose reviews the Policy wants an agent to see. */
  fromReviewBot?: boolean
  /** The sender's token may change the Policy, whoever its `admins` are. */
  fromAdmin?: boolean
  /** `other`: it does not mention Remit, and opens by addressing somebody else. */
  addressee: 'remit' | 'other' | 'nobody'
  /** It names Remit only where that addresses nobody, such as in a quotation. */
  hasQuotedMention?: boolean
  /** The message as its readers see it, with hidden text removed. Empty for other Triggers. */
  text: string
  /** `text` without quotations and without Remit's name. */
  ownWords: string
  /** The Profile that the sender chose. It overrides the judge's choice. */
  profile?: string
  /** The base branch that the sender chose. It overrides the judge's too. */
  base?: string
  /** For Rules' filters: the chat that it was said in. */
  chat?: string
  /** Nobody but the sender can read what Remit answers here. */
  direct?: boolean
  /** It replies to a message that Remit is not allowed to read. */
  hasUnreadQuote?: boolean
  /** For a review: its comments, all of which are in `text`. */
  inline?: InlineComment[]
  /** It is a failed check, on the commit that heads the default branch now. `text` says which. */
  breaksDefaultBranch?: boolean
  /** It is a pull request that has become ready. `standing` is its author's, and `text` its description. */
  newPullRequest?: { title: string; isOpen: boolean; isFromFork: boolean; size?: Context['size'] }
}

/** The discussion around a message, limited in size, and with hidden text removed. */
export interface Context {
  title: string | null
  /** Oldest first, and not including the message itself. */
  messages: {
    author: string
    standing: Standing
    text: string
    /** Set for an inline comment of a review. */
    inlineId?: string
  }[]
  /** The head of the pull request that the message is on, as it was then. */
  headCommit?: string
  /** The size of that pull request's diff, in files and lines. */
  size?: { files: number; additions: number; deletions: number }
  /** The issue or pull request is closed now. */
  closed?: boolean
  /** The message's own, and those that it is probably about, such as an image sent just before. */
  attachments?: Attachment[]
  /** The documents that authorised people linked in the messages that it is probably about. */
  links?: string[]
}

export interface Envelope {
  /** Unique to this notice and the same at every attempt, so that a Source can send it once. */
  key: string
  /** False when an earlier attempt may have been delivered. */
  firstAttempt: boolean
  /** For a notice that can be tried again: no attempt came before this. */
  createdAt?: Date
  place: Place
  language: Language
  notice: Notice
  /** The repository of the Ticket that the notice is from, if any. */
  repository?: string
  /** For a `status` notice: the receipt of the message to edit, once there is one. */
  replaces: Json | null
  /** Throws if another router may have taken over. Call it just before a step that is not idempotent. */
  assertHeld?: () => void
}

export interface WebhookRequest {
  headers: Record<string, string | string[] | undefined>
  body: Buffer
}

export interface WebhookResult {
  status: number
  body: Json
  /** Stored before the answer is sent. */
  triggers: Trigger[]
}

/** What the router offers a Source that fetches its own events. */
export interface Listener {
  /** Resolves once the Triggers are committed. Those that are already stored are skipped. */
  store(triggers: Trigger[]): Promise<void>
  /** Changes whenever a router may have missed events: it started, froze or failed to store. */
  missedEventsToken(): Promise<string>
  policy(): Promise<Policy>
  /**
   * The latest Place of each Thread from which a live Ticket has had input, the newest first.
   * `isWorkedOn`: such a Ticket is not idle, and has no pull request of its own.
   */
  followed(): Promise<{ place: Place; isWorkedOn: boolean }[]>
  /** A small persistent key-value store, for cursors. All routers share it. */
  loadState(key: string): Promise<Json | undefined>
  saveState(key: string, value: Json): Promise<void>
  /** Says why the Source is down, or with null that it is up. A long outage becomes a pending item. */
  report(problem: string | null): Promise<void>
}

/** What a Source may look up about the events that it has stored. */
export interface SourceHistory extends Pick<Listener, 'loadState'> {
  /** Those of these Triggers' ids that have ever been stored. */
  stored(ids: string[]): Promise<Set<string>>
}

/** When and where to send the daily list of what is pending in these repositories. */
export interface DigestSchedule {
  place: Place
  language: Language
  repositories: string[]
  /** As `HH:MM`. */
  at: string
  timeZone: string
  /** The day on which it also has the week's figures. */
  reportOn?: Weekday
}

/** Where events come from and replies go. A method that throws is tried again later. */
export interface Source {
  /** The `source` of its Places, and the last segment of its webhook route. */
  name: string
  /** What people type to address Remit there, for the panel's copy of a notice. */
  callName?: string
  /** Verifies and parses a webhook delivery. It must return promptly, even if the network is down. */
  receive?(request: WebhookRequest): Promise<WebhookResult>
  /** Polls, or holds a connection, until the signal aborts. If it throws, it is started again. */
  listen?(listener: Listener, signal: AbortSignal): Promise<void>
  /**
   * The messages that came shortly before this one in its Thread, oldest first. For a Source whose
   * deliveries can be lost or out of order: the gate handles the missed ones first.
   */
  earlier?(trigger: Trigger, repository: string, history: SourceHistory): Promise<Trigger[]>
  /** May rely on a permission that was looked up within the last minute. */
  read(trigger: Trigger, policy: Policy): Promise<Reading>
  /** Whether the sender may ask here, now, for work (in this repository). Never from a cache. */
  isAuthorised(sender: Sender, place: Place, policy: Policy, repository?: string): Promise<boolean>
  /** Whether the sender's Tickets may read another served repository. By default, `isAuthorised` says. */
  mayRead?(sender: Sender, repository: string): Promise<boolean>
  /** Whether the Policy lets some of its Places see the Tickets of `repository`, and not those of `other`. */
  showsOnly?(policy: Policy, repository: string, other: string): boolean
  context(trigger: Trigger<Message>, policy: Policy): Promise<Context>
  /** Whether a message is still there, in these words. For a Source that can miss an edit or a deletion. */
  isUnchanged?(trigger: Trigger<Message>): Promise<boolean>
  /** The whole Thread as it is now, with hidden text removed. */
  transcript?(place: Place, requestedAt: string): Promise<Context>
  /** Throws `PermanentError` if it is gone, or larger than `maxBytes`. */
  download?(attachment: Attachment, maxBytes: number, signal: AbortSignal): Promise<Uint8Array>
  documents?: Documents
  digests?(policy: Policy): DigestSchedule[]
  /** What an admin should know of how it is set up, such as messages that it is not shown. */
  notes?(policy: Policy): Promise<string[]>
  /** Returns a receipt. Throws `PermanentError` when no later attempt can succeed. */
  send(envelope: Envelope, policy: Policy): Promise<Json>
}

export function sourceOf(sources: readonly Source[], place: Pick<Place, 'source'>): Source {
  const source = sources.find(({ name }) => name === place.source)
  if (!source) throw new Error(`The Source "${place.source}" is not set up.`)
  return source
}

/** All Sources' notes for an admin. A Source that fails gives a note that says so. */
export async function gatherNotes(sources: readonly Source[], policy: Policy): Promise<string[]> {
  const notes = sources.map(async (source) =>
    source
      .notes?.(policy)
      .catch((error: unknown) => [
        `The Source ${source.name} could not be reached: ${describeError(error)}`,
      ]),
  )
  return (await Promise.all(notes)).flatMap((list) => list ?? [])
}
