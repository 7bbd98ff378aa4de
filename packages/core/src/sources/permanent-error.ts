/** An outside service refused in a way that only a person can mend, so retrying is pointless. */
export class PermanentError extends Error {
  override name = 'PermanentError'
}

/** A Source has sent nothing, to keep its allowance for answers. Later notices may go first. */
export class Postponed extends Error {
  override name = 'Postponed'
  readonly forMs: number

  constructor(forMs: number) {
    super('It waits, so that the rate limit is left for answers.')
    this.forMs = forMs
  }
}
