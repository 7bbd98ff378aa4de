import { useState } from 'react'
import { useWords } from '../words/use-words.ts'
import { cutText } from './cut-text.ts'

/** Somebody's words, as plain text. Long ones start cut. */
export function Excerpt({ text }: { text: string }) {
  const words = useWords()
  const [isWhole, setWhole] = useState(false)
  const { whole, start } = cutText(text)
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
