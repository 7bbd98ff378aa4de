const SHOWN = /^(?:.{0,120}\n?){0,4}/u

/** A text without its blank lines, and the first four lines of that. A long line counts as several. */
export function cutText(text: string) {
  const whole = text
    .replaceAll(/\r\n?/g, '\n')
    .replaceAll(/\n\s*\n/g, '\n')
    .trim()
  return { whole, start: SHOWN.exec(whole)?.[0] ?? '' }
}
