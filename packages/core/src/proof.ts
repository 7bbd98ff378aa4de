// What Remit establishes about a change's tests, beyond the exit code of `verify`.

/** The first few of some names, and how many there are. */
export interface Names {
  first: string[]
  total: number
}

const MAX_NAMES = 3
const MAX_NAME_CHARS = 100

export const namesOf = (all: string[]): Names => ({
  first: all
    .slice(0, MAX_NAMES)
    .map((name) => (name.length > MAX_NAME_CHARS ? `…${name.slice(-MAX_NAME_CHARS)}` : name))
    .map((name) => name.replaceAll(/\p{Cc}/gu, ' ').toWellFormed()),
  total: all.length,
})

/** How the change's tests did on the base, without its other files. */
export type Proof =
  | { state: 'pending'; base: string }
  /** `tests` is empty if the runner names none. */
  | { state: 'fails-without'; tests: Names }
  | {
      state:
        | 'passes-either-way'
        | 'cannot-run' // They need code or a dependency that the base lacks.
        | 'red-base' // The base fails anyway, and no other failure can be told from its own.
        | 'unfinished' // A time-out or an error.
        | 'dropped' // There is a newer push, or the Ticket was stopped or has ended.
    }

export interface Evidence {
  proof?: Proof
  /** The tests that the change deletes, or their files. */
  deleted?: Names
  /** The files in which it skips tests. */
  skipped?: Names
  /** The tests from which it removes assertions, or in which it loosens them. */
  weakened?: Names
  /** The files or scripts through which it alters what `verify` runs. */
  altered?: Names
  /** The files in which it deletes or skips tests, if `verify` fails with the base's version of them. */
  oldTestsFail?: Names
  /** For a command that also fails on the base: the tests that fail only with the change, and on both. */
  byTest?: { added: Names; shared: Names }
}
