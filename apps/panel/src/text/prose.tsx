import { lazy, Suspense } from 'react'

const Markdown = lazy(async () => ({ default: (await import('./markdown.tsx')).Markdown }))

/** What a person or an agent wrote. It is plain text until the Markdown parser has loaded. */
export const Prose = ({ text }: { text: string }) => (
  <div className="prose">
    <Suspense fallback={<p>{text}</p>}>
      <Markdown text={text} />
    </Suspense>
  </div>
)
