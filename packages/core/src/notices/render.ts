import type {
  FailureCause,
  HookFailure,
  MissingContent,
  MissingKind,
  Verification,
} from '../environment.ts'
import type { Violation } from '../mandate.ts'
import { code, codeBlock, type Language } from '../text.ts'
import { isHeld, shownState } from '../ticket.ts'
import type { Catalogue } from './catalogue.ts'
import { chinese } from './chinese.ts'
import { renderUnreadDocument } from './documents.ts'
import { english } from './english.ts'
import { evidenceLines, oldTestsVerdict } from './evidence.ts'
import { localAdvice } from './local.ts'
import { renderMemoryNotice } from './memory.ts'
import type { DigestItem, Notice, SetAside, TicketStatus, Unsaved } from './notice.ts'
import { renderReview } from './review.ts'
import { renderWeek } from './week.ts'

const CATALOGUES: Record<Language, Catalogue> = { en: english, zh: chinese }

const MAX_LISTED = 20
const MAX_PATHS_OF_OVERLAP = 3

export interface RenderOptions {
  language: Language
  /** What people type to address Remit here, such as `/remit`. */
  mention: string
  /** It is about a local repository, whose settings are not in the Policy. */
  isLocal?: boolean
  /** Makes a model's or a user's Markdown safe and short enough for this Source. */
  sanitize: (markdown: string) => string
}

/** Renders a notice as Markdown. A reaction has no text. */
export function renderNotice(
  notice: Exclude<Notice, { type: 'acknowledged' }>,
  options: RenderOptions,
): string {
  const { language, mention, isLocal, sanitize } = options
  const say = CATALOGUES[language]
  switch (notice.type) {
    case 'status':
      return paragraphs(
        say.status({ ...notice.ticket, title: sanitize(notice.ticket.title) }, mention),
        notice.ticket.overlaps && renderOverlaps(notice.ticket.overlaps, say),
      )
    case 'report':
      return notice.tickets
        .map((ticket) => renderNotice({ type: 'status', ticket }, options))
        .join('\n\n')
    case 'which':
      return paragraphs(say.which, renderNotice({ ...notice, type: 'report' }, options))
    case 'pull-request-closed':
      return say.pullRequestClosed(notice.pullRequest, notice.merged)
    case 'unserved':
      return paragraphs(say.unserved, codeBlock(notice.missingPolicy))
    case 'sign-in':
      return say.signIn(notice.url ?? '')
    case 'digest':
      return paragraphs(
        notice.week && renderWeek(notice.week, options.language),
        renderDigest(notice, say),
      )
    case 'result':
      return paragraphs(
        notice.pullRequest &&
          say.published(notice.pullRequest, notice.opened, notice.commit.slice(0, 7)),
        notice.detour && say.whyNewPullRequest[notice.detour],
        sanitize(notice.summary),
        renderVerification(notice.verification, language, isLocal),
        say.spent(notice.spent),
      )
    case 'no-base':
      return say.noBase(notice.repository, notice.base)
    case 'document-unread':
      return renderUnreadDocument(notice.link, notice.problem, language)
    case 'title-kept':
      return say.titleKept(notice.title)
    case 'too-late':
      return say.tooLate(notice.branch, mention)
    case 'overlap':
      return renderOverlaps({ first: [notice], hasMore: false }, say)
    case 'blocked':
      if (isLocal) return localAdvice(language).blocked(notice.hosts)
      return paragraphs(say.blocked(notice.hosts), codeBlock(notice.policy))
    case 'over-limit':
      return say.overLimit[notice.limit](notice.most)
    case 'obstacle':
      return paragraphs(
        say.obstacle(notice.obstacle),
        bullets(notice.obstacle.names.map(code), say),
      )
    case 'review':
      return paragraphs(renderReview(notice, { language, sanitize }), say.spent(notice.spent))
    case 'answer':
      return paragraphs(
        sanitize(notice.text),
        notice.isUnchanged && say.unchanged,
        notice.spent && say.spent(notice.spent),
      )
    case 'plan':
      return paragraphs(sanitize(notice.text), say.planWaits(mention), say.spent(notice.spent))
    case 'sibling-stuck':
      return say.siblingStuck(notice.ticketId, notice.sibling, mention)
    case 'question':
    case 'declined':
      return sanitize(notice.text)
    case 'halted':
      return paragraphs(
        say.halted(notice.reason, mention, !notice.unsaved?.length),
        notice.reason.kind === 'refused' && renderViolations(notice.reason.violations, language),
        notice.reason.kind === 'refused' && renderUnshown(notice.reason.violations, say),
        'detail' in notice.reason && codeBlock(notice.reason.detail),
        renderUnsavedWork(notice.unsaved ?? [], language),
        notice.unread > 0 && say.unread(notice.unread),
        notice.spent && say.spent(notice.spent),
      )
    case 'outage':
      return paragraphs(say.outage(notice.outage, mention), codeBlock(notice.outage.detail))
    case 'not-judged':
      return paragraphs(say.notJudged(notice.waited, mention), codeBlock(notice.detail))
    case 'unsaved':
      return renderUnsavedWork(notice.unsaved, language)
    case 'set-aside':
      return paragraphs(say.setAside, renderSetAside(notice.work, language))
    case 'notes':
    case 'draft':
    case 'draft-applied':
    case 'not-kept':
      return renderMemoryNotice(notice, options)
    case 'remark':
      return say.remarks(mention)[notice.remark]
    case 'next-steps': {
      const { state, unpublishedChange, commands, message } = say.nextSteps
      const words = commands(mention, shownState(notice.status) === 'daily-cap')
      const options = notice.commands.map((command) => words[command])
      return paragraphs(
        say.remarks(mention)[notice.remark],
        [state(notice.status), notice.hasUnpublishedChange ? unpublishedChange : '']
          .join(' ')
          .trim(),
        bullets(isHeld(notice.status) ? options : [...options, message], say),
      )
    }
  }
}

