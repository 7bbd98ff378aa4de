import { useMutation, useQuery } from '@tanstack/react-query'
import { useEffect, type ReactNode } from 'react'
import { Loaded } from '../controls/loaded.tsx'
import { api, cache, forgetSession, hasStatus } from '../server/api.ts'
import { SessionContext } from './session.ts'
import { SignInPage } from './sign-in-page.tsx'

const linkCode = () => new URLSearchParams(location.hash.slice(1)).get('sign-in')

const fetchSession = () =>
  api('GET /session').catch((error: unknown) =>
    hasStatus(error, 401) ? null : Promise.reject(error),
  )

/** Shows its children to someone who is signed in, or who came by a sign-in link. */
export function SignedIn({ children }: { children: ReactNode }) {
  const { mutate, isPending, error } = useMutation({
    mutationFn: (secret: string) => api('POST /session', { body: { secret } }),
    onSuccess(session) {
      forgetSession()
      cache.setQueryData(['session'], session)
    },
  })
  const session = useQuery({
    queryKey: ['session'],
    queryFn: fetchSession,
    enabled: !linkCode() && !isPending,
    staleTime: Infinity,
  })

  useEffect(() => {
    function followLink() {
      const code = linkCode()
      if (!code) return
      history.replaceState(null, '', location.pathname + location.search)
      mutate(code)
    }
    followLink()
    addEventListener('hashchange', followLink)
    return () => removeEventListener('hashchange', followLink)
  }, [mutate])

  if (session.data) return <SessionContext value={session.data}>{children}</SessionContext>
  return (
    <main className="sign-in">
      <Loaded query={session}>
        {() => <SignInPage busy={isPending} error={error} onSubmit={mutate} />}
      </Loaded>
    </main>
  )
}
