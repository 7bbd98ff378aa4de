import { z } from 'zod'
import { DEFAULT_MODEL, DEFAULT_PROTECTED_PATHS } from './defaults.ts'
import {
  envSchema,
  imageSchema,
  prepareSchema,
  servicesSchema,
  verifySchema,
} from './environment.ts'
import { danglingInFeishu, feishuSchema, openId } from './feishu.ts'
import { judgeSchema } from './judge.ts'
import { modelsSchema } from './model.ts'
import { profilesSchema, type Profile } from './profile.ts'
import { retentionSchema } from './retention.ts'
import { modeSchema, rulesSchema } from './rule.ts'
import { globs, section } from './section.ts'

const host = z
  .string()
  .regex(
    /^((\*\.)?[\p{L}\p{N}_-]+(\.[\p{L}\p{N}_-]+)*|\[[\da-f:.]+\])(:[1-9]\d{0,4})?$/iu,
    'write a host as example.com, *.example.com or example.com:8443',
  )

const sandboxSchema = section({
  memoryMegabytes: z.int().min(256).default(4096).describe('Of all its processes together.'),
  processes: z.int().min(32).default(1024).describe('Each thread counts as one.'),
  diskMegabytes: z
    .int()
    .positive()
    .default(10_240)
    .describe('The worktree and the home directory.'),
})

export const repositorySchema = section({
  linked: z
    .array(z.string().toLowerCase())
    .default([])
    .describe('Repositories in which a follow-up on an issue here may open a linked Ticket.'),
  image: imageSchema,
  prepare: prepareSchema,
  prepareFrom: z
    .array(z.string().min(1))
    .min(1)
    .optional()
    .describe('The only files that `prepare` sees. By default it sees all.'),
  verify: verifySchema,
  timeoutMinutes: z
    .number()
    .positive()
    .max(240)
    .default(15)
    .describe('For `prepare`, and for each `verify`.'),
  protect: globs.describe('Paths that no Ticket may change, besides the default ones.'),
  unprotect: z.array(z.enum(DEFAULT_PROTECTED_PATHS)).default([]),
  guidance: z.string().min(1).max(4000).optional().describe('What every agent here is told.'),
  reveal: globs.describe('Credential files that the agent may read after all.'),
  sandbox: sandboxSchema,
  hosts: z.array(host).default([]).describe('Further hosts the sandbox may reach.'),
  env: envSchema,
  services: servicesSchema,
})

const repositoryName = z
  .string()
  .regex(/^[\w-]+\/(?!\.\.?$)[\w.-]+$/, 'a repository is named owner/name')
  .toLowerCase()

export const policySchema = section({
  mode: modeSchema.default('observe').describe('What becomes of work that nobody asked for.'),
  repositories: z.preprocess((value) => value ?? {}, z.record(repositoryName, repositorySchema)),
  github: section({
    reviewBots: z
      .array(
        z
          .string()
          .regex(/^[\w-]+\[bot\]$/, 'write a bot as name[bot]')
          .toLowerCase(),
      )
      .default([])
      .describe("Bots whose reviews of Remit's own pull requests reach the agent, as evidence."),
    mention: z
      .string()
      .regex(/^@?[a-z\d][\w-]*$/i, 'a mention is one GitHub login')
      .transform((name) => name.replace('@', ''))
      .optional()
      .describe("The name that addresses Remit. By default the App's slug, or `remit`."),
    label: z.string().trim().min(1).default('remit').describe('Adding this label asks for work.'),
  }),
  feishu: feishuSchema,
  people: z
    .record(
      z.string().toLowerCase(),
      z.strictObject({ github: z.string().toLowerCase().optional(), feishu: openId.optional() }),
    )
    .default({})
    .describe("Each person's identities, under a name of your choice."),
  profiles: profilesSchema,
  rules: rulesSchema,
  judge: judgeSchema,
  model: z
    .string()
    .min(1)
    .default(DEFAULT_MODEL)
    .describe('For the judge and each Profile that names none.'),
  models: modelsSchema,
  retention: retentionSchema,
  limits: section({
    ticketsPerHour: z
      .int()
      .positive()
      .default(60)
      .describe('New Tickets that one person asks for.'),
    messageCharacters: z.int().positive().default(150_000).describe('One request or follow-up.'),
    repliesPerHour: z.int().positive().default(30).describe('What Remit says in one Thread.'),
    files: z.int().positive().default(100).describe('Changed files in one publication.'),
    attachmentMegabytes: z
      .number()
      .positive()
      .max(100)
      .default(20)
      .describe('One image or file for an agent.'),
    repairRounds: z
      .int()
      .nonnegative()
      .default(3)
      .describe('Repairs of CI, and of conflicts, before a person is asked.'),
    botRounds: z
      .int()
      .nonnegative()
      .default(3)
      .describe("Review bots' reviews that an agent reads with no word from a person."),
    lines: z.int().positive().default(10_000).describe('Changed lines in one publication.'),
    personDailyCost: z.number().positive().default(25).describe('Dollars per actor and UTC day.'),
    dailyCost: z.number().positive().default(100).describe('Dollars for all agents in a UTC day.'),
    modelSilenceSeconds: z
      .number()
      .positive()
      .max(280)
      .default(180)
      .describe('A model stream that says nothing for this long is retried.'),
  }),
})
  .superRefine((policy, context) => {
    for (const problem of danglingInFeishu(policy)) context.addIssue({ code: 'custom', ...problem })
  })
  .transform((policy) => {
    const withModel = <Part extends { model?: string }>(part: Part) => ({
      ...part,
      model: part.model ?? policy.model,
    })
    const profiles: Record<string, Profile> = Object.fromEntries(
      Object.entries(policy.profiles).map(([name, profile]) => [name, withModel(profile)]),
    )
    return { ...policy, profiles, judge: withModel(policy.judge) }
  })

export type Policy = z.output<typeof policySchema>
export type RepositoryPolicy = z.output<typeof repositorySchema>

export const protectedPaths = (repository: RepositoryPolicy): string[] => [
  ...DEFAULT_PROTECTED_PATHS.filter((path) => !repository.unprotect.includes(path)),
  ...repository.protect,
]
