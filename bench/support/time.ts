import { interleave } from './interleave.ts'

/** Five timings of `work` in milliseconds, after one that is dropped. */
export async function timeFive(work: () => Promise<unknown>): Promise<number[]> {
  const { timed } = await interleave({
    async timed() {
      const startedAtMs = performance.now()
      await work()
      return performance.now() - startedAtMs
    },
  })
  return timed
}
