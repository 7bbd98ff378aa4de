import { expect, onTestFinished, test, vi } from 'vitest'
import { makeCache } from './make-cache.ts'

test('lets go of what has expired, though nobody asks for it again', async () => {
  vi.useFakeTimers({ toFake: ['Date'], now: 0 })
  onTestFinished(() => void vi.useRealTimers())
  const cache = makeCache<string>(() => 1000)
  const get = (key: string, value: string) => cache.get(key, async () => value)
  await get('old', 'kept')
  vi.setSystemTime(500)
  await get('recent', 'kept')
  vi.setSystemTime(1200)
  await get('new', 'kept')

  // With the clock turned back, whatever is still held counts as fresh.
  vi.setSystemTime(500)
  expect(await get('old', 'loaded again')).toBe('loaded again')
  expect(await get('recent', 'loaded again')).toBe('kept')
})
