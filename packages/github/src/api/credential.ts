import type { Answer, Parameters } from './connect.ts'

/** Who Remit is on GitHub. */
export interface Identity {
  login: string
  /** The App's slug. Null with a token, whose account may be a person's. */
  slug: string | null
}

/** One way of signing in. Repositories go by `owner/name`. */
export interface Credential {
  identity(): Promise<Identity>
  /** Sends a request with the right to this repository, and fills in `{owner}` and `{repo}`. */
  request(repository: string, route: string, parameters?: Parameters): Promise<Answer>
  /** What an App has been granted there. Null for a token, of which GitHub does not say. */
  permissions(repository: string): Promise<Record<string, string> | null>
  /** An App's is new, and opens this repository alone. */
  gitToken(repository: string, repositoryId: string): Promise<string>
}

/** Adds `owner` and `repo` to a request's parameters, if its route has a place for them. */
export function withRepository(repository: string, route: string, parameters: Parameters = {}) {
  const [owner, repo] = repository.split('/')
  return route.includes('{owner}') ? { ...parameters, owner, repo } : parameters
}

/** The `Authorization` header with which git presents a token. */
export const gitAuthorization = (token: string) =>
  `Basic ${Buffer.from(`x-access-token:${token}`).toString('base64')}`
