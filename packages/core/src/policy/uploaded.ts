import { repositorySchema, type Policy, type RepositoryPolicy } from './policy.ts'

/** No Policy can name a repository like this. */
export const UPLOAD_PREFIX = 'local:'

/** Whether this is a local repository that an admin has uploaded. */
export const isUpload = (repository: string) => repository.startsWith(UPLOAD_PREFIX)

/** What holds in a repository: the defaults, in an upload. Undefined if it is not served. */
export function policyOf({ repositories }: Policy, name: string): RepositoryPolicy | undefined {
  if (isUpload(name)) return repositorySchema.parse({})
  return Object.hasOwn(repositories, name) ? repositories[name] : undefined
}
