import type { AgentLine, SessionEvent } from '../protocol.ts'

export function tellHost(line: AgentLine): void {
  process.stdout.write(`${JSON.stringify(line)}\n`)
}

export function emit(event: SessionEvent): void {
  tellHost({ type: 'event', event })
}
