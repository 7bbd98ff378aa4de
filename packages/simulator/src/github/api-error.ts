const MAX_BODY_CHARACTERS = 65_536

interface Detail {
  resource: string
  code: string
  field?: string
  message?: string
}

/** A refusal, as GitHub words it. */
export class ApiError extends Error {
  readonly status: number
  readonly body: object

  constructor(status: number, message: string, errors?: Detail[] | string[]) {
    super(errors ? `${message}: ${JSON.stringify(errors)}` : message)
    this.status = status
    this.body = {
      message,
      errors,
      documentation_url: 'https://docs.github.com/rest',
      status: String(status),
    }
  }
}

export function found<T>(value: T | undefined): T {
  if (value === undefined) throw new ApiError(404, 'Not Found')
  return value
}

export function invalid(resource: string, field: string): ApiError {
  return new ApiError(422, 'Validation Failed', [{ resource, field, code: 'invalid' }])
}

export function refused(resource: string, message: string, field?: string): ApiError {
  return new ApiError(422, 'Validation Failed', [{ resource, code: 'custom', field, message }])
}

export function checkLength(resource: string, body: string | null | undefined): void {
  if (body && Array.from(body).length > MAX_BODY_CHARACTERS) {
    const message = `body is too long (maximum is ${MAX_BODY_CHARACTERS} characters)`
    throw refused(resource, message, 'body')
  }
}

export function checkComment(resource: string, body: string): void {
  if (body.trim() === '') throw refused(resource, 'Body cannot be blank', 'body')
  checkLength(resource, body)
}
