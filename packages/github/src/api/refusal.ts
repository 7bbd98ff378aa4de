import { PermanentError } from '@remit/core'

/** GitHub understood a request and will not grant it. */
export class Refusal extends PermanentError {
  readonly status: number

  constructor(status: number, message: string) {
    super(message)
    this.status = status
  }
}

export const isRefusal = (error: unknown, ...statuses: number[]): error is Refusal =>
  error instanceof Refusal && statuses.includes(error.status)

/** Null if GitHub says that the subject of the request is not there. */
export async function unlessGone<Value>(request: Promise<Value>): Promise<Value | null> {
  try {
    return await request
  } catch (error) {
    if (isRefusal(error, 404, 410)) return null
    throw error
  }
}
