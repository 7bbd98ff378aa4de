/** An outside service refused in a way that only a person can mend, so retrying is pointless. */
export class PermanentError extends Error {
  override name = 'PermanentError'
}
