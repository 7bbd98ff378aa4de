import type { ReactionRecord, State } from '../state.ts'

/** An object whose every property is read afresh, so a story can keep it and watch it change. */
export function live<T extends object>(read: () => T): Readonly<T> {
  const view = read()
  for (const key of Object.keys(view)) {
    Object.defineProperty(view, key, { get: (): unknown => Reflect.get(read(), key) })
  }
  return view
}

/** Acts, then waits until the webhooks have been answered. */
export async function delivered<T>(state: State, act: () => T | Promise<T>): Promise<T> {
  const result = await act()
  await state.webhooks.answered()
  return result
}

export function reactionsOf({ reactions }: { reactions: ReactionRecord[] }) {
  return reactions.map(({ user, content }) => ({ user, content }))
}
