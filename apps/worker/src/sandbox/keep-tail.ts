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

/** As `keepTail`, but it keeps as much of the start too. It cuts between lines, so no secret is halved. */
export function keepEnds(streams: Readable[], halfChars: number): () => string {
  let text = ''
  function shorten() {
    const start = text.slice(0, text.lastIndexOf('\n', halfChars) + 1)
    const end = text.slice(-halfChars)
    text = `${start}[…]\n${end.slice(end.indexOf('\n') + 1)}`
  }
  for (const stream of streams) {
    stream.setEncoding('utf8').on('data', (more: string) => {
      text += more
      if (text.length > 4 * halfChars) shorten()
    })
  }
  return () => {
    if (text.length > 2 * halfChars) shorten()
    return text.toWellFormed()
  }
}
