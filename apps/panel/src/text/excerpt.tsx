import { useState } from 'react'
import { useWords } from '../words/use-words.ts'

const SHOWN = /^(?:.{0,120}\n?){0,4}/u

/** Somebody's words, as plain text. Long ones start cut. */
export function Excerpt({ text }: { text: string }) {
  const words = useWords()
  const [isWhole, setWhole] = useState(false)
  const whole = text.replaceAll(/\n\s*\n/g, '\n').trim()
  const start = SHOWN.exec(whole)?.[0] ?? ''
  return (
    <blockquote className="quote verbatim">
      {isWhole ? whole : start.trimEnd()}
      {start !== whole && (
        <button className="more" aria-expanded={isWhole} onClick={() => setWhole(!isWhole)}>
          {isWhole ? words.less : words.more}
        </button>
      )}
    </blockquote>
  )
}
