import { useState } from 'react'
import { cache } from '../server/api.ts'

export interface Version {
  version: number
  yaml: string
}

interface Draft {
  yaml: string
  base: Version
}

cache.setQueryDefaults(['draft'], { gcTime: Infinity })

const keptDraft = () => cache.getQueryData<Draft | null>(['draft']) ?? null

addEventListener('beforeunload', (event) => {
  if (keptDraft()) event.preventDefault()
})

/** Unsaved edits. Kept in the cache, they outlast a visit to another page but not signing out. */
export function useDraft() {
  const [draft, setDraft] = useState(keptDraft)
  function keep(next: Draft | null) {
    cache.setQueryData(['draft'], next)
    setDraft(next)
  }
  return [draft, keep] as const
}
