// Turns a text that polling has found into the Trigger that a webhook would have given.
import type { Trigger } from '@remit/core'
import { lastEdits, type Api } from '../api/client.ts'
import { ownVersion, type OwnVersion } from '../api/own-version.ts'

const OPTIONS = { keepsReserve: true }

/** A text that may be new or edited. Only its edit history tells which, and by whom. */
export interface ChangedText {
  nodeId: string
  /** Null if only an edit makes it a Trigger. */
  createdAt: string | null
  /** What was written before this was written in another repository. */
  transferredAt: string
  /** Its Trigger as it is now, or as it was in an earlier version. */
  triggerOf(version?: Pick<OwnVersion, 'body' | 'title'>): Trigger | null
}

/**
 * The Trigger for what each author last wrote, or null if that was before `since`. A text is absent
 * if GitHub does not yet show its history.
 */
export async function triggersOfTexts<Text extends ChangedText>(
  api: Api,
  repository: string,
  texts: Text[],
  since: string,
): Promise<Map<Text, Trigger | null>> {
  const ids = texts.map(({ nodeId }) => nodeId)
  const edits = await lastEdits(api, repository, ids, OPTIONS)
  const triggers = new Map<Text, Trigger | null>()
  for (const text of texts) {
    const edit = edits.get(text.nodeId)
    if (edit === undefined) continue
    let own: OwnVersion | null = { editedAt: edit?.at ?? null }
    if (edit && !edit.byAuthor)
      own = edit.at >= since ? await ownVersion(api, repository, text.nodeId, OPTIONS) : null
    triggers.set(text, own && triggerSince(text, own, since))
  }
  return triggers
}

function triggerSince(text: ChangedText, own: OwnVersion, since: string): Trigger | null {
  const occurredAt = own.editedAt ?? text.createdAt
  if (!occurredAt || occurredAt < since || occurredAt < text.transferredAt) return null
  const trigger = text.triggerOf(own)
  return trigger && { ...trigger, occurredAt }
}
