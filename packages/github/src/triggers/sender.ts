import type { Sender } from '@remit/core'
import type { User } from '../api/objects.ts'

/** GitHub's name for every deleted account. */
export const GHOST = 'ghost'

export const senderOf = (user: User | null | undefined): Sender =>
  user
    ? { id: user.id, name: user.login, bot: user.type === 'Bot' }
    : { id: GHOST, name: GHOST, bot: false }
