import { z } from 'zod'
import { isBranchName } from '../ref-names.ts'
import { globs, section, type PolicyPart } from './part.ts'

/** The integrations' own, and the files that decide who must review and where submodules come from. */
const defaultProtectedPaths = (parts: readonly PolicyPart[]) => [
  ...parts.flatMap((part) => part.protectedPaths ?? []),
  '**/CODEOWNERS',
  '.gitmodules',
]

const someGlobs = z.array(z.string().min(1)).min(1).optional()

const command = z.string().trim().min(1)

/** Remit sets the home directory and the proxy, which is the sandbox's only way to the network. */
const RESERVED = /^(?!(?:HOME|REMIT_\w*|(?:https?|HTTPS?|no|NO)_(?:proxy|PROXY))$)/

const envSchema = z
  .record(
    z
      .string()
      .regex(/^[A-Za-z_]\w*$/, 'a variable is named with letters, digits and _')
      .regex(RESERVED, 'Remit sets this variable itself'),
    z
      .union([z.string().regex(/^[^\0]*$/, 'a value holds no NUL'), z.number(), z.boolean()])
      .transform(String),
  )
  .default({})
  .describe('Variables for every command in the sandbox. The agent can read them.')

/** After the grammar in github.com/distribution/reference. */
const IMAGE_NAME =
  /^(?:[A-Za-z\d][A-Za-z\d.-]*(?::\d+)?\/)?[a-z\d]+(?:(?:[./]|__?|-+)[a-z\d]+)*(?::\w[\w.-]{0,127})?(?:@sha256:[\da-f]{64})?$/

/** YAML reads `false` as a boolean, and `off` as text. */
const isOff = (value: unknown): value is boolean | 'off' => value === false || value === 'off'

const imageSchema = z
  .union([
    z
      .string()
      .max(400)
      .regex(IMAGE_NAME, 'an image is named like node:24-slim or ghcr.io/acme/build:1'),
    z.literal(false),
  ])
  .transform((image) => (isOff(image) ? undefined : image))
  .optional()
  .describe("An OCI image in which all commands run, in place of the worker's own programs.")

const serviceSchema = z.strictObject({
  run: command.describe('A command that starts a service, such as a database.'),
  ready: command.describe('A command that succeeds once the service can be used.'),
  readySeconds: z
    .number()
    .positive()
    .max(600)
    .default(60)
    .describe('How long Remit waits for `ready`.'),
})

export type Service = z.output<typeof serviceSchema> & { name: string }

const servicesSchema = z
  .record(z.string(), serviceSchema)
  .default({})
  .transform((services): Service[] =>
    Object.entries(services).map(([name, service]) => ({ name, ...service })),
  )
  .describe('Commands that run beside the agent and `verify`, started in this order.')

const stepSchema = z.strictObject({
  run: command.describe('One test command in a list.'),
  paths: someGlobs.describe('That command runs only if one of these paths changed.'),
})

export type VerifyStep = z.output<typeof stepSchema>

const no = z.boolean().refine((value) => !value, 'remove the line to have the command detected')

/** Undefined means detect it. Null means off. */
const prepareSchema = z
  .union([command, no])
  .transform((prepare) => (isOff(prepare) ? null : prepare))
  .optional()
  .describe('The install command, or `off`. By default it is detected.')

/** Undefined means detect it. An empty list means off. */
const verifySchema = z
  .union([command, z.array(stepSchema), no])
  .transform((verify): VerifyStep[] => {
    if (isOff(verify)) return []
    return typeof verify === 'string' ? [{ run: verify }] : verify
  })
  .optional()
  .describe('The test command, a list of them, or `off`. By default it is detected.')

export const DEFAULT_BRANCH_PREFIX = 'remit/'

