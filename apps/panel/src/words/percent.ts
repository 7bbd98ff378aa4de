export const percent = (share: number | null) =>
  share === null ? '—' : `${Math.round(share * 100)}%`
