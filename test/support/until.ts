import { vi } from 'vitest'

/** Waits for `look` to give something truthy, and returns that. */
export const until = (look) =>
  vi.waitFor(
    async () => {
      const found = await look()
      if (!found) throw new Error(`Still waiting for ${look}`)
      return found
    },
    { timeout: 30_000, interval: 50 },
  )

/** A point at which a scripted step waits until the test lets it go on. */
export function makePause() {
  const reached = Promise.withResolvers()
  const released = Promise.withResolvers()
  return {
    reached: reached.promise,
    release: () => released.resolve(undefined),
    /** A model step that is held back. */
    before: (step) => async (request) => {
      reached.resolve(request)
      await released.promise
      return typeof step === 'function' ? step(request) : step
    },
  }
}
