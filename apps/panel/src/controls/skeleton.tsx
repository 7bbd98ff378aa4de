import { useWords } from '../words/use-words.ts'

export const Skeleton = () => (
  <div className="skeleton" role="status" aria-label={useWords().loading}>
    <span />
    <span />
    <span />
  </div>
)
