import { shorten } from './shorten.ts'

const MAX_BODY_CHARACTERS = 65_536

/** What one of Remit's own comments or pull requests is. */
export interface Marker {
  type: string
  key: string
}

const spell = ({ type, key }: Marker) => `<!-- remit:${type}:${encodeURIComponent(key)} -->`

/** Only the last line counts, which is always Remit's own: a quoted marker is not one. */
const lastLine = (body: string) => body.slice(body.trimEnd().lastIndexOf('\n') + 1).trimEnd()

export const markerType = (body: string): string | null =>
  /^<!-- remit:([\w-]+):\S* -->$/.exec(lastLine(body))?.[1] ?? null

export const hasMarker = (body: string, marker: Marker) => lastLine(body) === spell(marker)

/** A body that GitHub accepts: `markdown`, shortened if it must be, then `ending` and the marker. */
export function markedBody(markdown: string, marker: Marker, ending: string | null = null): string {
  const tail = ['', ...(ending ? [ending] : []), spell(marker)].join('\n\n')
  return shorten(markdown, MAX_BODY_CHARACTERS - tail.length) + tail
}
