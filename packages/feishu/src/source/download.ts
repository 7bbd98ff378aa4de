import type { Attachment } from '@remit/core'
import { z } from 'zod'
import { id } from '../messages/message.ts'
import type { Feishu } from './feishu.ts'

const resource = z.object({ messageId: id, key: id })

export async function download(
  { api }: Feishu,
  { kind, address }: Attachment,
  maxBytes: number,
  signal: AbortSignal,
) {
  const { messageId, key } = resource.parse(address)
  const path = `/im/v1/messages/${messageId}/resources/${key}`
  return z
    .instanceof(Uint8Array)
    .parse(await api.request('GET', path, { params: { type: kind }, maxBytes, signal }))
}
