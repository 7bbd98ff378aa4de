import type { PendingKind } from '@remit/api'
import {
  CircleX,
  FileDiff,
  FileQuestionMark,
  Gauge,
  GitMergeConflict,
  GitPullRequestArrow,
  MailX,
  MessageCircleQuestionMark,
  Pause,
  Scale,
  ShieldAlert,
  Unplug,
  UserRoundX,
  type LucideIcon,
} from 'lucide-react'
import type { Tone } from '../controls/tone.ts'

export const KINDS: Record<PendingKind, { Icon: LucideIcon; tone: Tone }> = {
  answer: { Icon: MessageCircleQuestionMark, tone: 'blue' },
  review: { Icon: GitPullRequestArrow, tone: 'green' },
  budget: { Icon: Gauge, tone: 'amber' },
  scope: { Icon: ShieldAlert, tone: 'amber' },
  unpublished: { Icon: FileDiff, tone: 'amber' },
  failed: { Icon: CircleX, tone: 'red' },
  ci: { Icon: CircleX, tone: 'red' },
  conflict: { Icon: GitMergeConflict, tone: 'amber' },
  'not-judged': { Icon: Scale, tone: 'red' },
  stranger: { Icon: UserRoundX, tone: 'violet' },
  'not-sent': { Icon: MailX, tone: 'red' },
  'not-read': { Icon: FileQuestionMark, tone: 'red' },
  'source-down': { Icon: Unplug, tone: 'red' },
  policy: { Icon: ShieldAlert, tone: 'red' },
  paused: { Icon: Pause, tone: 'amber' },
}
