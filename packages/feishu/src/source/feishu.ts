import type { Trigger } from '@remit/core'
import type { Api } from '../api/make-api.ts'
import type { Directory } from '../api/make-directory.ts'
import type { Sdk } from '../api/sdk.ts'
import type { FeishuSettings } from '../settings.ts'

/** What the parts of the Source share. */
export interface Feishu {
  settings: FeishuSettings
  sdk: Sdk
  api: Api
  directory: Directory
  /** Heard from since they were last saved. Feishu has no list of a bot's direct chats. */
  directChats: Set<string>
  /** By chat, the reading of its latest message. */
  reading: Map<string, Promise<unknown>>
  /** While this router is the one that listens: what may have been missed before a message. */
  missedBefore: ((message: Trigger) => Promise<Trigger[]>) | null
}
