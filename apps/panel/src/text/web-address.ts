/** The address if it is http(s), which is all that the panel links to. */
export function webAddress(text: string | null | undefined): string | undefined {
  const url = URL.parse(text ?? '')
  return url && ['http:', 'https:'].includes(url.protocol) ? url.href : undefined
}
