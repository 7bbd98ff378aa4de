import { isCommitId } from '../mirror/names.ts'

/** The most that may leave a sandbox at once, compressed, as a checkpoint or for publishing. */
export const MAX_BUNDLE_BYTES = 32 * 1024 ** 2

/** A commit, with a git bundle of what the remote lacks for it. */
export interface Work {
  commit: string
  bundle: Uint8Array
}

export interface BundleParts {
  tip: string
  /** The commits that a receiver must already have. */
  needs: string[]
  pack: Buffer
}

/** Null unless the bytes begin like a version 2 bundle of one ref. The pack is not checked. */
export function parseBundle(bundle: Uint8Array): BundleParts | null {
  const bytes = Buffer.from(bundle.buffer, bundle.byteOffset, bundle.byteLength)
  const end = bytes.indexOf('\n\n')
  if (end === -1) return null
  const [signature, ...lines] = bytes.toString('latin1', 0, end).split('\n')
  const tip = lines.pop()?.split(' ')[0] ?? ''
  const needs = lines.map((line) => /^-(\S+)/.exec(line)?.[1] ?? '')
  if (signature !== '# v2 git bundle' || ![tip, ...needs].every(isCommitId)) return null
  return { tip, needs, pack: bytes.subarray(end + 2) }
}
