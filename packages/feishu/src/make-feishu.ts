import type { Source } from '@remit/core'
import { makeApi } from './api/make-api.ts'
import { makeDirectory } from './api/make-directory.ts'
import { loadSdk } from './api/sdk.ts'
import { diagnose } from './set-up/diagnose.ts'
import type { FeishuSettings } from './settings.ts'
import { accessOf } from './source/access.ts'
import { context } from './source/context.ts'
import { download } from './source/download.ts'
import type { Feishu } from './source/feishu.ts'
import { listen } from './source/listen.ts'
import { notes } from './source/notes.ts'
import { read } from './source/read.ts'
import { receive } from './source/receive.ts'
import { send } from './source/send.ts'
import { addressOf, placeOf, SOURCE_NAME } from './triggers/place.ts'

/** Loads the SDK, which is large. Makes no request until the Source is used. */
export async function makeFeishu(settings: FeishuSettings): Promise<Source> {
  const sdk = await loadSdk(settings)
  const api = makeApi(sdk)
  const feishu: Feishu = {
    settings,
    sdk,
    api,
    directory: makeDirectory(api),
    directChats: new Set(),
    reading: new Map(),
    missedBefore: null,
  }
  return {
    name: SOURCE_NAME,
    receive: (request) => receive(feishu, request),
    listen: (listener, signal) => listen(feishu, listener, signal),
    read: (trigger, policy) => read(feishu, trigger, policy),
    async isAuthorised(sender, place, policy, repository) {
      const access = await accessOf(feishu, policy, addressOf(place), sender.id, { fresh: true })
      return access.mayAsk && (repository === undefined || access.repositories.includes(repository))
    },
    context: (trigger, policy) => context(feishu, trigger, policy),
    download: (attachment, maxBytes, signal) => download(feishu, attachment, maxBytes, signal),
    digests({ feishu: { digest, chats } }) {
      if (!digest) return []
      const { chat, at, timezone, language } = digest
      return [
        {
          at,
          timeZone: timezone,
          language,
          place: placeOf(settings, { chatId: chat }),
          repositories: chats[chat]?.repositories ?? [],
        },
      ]
    },
    notes: (policy) => notes(feishu, policy),
    diagnose: (policy) => diagnose(feishu, policy),
    send: (envelope, policy) => send(feishu, envelope, policy),
  }
}
