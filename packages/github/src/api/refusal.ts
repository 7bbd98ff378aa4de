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

/** Null if GitHub refuses with one of these statuses. */
export const unlessRefused = <Value>(request: Promise<Value>, ...statuses: number[]) =>
  request.catch((error: unknown) => {
    if (isRefusal(error, ...statuses)) return null
    throw error
  })

/** Null if GitHub says that the subject of the request is not there. */
export const unlessGone = <Value>(request: Promise<Value>) => unlessRefused(request, 404, 410)
