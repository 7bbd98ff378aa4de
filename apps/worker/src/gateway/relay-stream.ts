import { usageSchema, type Usage } from '@remit/core'
import { EventSourceParserStream } from 'eventsource-parser/stream'
import { z } from 'zod'

const chunkSchema = z.object({ usage: usageSchema })

/**
 * Passes a provider's events on, and reads to the end whether or not anyone still listens, as only
 * the end says what was used. That is settled before the sandbox hears that the answer is whole.
 */
export async function relayStream(
  body: ReadableStream<Uint8Array<ArrayBuffer>>,
  write: (text: string) => void,
  settle: (usage: Usage) => Promise<void>,
): Promise<void> {
  let usage: Usage | undefined
  const events = body
    .pipeThrough(new TextDecoderStream())
    .pipeThrough(new EventSourceParserStream())
  for await (const { data } of events) {
    if (data === '[DONE]') {
      if (usage) await settle(usage)
      return write('data: [DONE]\n\n')
    }
    if (data.includes('"prompt_tokens"')) {
      usage = chunkSchema.safeParse(JSON.parse(data)).data?.usage ?? usage
    }
    write(`data: ${data.replaceAll('\n', '\ndata: ')}\n\n`)
  }
}
