// Brings the masks in a session log of 0.1.0 up to date.
import { MASK, OLD_MASK } from '@remit/core/text'

/**
 * An agent could copy an old mask from its history, and no check would refuse it. A log holds the
 * system prompt, which names the mask, so one that has the current mask is left alone.
 */
export function renewMasks(log: Uint8Array): Buffer {
  const bytes = Buffer.from(log.buffer, log.byteOffset, log.byteLength)
  if (bytes.includes(MASK)) return bytes
  return Buffer.from(bytes.toString().replaceAll(OLD_MASK, MASK))
}
