// Sends the outbox's notices.
import { setTimeout } from 'node:timers/promises'
import {
  describeError,
  isRevisable,
  PermanentError,
  Postponed,
  sourceOf,
  type Notice,
} from '@remit/core'
import type { Secrets } from '@remit/core/secrets'
import {
  beginSending,
  currentPolicy,
  findTicket,
  getTrigger,
  markSent,
  markUnsent,
  personalToken,
  postponeNotice,
  resendIfRevised,
  signInLink,
  type Claim,
  type Store,
} from '@remit/store'
import type { RouterServices } from '../services.ts'

/** After failing for this long, a notice becomes a pending item and stops blocking its Thread. */
const GIVE_UP_AFTER_MS = 6 * 60 * 60 * 1000
const MIN_ATTEMPTS = 10

/** The `outbox` job. Sends a Thread's notices in order. One that will be retried blocks the rest. */
export async function sendNotices(
  { store, sources, secrets, log }: RouterServices,
  thread: string,
  panelUrl: string,
  { assertHeld, isTakenOver, signal }: Claim,
): Promise<void> {
  const { policy } = await currentPolicy(store)
  let mayBeInFlight = isTakenOver
  for (let entry; (entry = await beginSending(store, thread));) {
    const { key, place, language, notice, receipt, attempts, ticketId } = entry
    // A dead router's request may still be in flight. Wait for it, so that the Source can find it.
    if (mayBeInFlight && attempts > 1 && !receipt && notice.type !== 'acknowledged') {
      await setTimeout(store.leaseSeconds * 1000, null, { signal, ref: false })
      mayBeInFlight = false
    }
    try {
      const ticket = ticketId === null ? undefined : await findTicket(store, ticketId)
      const envelope = {
        key,
        place,
        language,
        repository: ticket?.repository,
        notice:
          notice.type === 'sign-in'
            ? await withSignInLink(store, notice, panelUrl)
            : masked(notice, secrets),
        firstAttempt: attempts === 1,
        createdAt: entry.createdAt,
        replaces: receipt?.value ?? null,
        assertHeld,
      }
      assertHeld()
      await markSent(store, entry, await sourceOf(sources, place).send(envelope, policy))
    } catch (cause) {
      if (isRevisable(notice)) await resendIfRevised(store, entry)
      // Another router may have sent it by now.
      assertHeld()
      if (cause instanceof Postponed) {
        await postponeNotice(store, entry, cause.forMs)
        continue
      }
      const error = secrets.mask(describeError(cause))
      const isFinal =
        cause instanceof PermanentError ||
        (attempts >= MIN_ATTEMPTS && Date.now() - entry.dueAt.getTime() > GIVE_UP_AFTER_MS)
      await markUnsent(store, entry, { state: isFinal ? 'failed' : 'due', error })
      log[isFinal ? 'error' : 'warn'](
        { ticket: ticketId, thread, error },
        'a notice could not be sent',
      )
      if (!isFinal) throw cause
    }
  }
}

const masked = (notice: Notice, { mask }: Secrets): Notice =>
  JSON.parse(mask(JSON.stringify(notice)))

async function withSignInLink(
  store: Store,
  notice: Notice & { type: 'sign-in' },
  panelUrl: string,
) {
  const tokenHash = await personalToken(store, await getTrigger(store, notice.triggerId))
  return { ...notice, url: (await signInLink(store, panelUrl, tokenHash)).url }
}