export function renderVerification(
  verification: Verification,
  language: Language,
  isLocal = false,
): string {
  const say = CATALOGUES[language]
  const advice = isLocal ? localAdvice(language) : say
  const { hookFailure: hook } = verification
  const failed = verification.result === 'failed' ? verification : undefined
  const isOnlyHook = hook !== undefined && failed?.command === hook.command
  const cause =
    'cause' in verification &&
    verification.cause &&
    renderCause(verification.cause, language, isLocal)
  const verdict =
    verification.oldTestsFail && 'command' in verification
      ? oldTestsVerdict(verification.command, verification.oldTestsFail, language)
      : say.verification(verification)
  return paragraphs(
    !isOnlyHook && (verdict ?? advice.noTests),
    failed?.base && !failed.byTest && say.onBase[failed.base],
    ...evidenceLines(verification, language),
    failed?.base === 'failed' && !failed.byTest && failed.isDetected && advice.ifMisdetected,
    cause && `${cause.cause} ${cause.fix}`,
    'output' in verification && !isOnlyHook && codeBlock(verification.output),
    hook && renderHookFailure(hook, language, isLocal),
    verification.unpinned
      ?.map(({ pin, ...used }) => pin && say.unpinned({ ...used, pin }))
      .join(' '),
    renderMissing(verification.gaps ?? [], language),
  )
}

function renderHookFailure(hook: HookFailure, language: Language, isLocal: boolean): string {
  const lead = CATALOGUES[language].hookFailure(hook)
  if (hook.hasRun) return paragraphs(lead, codeBlock(hook.output))
  // Once the missing tools or hosts are named, the output only repeats them.
  return paragraphs(
    `${lead} ${renderHooksAdvice(hook.cause, language, isLocal)}`,
    !hook.cause?.names.length && codeBlock(hook.output),
  )
}

/** Why hooks could not run, if that is known, and what to do. */
export function renderHooksAdvice(
  cause: FailureCause | undefined,
  language: Language,
  isLocal: boolean,
): string {
  const { hooksAdvice } = isLocal ? localAdvice(language) : CATALOGUES[language]
  if (!cause) return hooksAdvice
  const words = renderCause(cause, language, isLocal)
  return `${words.cause} ${words.fix} ${hooksAdvice}`
}

/** The line of a pull request's description that says who asked for it, and links its Ticket. */
export function renderCredits(
  { rule, login, name }: { rule?: string; login?: string; name?: string },
  ticket: { id: number; url: string } | null,
  language: Language,
): string {
  const { credits } = CATALOGUES[language]
  const who = login ? `@${login}` : name ? code(name) : null
  const asked = rule === undefined ? credits.person(who) : credits.rule(code(rule))
  return ticket ? `${asked} · [Ticket ${ticket.id}](${ticket.url})` : asked
}

