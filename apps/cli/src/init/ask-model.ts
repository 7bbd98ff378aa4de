import type { Policy } from '@remit/core'
import { checkModel } from '../doctor/check-model.ts'
import { accept, present, untilRight, type SetUp } from './set-up.ts'

export const askModel = (setUp: SetUp, policy: Policy) =>
  untilRight(setUp, async (isFirst) => {
    const { dialog, options, environment } = setUp
    const known = environment.DEEPSEEK_API_KEY
    const hint = known ? 'Enter keeps the present one' : 'from platform.deepseek.com'
    const key =
      (isFirst && options.modelKey) || (await dialog.secret(`DeepSeek API key (${hint})`)) || known
    if (!key) throw new Error('Remit needs a model key: give --model-key or DEEPSEEK_API_KEY.')
    const variables = { ...present(setUp, 'DEEPSEEK_BASE_URL'), DEEPSEEK_API_KEY: key }
    await accept(setUp, variables, async ({ model }) => [
      await checkModel(model, policy.judge.model, policy),
    ])
  })
