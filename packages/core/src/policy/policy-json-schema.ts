import { z } from 'zod'
import { policySchema } from './policy.ts'

/** The Policy as it is written, for editors. Checks across keys are left to `parsePolicy`. */
export const policyJsonSchema = () => ({
  title: 'Remit Policy',
  ...z.toJSONSchema(policySchema, {
    io: 'input',
    target: 'draft-7',
    override({ zodSchema, jsonSchema }) {
      if (zodSchema instanceof z.ZodObject) {
        const isRequired = (key: string) => !z.safeParse(zodSchema.shape[key], undefined).success
        jsonSchema.required = jsonSchema.required?.filter(isRequired)
        if (!jsonSchema.required?.length) delete jsonSchema.required
      }
      const mayBeEmpty = zodSchema instanceof z.ZodPipe && z.safeParse(zodSchema, null).success
      if (mayBeEmpty) Object.assign(jsonSchema, { type: ['object', 'null'] })
    },
  }),
})
