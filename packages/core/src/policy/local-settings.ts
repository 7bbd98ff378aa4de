// The settings that come with a local repository, which the Policy cannot name.
import { describeIssue, suggest } from './problems.ts'
import { repositorySchema, type RepositoryPolicy } from './repository.ts'

/** Those that decide how its commands run. The others are about a Forge, or a Mandate. */
const KEYS = [
  'prepare',
  'prepareFrom',
  'verify',
  'timeoutMinutes',
  'hooks',
  'hosts',
  'image',
  'sandbox',
  'env',
  'services',
  'reveal',
] satisfies (keyof RepositoryPolicy)[]

/** Where `describeIssue` finds the keys that it may suggest. */
const PLACE = ['repositories', 'local']

/** Throws an error that lists every problem. */
export function parseLocalSettings(settings: Record<string, unknown>): RepositoryPolicy {
  const foreign = Object.keys(settings).find((key) => !KEYS.some((known) => known === key))
  if (foreign !== undefined) {
    throw new Error(`A local repository has no setting ${foreign}; ${suggest(foreign, KEYS)}`)
  }
  const parsed = repositorySchema.safeParse(settings, { reportInput: true })
  if (parsed.success) return parsed.data
  const problems = parsed.error.issues
    .flatMap((issue) => describeIssue({ ...issue, path: [...PLACE, ...issue.path] }, []))
    .map(({ path, message }) => `${path.slice(PLACE.length).join('.')}: ${message}`)
  throw new Error(problems.join('\n'))
}
