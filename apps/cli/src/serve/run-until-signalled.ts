import { untilSignalled } from './until-signalled.ts'

/** Service managers commonly allow 30 s before they kill. */
const STOP_WITHIN_MS = 28_000

interface Running extends AsyncDisposable {
  /** Resolves to an error that it cannot go on after. */
  lost: Promise<unknown>
}

/** Gives the process over to a service, and ends it however that goes. */
export async function runUntilSignalled(open: () => Promise<Running>): Promise<never> {
  const signalled = untilSignalled().then(setDeadline)
  {
    await using running = await open()
    await Promise.race([
      signalled,
      running.lost.then((error) => {
        setDeadline()
        throw error
      }),
    ])
  }
  // A job that outlasted its grace may still be waiting on the network.
  return process.exit(0)
}

function setDeadline(): void {
  setTimeout(() => {
    console.error('Remit could not stop in good order. Its work goes on from the last checkpoints.')
    process.exit(1)
  }, STOP_WITHIN_MS)
}
