import { MASK } from '@remit/core/secrets'

/**
 * Masks the strings of one tool result, or returns null if none holds a secret. They are also read
 * as one text, because `read` returns a file line by line, and a private key spans many.
 */
export function maskPieces(pieces: string[], mask: (text: string) => string): string[] | null {
  const whole = pieces.join('\n')
  const masked = mask(whole)
  if (masked === whole) return null
  const intact = new Set(masked.split('\n'))
  return pieces.map((piece) => {
    if (intact.has(piece)) return piece
    const alone = mask(piece)
    return alone !== piece || piece.includes('\n') ? alone : MASK
  })
}
