import { ApiError } from '@remit/api/client'
import { useRef } from 'react'

// `randomUUID` is missing from a page that is served over plain HTTP.
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join('-')

/** Gives a call its idempotency key. A call that got no answer leaves the key for the next try. */
export function useOnce() {
  const key = useRef<string>(null)
  return async <T>(send: (idempotencyKey: string) => Promise<T>): Promise<T> => {
    try {
      const answer = await send((key.current ??= newKey()))
      key.current = null
      return answer
    } catch (error) {
      if (error instanceof ApiError && error.status >= 400 && error.status < 500) key.current = null
      throw error
    }
  }
}