export function renderCause(cause: FailureCause, language: Language, isLocal = false) {
  const words = CATALOGUES[language].causes(cause.names)[cause.kind]
  return isLocal ? { ...words, fix: localAdvice(language).fix(cause) } : words
}

/** Names that are missing for one reason are listed together. */
export function renderMissing(
  missing: (MissingContent | MissingKind)[],
  language: Language,
): string {
  const say = CATALOGUES[language]
  const unnamed = missing.filter((item) => typeof item === 'string')
  const groups = Map.groupBy(
    missing.filter((item) => typeof item !== 'string'),
    ({ kind, cause }) => `${kind} ${cause}`,
  )
  const lists = [...groups.values()].flatMap((group) => {
    const [first] = group
    if (!first) return []
    const names = [...new Set(group.map(({ name }) => code(name)))]
    return [
      `${say.missingContent.kinds[first.kind]}\n${bullets(names, say)}`,
      say.missingContent.causes[first.cause],
      first.detail && codeBlock(first.detail),
    ]
  })
  return paragraphs(unnamed.map((item) => say.missingContent.unnamed[item]).join(' '), ...lists)
}

const renderUnsavedWork = (unsaved: Unsaved[], language: Language) =>
  unsaved.length > 0
    ? paragraphs(CATALOGUES[language].unsaved.lead, renderUnsaved(unsaved, language))
    : ''

export function renderUnsaved(unsaved: Unsaved[], language: Language): string {
  const say = CATALOGUES[language]
  const parts = unsaved.map((lost) => {
    if (!('paths' in lost)) return say.unsaved[lost.cause]
    return `${say.unsaved[lost.cause]}\n${bullets(listPaths(lost, say), say)}`
  })
  return paragraphs(...parts)
}

export function renderSetAside(work: SetAside[], language: Language): string {
  const say = CATALOGUES[language]
  const lines = work.map((each) => `${code(each.name)}: ${listPaths(each, say).join(', ')}`)
  return bullets(lines, say)
}

export const renderUnsubmitted = (publisher: string | null, language: Language) =>
  CATALOGUES[language].unsubmitted(publisher)

export function renderViolations(violations: Violation[], language: Language): string {
  const say = CATALOGUES[language]
  return bullets(violations.map(say.violation), say)
}

function renderUnshown(violations: Violation[], say: Catalogue): string {
  const files = violations.flatMap((each) =>
    'unshown' in each && each.unshown ? say.unshown[each.unshown](each.path) : [],
  )
  return files.length > 0 ? `${say.unshown.lead}\n${bullets(files, say)}` : ''
}

export const diffNotes = (language: Language) => CATALOGUES[language].diffNotes

function renderDigest(digest: Extract<Notice, { type: 'digest' }>, say: Catalogue): string {
  const line = ({ kind, subject, owner, url }: DigestItem) =>
    [say.digest.kinds[kind], subject && code(subject), owner && code(owner), url]
      .filter(Boolean)
      .join(' · ')

  return (['pending', 'proposals'] as const)
    .filter((part) => digest[part].length > 0)
    .map((part) => `**${say.digest[part]}**\n${bullets(digest[part].map(line), say)}`)
    .join('\n\n')
}

function renderOverlaps({ first, hasMore }: NonNullable<TicketStatus['overlaps']>, say: Catalogue) {
  const lines = first.map(({ pullRequest, paths }) => {
    const named = paths.slice(0, MAX_PATHS_OF_OVERLAP).map(code)
    if (paths.length > named.length) named.push(say.more(paths.length - named.length))
    return say.overlaps.with(pullRequest, named)
  })
  return paragraphs(
    bullets(hasMore ? [...lines, say.overlaps.others] : lines, say),
    say.overlaps.advice,
  )
}

const listPaths = ({ paths, more }: { paths: string[]; more: number }, say: Catalogue) =>
  more > 0 ? [...paths.map(code), say.more(more)] : paths.map(code)

function bullets(items: string[], say: Catalogue): string {
  const lines = items.slice(0, MAX_LISTED)
  if (items.length > lines.length) lines.push(say.more(items.length - lines.length))
  return lines.map((line) => `- ${line}`).join('\n')
}

const paragraphs = (...parts: (string | false | null | undefined)[]) =>
  parts.filter(Boolean).join('\n\n')
