import { useWords } from '../words/use-words.ts'
import { useNow } from './use-now.ts'

export function Ago({ at }: { at: string }) {
  const { locale, justNow, ago, duration } = useWords()
  const date = new Date(at)
  const ms = useNow() - date.getTime()
  return (
    <time dateTime={at} title={date.toLocaleString(locale)}>
      {ms < 60_000 ? justNow : ago(duration(ms, 1))}
    </time>
  )
}
