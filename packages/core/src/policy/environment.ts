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

/** After the grammar in github.com/distribution/reference. */
const IMAGE_NAME =
  /^(?:[A-Za-z\d][A-Za-z\d.-]*(?::\d+)?\/)?[a-z\d]+(?:(?:[./]|__?|-+)[a-z\d]+)*(?::\w[\w.-]{0,127})?(?:@sha256:[\da-f]{64})?$/

export const imageSchema = z
  .string()
  .max(400)
  .regex(IMAGE_NAME, 'an image is named like node:24-slim or ghcr.io/acme/build:1')
  .optional()
  .describe("An OCI image in which all commands run, in place of the worker's own programs.")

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

/** YAML reads `false` as a boolean, and `off` as text. */
const no = z.boolean().refine((value) => !value, 'remove the line to have the command detected')

const isOff = (value: unknown): value is boolean | 'off' => value === false || value === 'off'

/** Undefined: it is to be detected. Null: it is off. */
export const prepareSchema = z
  .union([command, no])
  .transform((prepare) => (isOff(prepare) ? null : prepare))
  .optional()
  .describe('Installs what the tests need: a command, or `off`. By default it is detected.')

/** Undefined: it is to be detected. Empty: it is off. */
export const verifySchema = z
  .union([command, z.array(stepSchema), no])
  .transform((verify): VerifyStep[] => {
    if (isOff(verify)) return []
    return typeof verify === 'string' ? [{ run: verify }] : verify
  })
  .optional()
  .describe(
    'Must pass before a change counts as verified: a command, a list of { run, paths }, or `off`. By default it is detected.',
  )
