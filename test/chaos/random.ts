import { createHash } from 'node:crypto'

/** A stream of choices that a seed and a name decide. */
export function makeRandom(seed, name) {
  let drawn = 0
  const next = () =>
    createHash('sha256').update(`${seed} ${name} ${drawn++}`).digest().readUInt32BE() / 2 ** 32
  return {
    between: (low, high) => low + next() * (high - low),
    pick: (items) => items[Math.floor(next() * items.length)],
    /** Deals every item once, in a new order each time round. */
    *deal(items) {
      for (;;) {
        const shuffled = items.map((item) => ({ item, at: next() })).toSorted((a, b) => a.at - b.at)
        yield* shuffled.map(({ item }) => item)
      }
    },
  }
}
