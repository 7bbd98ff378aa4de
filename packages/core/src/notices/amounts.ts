/** Cents as a rule, and more digits where cents would read as nothing. */
export const dollars = (micros: number) =>
  `$${(micros / 1e6).toFixed(micros > 0 && micros < 10_000 ? 4 : 2)}`

export const count = (amount: number) => amount.toLocaleString('en-US')
