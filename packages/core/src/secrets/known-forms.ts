/** Masking `test` or `postgres` wherever it occurs would wreck ordinary text. */
const TOO_PLAIN = /^(?:.{0,7}|[a-z]{0,11})$/s

/** Every spelling in which these secrets are likely to turn up, longest first. */
export function knownForms(known: string[]): string[] {
  const forms = known
    .map((secret) => secret.trim().toWellFormed())
    .filter((secret) => !TOO_PLAIN.test(secret))
    .flatMap((secret) => [
      secret,
      encodeURIComponent(secret),
      new URLSearchParams({ '': secret }).toString().slice(1),
      jsonEscaped(secret),
      jsonEscaped(jsonEscaped(secret)),
      ...base64Forms(secret),
      ...pemLines(secret),
    ])
  return [...new Set(forms)].toSorted((a, b) => b.length - a.length)
}

function jsonEscaped(text: string): string {
  return JSON.stringify(text).slice(1, -1)
}

/**
 * Inside a longer encoded text, such as a Basic header, a secret starts at one of three offsets,
 * and shares its first and last characters with its neighbours.
 */
function base64Forms(secret: string): string[] {
  return (['base64', 'base64url'] as const).flatMap((encoding) => [
    Buffer.from(secret).toString(encoding),
    ...[0, 1, 2].map((offset) => {
      const bytes = Buffer.from(' '.repeat(offset) + secret)
      const start = Math.ceil((offset * 4) / 3)
      return bytes.toString(encoding).slice(start, Math.floor((bytes.length * 4) / 3))
    }),
  ])
}

function pemLines(secret: string): string[] {
  if (!secret.includes('-----BEGIN ')) return []
  return secret.split(/\s|\\[nr]/).filter((line) => /^[A-Za-z0-9+/=]{16,}$/.test(line))
}
