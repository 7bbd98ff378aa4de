import { createReadStream } from 'node:fs'
import { pipeline } from 'node:stream'
import { constants, createZstdDecompress } from 'node:zlib'

const ZSTD_MAGIC = Buffer.from('28b52ffd', 'hex')
const CHUNK_BYTES = 1024 ** 2

/** A session log's text, in pieces. Zstd is recognised by content, and its last frame may be torn. */
export async function* readLog(path: string): AsyncGenerator<string> {
  const decoder = new TextDecoder()
  try {
    for await (const chunk of await bytesOf(path)) yield decoder.decode(chunk, { stream: true })
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message : String(cause)
    throw new Error(`Cannot read ${path}: ${reason}`, { cause })
  }
}

async function bytesOf(path: string): Promise<AsyncIterable<Buffer>> {
  const bytes = createReadStream(path, { highWaterMark: CHUNK_BYTES }).iterator()
  // The file is opened once, so that a pipe works too.
  const { value: first = Buffer.alloc(0) } = await bytes.next()
  const whole = (async function* () {
    yield first
    yield* bytes
  })()
  if (!ZSTD_MAGIC.equals(first.subarray(0, ZSTD_MAGIC.length))) return whole
  const options = { finishFlush: constants.ZSTD_e_flush, chunkSize: CHUNK_BYTES }
  // An error reaches the reader through the last stream.
  return pipeline(whole, createZstdDecompress(options), () => {})
}
