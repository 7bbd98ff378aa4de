import { useQuery } from '@tanstack/react-query'
import { useState } from 'react'
import { Dialog } from '../controls/dialog.tsx'
import { Loaded } from '../controls/loaded.tsx'
import { api } from '../server/api.ts'
import { Prose } from '../text/prose.tsx'
import { useWords } from '../words/use-words.ts'
import { AskForm } from './ask-form.tsx'
import { AskProgress } from './ask-progress.tsx'

export function AskDialog({ onClose }: { onClose: () => void }) {
  const words = useWords().ask
  const [asked, setAsked] = useState<{ id: string; request: string } | null>(null)
  const repositories = useQuery({
    queryKey: ['policy', 'repositories'],
    queryFn: () => api('GET /repositories'),
  })
  return (
    <Dialog title={words.title} onClose={onClose}>
      {asked ? (
        <AskProgress {...asked} onOpened={onClose} />
      ) : (
        <Loaded query={repositories}>
          {(names) =>
            names.length > 0 ? (
              <AskForm repositories={names} onAsked={setAsked} />
            ) : (
              <Prose text={words.noRepositories} />
            )
          }
        </Loaded>
      )}
    </Dialog>
  )
}
