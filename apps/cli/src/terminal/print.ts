/** Text that cannot move the cursor, recolour the terminal or reorder what is shown. */
export const printable = (text: string) =>
  text.replaceAll('\r\n', '\n').replaceAll(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, '\uFFFD')

export const print = (text: string) => console.log(printable(text))

/** JSON escapes the C0 controls by itself, but not the others. */
export const inertJson = (value: unknown, indent?: number) =>
  JSON.stringify(value, null, indent).replaceAll(
    /[\u007F-\u009F\p{Bidi_Control}]/gu,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  )

export const printJson = (value: unknown) => console.log(inertJson(value, 2))

export const percent = (share: number | null) =>
  share === null ? '-' : `${Math.round(share * 100)}%`
