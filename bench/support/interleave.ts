const ROUNDS = 5

/**
 * Has the contenders take turns, one at a time, so that a change in the machine's mood meets them
 * all. Returns each one's samples. Those of the `warmUps` first rounds are dropped.
 */
export async function interleave<Name extends string, Sample>(
  contenders: Record<Name, (round: number) => Promise<Sample>>,
  { warmUps = 1 } = {},
): Promise<Record<Name, Sample[]>> {
  const samples = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]))
  for (let round = 0; round < warmUps + ROUNDS; round++) {
    for (const name in contenders) {
      const sample = await contenders[name](round)
      if (round >= warmUps) samples[name].push(sample)
    }
  }
  return samples
}
