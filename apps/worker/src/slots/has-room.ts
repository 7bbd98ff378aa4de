import { statfs } from 'node:fs/promises'

const MIN_FREE_BYTES = 64 * 1024 * 1024

/** False for a disk on which any Run would fail, whatever its Ticket. */
export async function hasRoom(dir: string): Promise<boolean> {
  const { bavail, bsize } = await statfs(dir)
  return bavail * bsize >= MIN_FREE_BYTES
}
