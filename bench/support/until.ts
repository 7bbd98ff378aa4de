import { setTimeout as sleep } from 'node:timers/promises'

/** Waits for `look` to give something truthy, and returns that. */
export async function until(look, { seconds = 120, everyMs = 50 } = {}) {
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await sleep(everyMs)) {
    const found = await look()
    if (found) return found
  }
  throw new Error(`Still waiting for ${look}`)
}
