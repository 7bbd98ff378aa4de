import { describeError, PermanentError, sourceOf, type Attachment } from '@remit/core'
import type { InboxEntry } from '@remit/core/store'
import { patiently } from '../runs/patiently.ts'
import type { Run } from '../runs/run.ts'
import { ATTACHMENTS } from '../sandbox/inside/paths.ts'
import { execInSandbox, type SandboxSpec } from '../sandbox/sandbox.ts'

const MAX_PER_MESSAGE = 10
const MAX_NAME_CHARS = 60

const IMAGE_STARTS = { png: '\u0089PNG', jpg: '\u00FF\u00D8\u00FF', gif: 'GIF8', webp: 'RIFF' }

/** Where the agent finds an attachment, or why it does not. */
export type Placed = { attachment: Attachment } & ({ path: string } | { problem: string })

function attachmentsOf({ input }: InboxEntry): Attachment[] {
  if (input.kind === 'request') return input.context.attachments ?? []
  return (input.kind === 'follow-up' && input.attachments) || []
}

function fileName({ kind, name }: Attachment, bytes: Uint8Array): string {
  const safe = name
    .replaceAll(/[^\p{L}\p{N}._-]+/gu, '_')
    .slice(-MAX_NAME_CHARS)
    .toWellFormed()
  const start = String.fromCodePoint(...bytes.subarray(0, 4))
  const [extension] =
    Object.entries(IMAGE_STARTS).find(([, magic]) => start.startsWith(magic)) ?? []
  return kind === 'image' && extension && !safe.includes('.') ? `${safe}.${extension}` : safe
}

/**
 * Returns a function that puts an inbox entry's attachments in the slot, once, beside the checkout.
 * Their paths are the same in every Run, so what an agent was told of them stays true.
 */
export function makeAttachments({ sources, policy, signal }: Run, slot: SandboxSpec) {
  const maxMegabytes = policy.limits.attachmentMegabytes
  const placed = new Map<number, Promise<Placed[]>>()

  async function download(attachment: Attachment) {
    const source = sourceOf(sources, attachment)
    if (!source.download) throw new PermanentError('Its Source has no downloads.')
    return source.download(attachment, Math.floor(maxMegabytes * 1024 ** 2), signal)
  }

  async function place(attachment: Attachment, position: number, index: number): Promise<Placed> {
    if (index >= MAX_PER_MESSAGE) return { attachment, problem: 'The message has too many.' }
    try {
      const bytes = await patiently(() => download(attachment), signal)
      const path = `${ATTACHMENTS}/${position}-${index + 1}-${fileName(attachment, bytes)}`
      // From inside, as the agent may have put a link where the file is to go.
      const write = ['sh', '-c', 'mkdir -p "$1" && cat >"$2"', 'sh', ATTACHMENTS, path]
      const { exitCode, stderr } = await execInSandbox(slot, write, { input: bytes, signal })
      return exitCode === 0 ? { attachment, path } : { attachment, problem: stderr }
    } catch (error) {
      signal.throwIfAborted()
      return { attachment, problem: describeError(error) }
    }
  }

  return (entry: InboxEntry): Promise<Placed[]> => {
    const { position } = entry
    const placing =
      placed.get(position) ??
      Promise.all(
        attachmentsOf(entry).map((attachment, index) => place(attachment, position, index)),
      )
    placed.set(position, placing)
    return placing
  }
}
