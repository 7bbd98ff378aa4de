import type { Place } from '@remit/core'
import type { Ticket } from '@remit/core/store'

/** A title that was made from private talk is not repeated on the web. The branch has no words. */
export const titleAt = ({ title, branch, origin }: Ticket, place: Place): string =>
  origin.private && !place.private && place.url !== null ? branch : title
