import type { Readable } from 'node:stream'

/** Drains the streams, and returns a function that gives the end of what they have said. */
export function keepTail(streams: Readable[], maxChars: number): () => string {
  let tail = ''
  for (const stream of streams) {
    stream.setEncoding('utf8').on('data', (text: string) => {
      tail = (tail + text).slice(-maxChars)
    })
  }
  return () => tail.toWellFormed()
}