const branchPrefixSchema = z
  .string()
  .max(100)
  .regex(
    /^(?!refs\/|.*(?:\.\.|\.lock\/|\.\/))(?:[\p{L}\p{N}_][\p{L}\p{N}_.+#-]*(?:\/|$))*$/u,
    'write the start of a branch name, such as bot/ or feature/remit-',
  )
  .default(DEFAULT_BRANCH_PREFIX)
  .describe("The start of the names of Remit's branches.")

/** Undefined means detect them. Null means off. */
const hooksSchema = z
  .union([
    z.string().regex(/^(?!\/|(?:.*\/)?\.\.(?:\/|$))./, 'name a directory of the repository'),
    no,
  ])
  .transform((hooks) => (isOff(hooks) ? null : hooks))
  .optional()
  .describe('The directory of the commit hooks, or `off`. By default they are detected.')

const host = z
  .string()
  .regex(
    /^((\*\.)?[\p{L}\p{N}_-]+(\.[\p{L}\p{N}_-]+)*|\[[\da-f:.]+\])(:[1-9]\d{0,4})?$/iu,
    'write a host as example.com, *.example.com or example.com:8443',
  )

const sandboxSchema = section({
  memoryMegabytes: z
    .int()
    .min(256)
    .default(4096)
    .describe('The most memory that one sandbox may use.'),
  processes: z
    .int()
    .min(32)
    .default(1024)
    .describe('The most processes and threads in one sandbox.'),
  diskMegabytes: z
    .int()
    .positive()
    .default(10_240)
    .describe("The most disk space for one sandbox's worktree and home."),
})

export const repositorySchemaWith = (parts: readonly PolicyPart[]) =>
  section({
    description: z
      .string()
      .trim()
      .min(1)
      .max(300)
      .optional()
      .describe(
        "Tells the judge what the repository holds. By default it is GitHub's description.",
      ),
    linked: z
      .array(z.string().toLowerCase())
      .default([])
      .describe(
        'Repositories where a follow-up on an issue here may open a Ticket, which replies in that issue.',
      ),
    readPrivate: z
      .array(z.string().toLowerCase())
      .default([])
      .describe(
        'The private submodules and git dependencies that its agents may read, and so could show to anybody who sees its Tickets or pull requests.',
      ),
    image: imageSchema,
    prepare: prepareSchema,
    prepareFrom: someGlobs.describe('The only files that `prepare` sees. By default it sees all.'),
    verify: verifySchema,
    timeoutMinutes: z
      .number()
      .positive()
      .max(240)
      .default(15)
      .describe('The time limit for `prepare`, and for each `verify` command or hook.'),
    base: z
      .string()
      .max(250)
      .refine(isBranchName, 'write the name of a branch, such as develop')
      .optional()
      .describe('The branch that pull requests go into. By default it is the default branch.'),
    branchPrefix: branchPrefixSchema,
    labels: z
      .array(z.string().trim().min(1).max(50))
      .max(100)
      .default([])
      .describe("Labels for Remit's pull requests."),
    signOff: z.boolean().default(false).describe("Adds Remit's own Signed-off-by to its commits."),
    creditRequester: z.boolean().default(true).describe("Names the requester in Remit's commits."),
    signCommits: z
      .enum(['when-required', 'always'])
      .default('when-required')
      .describe('When Remit signs its commits.'),
    hooks: hooksSchema,
    protect: globs.describe('Further paths that need an approval to change.'),
    unprotect: z
      .array(z.enum(defaultProtectedPaths(parts)))
      .default([])
      .describe('Which of the paths that are protected by default may be changed.'),
    guidance: z
      .string()
      .min(1)
      .max(4000)
      .optional()
      .describe('Instructions for every agent in this repository.'),
    reveal: globs.describe('Hidden credential files that the agent may read.'),
    sandbox: sandboxSchema,
    hosts: z
      .array(host)
      .default([])
      .describe(
        'Further hosts that the sandbox may reach, such as `*.example.com` or `example.com:8443`.',
      ),
    env: envSchema,
    services: servicesSchema,
  })

/** For a repository that the Policy does not name, such as an upload. */
export const repositorySchema = repositorySchemaWith([])

export type RepositoryPolicy = z.output<typeof repositorySchema>

export const protectedPaths = (
  { parts }: { parts: readonly PolicyPart[] },
  repository: RepositoryPolicy,
): string[] => [
  ...defaultProtectedPaths(parts).filter((path) => !repository.unprotect.includes(path)),
  ...repository.protect,
]
