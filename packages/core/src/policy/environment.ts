import { z } from 'zod'

const command = z.string().trim().min(1)

/** The sandbox's only way out, and what it trusts there, are Remit's to set. */
const RESERVED = /^(?!(?:HOME|REMIT_\w*|(?:https?|HTTPS?|no|NO)_(?:proxy|PROXY))$)/

export const envSchema = z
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

const serviceSchema = z.strictObject({
  run: command.describe('Starts the service.'),
  ready: command.describe('Succeeds once the service can be used.'),
  readySeconds: z.number().positive().max(600).default(60),
})

export type Service = z.output<typeof serviceSchema> & { name: string }

export const servicesSchema = z
  .record(z.string(), serviceSchema)
  .default({})
  .transform((services): Service[] =>
    Object.entries(services).map(([name, service]) => ({ name, ...service })),
  )
  .describe('Commands that run beside the agent and `verify`, started in this order.')

const stepSchema = z.strictObject({
  run: command,
  paths: z.array(z.string().min(1)).min(1).optional().describe('Run only if one of these changed.'),
})

export type VerifyStep = z.output<typeof stepSchema>

export const verifySchema = z
  .union([command, z.array(stepSchema)])
  .default([])
  .transform((verify): VerifyStep[] => (typeof verify === 'string' ? [{ run: verify }] : verify))
  .describe('Must pass before a change counts as verified: a command, or a list of { run, paths }.')
