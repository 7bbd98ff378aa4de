import type { ReactNode } from 'react'
import { useWords } from '../words/use-words.ts'
import { Button } from './button.tsx'
import { Callout } from './callout.tsx'
import { Skeleton } from './skeleton.tsx'

interface Props<Data> {
  query: { data: Data | undefined; error: Error | null; refetch(): unknown }
  children: (data: Data) => ReactNode
}

/** Shows a query's data once there is some. What was loaded stays when a refresh fails. */
export function Loaded<Data>({ query, children }: Props<Data>) {
  const words = useWords()
  if (query.data !== undefined) return children(query.data)
  if (!query.error) return <Skeleton />
  return (
    <Callout tone="red" action={<Button onClick={() => query.refetch()}>{words.tryAgain}</Button>}>
      <strong>{words.notLoaded}</strong> {query.error.message}
    </Callout>
  )
}
