// Calls a model as an agent and as the judge do. Many faults show only in the second step.
import { randomInt } from 'node:crypto'
import { describeError, modelOf, type Effort, type Finding, type Policy } from '@remit/core'
import {
  callModel,
  describeFailure,
  MissingKeyError,
  targetOf,
  textOf,
  type Answer,
  type Failure,
  type Message,
  type ModelRequest,
  type Providers,
  type Target,
} from '@remit/models'
import { z } from 'zod'

const check = 'model'
const DEADLINE_MS = 120_000
const OUTPUT_TOKENS = 4096

const READ = {
  name: 'read',
  description: 'Read a file.',
  parameters: {
    type: 'object',
    properties: { file_path: { type: 'string' } },
    required: ['file_path'],
  },
}

/** One of the calls went wrong. */
class Fault extends Error {
  readonly fix: string
  /** For a model that is being chosen, and so has no Policy or variables to correct yet. */
  readonly fixIfUnsaved: string

  constructor(detail: string, fix: string, fixIfUnsaved = fix) {
    super(detail)
    this.fix = fix
    this.fixIfUnsaved = fixIfUnsaved
  }
}

/** A fault in a role that the Policy does not give this model is only a warning. */
export async function checkModel(
  providers: Providers,
  policy: Policy,
  name: string,
  { isSaved = true } = {},
): Promise<Finding> {
  let target: Target
  try {
    target = targetOf(providers, modelOf(policy, name))
  } catch (error) {
    const fix =
      error instanceof MissingKeyError
        ? `Run \`remit init\`, or set ${error.variable}.`
        : 'Correct the Policy with `remit policy apply`.'
    return { check, status: 'failed', detail: describeError(error), fix }
  }

  const where = `${name} at ${target.baseUrl}`
  const profiles = Object.values(policy.profiles).filter(({ model }) => model === name)
  const effort = profiles.find((profile) => profile.effort !== 'off')?.effort ?? 'off'
  const roles = [
    { isUsed: profiles.length > 0, attempt: () => actAsAgent(target, effort) },
    { isUsed: policy.judge.model === name, attempt: () => actAsJudge(target) },
  ]
  for (const { isUsed, attempt } of roles.toSorted((a, b) => Number(b.isUsed) - Number(a.isUsed))) {
    try {
      await attempt()
    } catch (error) {
      if (!(error instanceof Fault)) throw error
      const status = isUsed ? 'failed' : 'warning'
      const fix = isSaved ? error.fix : error.fixIfUnsaved
      return { check, status, detail: `${where}: ${error.message}`, fix }
    }
  }
  return {
    check,
    status: 'ok',
    detail: `${where} calls a tool, uses its result, and answers in JSON.`,
  }
}

async function actAsAgent(target: Target, effort: Effort): Promise<void> {
  const request = {
    system: 'You are a coding agent. Use your tools.',
    tools: [READ],
    effort,
    cacheKey: 'doctor',
  }
  const asked: Message = {
    role: 'user',
    text: 'Read the file doctor.txt with your tool, and tell me the number in it.',
  }
  const first = await ask(target, 'the tool call', { ...request, messages: [asked] })
  const calls = first.blocks.filter((block) => block.type === 'tool-call')
  const fix =
    'Choose a model that can use tools. vLLM needs --enable-auto-tool-choice and --tool-call-parser, and llama.cpp needs --jinja.'
  if (!calls.some(({ name, arguments: given }) => name === READ.name && isObject(given))) {
    throw new Fault('it made no valid tool call.', fix)
  }

  const number = String(randomInt(100, 1000))
  const results = calls.map(({ id }): Message => ({
    role: 'tool',
    callId: id,
    text: number,
    isError: false,
  }))
  const messages = [asked, { role: 'assistant', ...first } as const, ...results]
  const second = await ask(target, 'the second step', { ...request, messages })
  if (!textOf(second).includes(number)) throw new Fault("it did not use the tool's result.", fix)
}

async function actAsJudge(target: Target): Promise<void> {
  const answer = await ask(target, "the judge's call", {
    system: 'Answer with one JSON object and nothing else, such as {"isQuestion": false}.',
    messages: [{ role: 'user', text: 'Is this a question? "Where is the total computed?"' }],
    effort: 'off',
    json: true,
  })
  if (!isObject(/\{.*\}/s.exec(textOf(answer))?.[0] ?? '')) {
    throw new Fault(
      'it did not answer in JSON.',
      'Set judge.model to a stronger model.',
      'Choose a stronger model.',
    )
  }
}

function isObject(json: string): boolean {
  try {
    return z.looseObject({}).safeParse(JSON.parse(json)).success
  } catch {
    return false
  }
}

async function ask(
  target: Target,
  what: string,
  request: Omit<ModelRequest, 'outputTokens'>,
): Promise<Answer> {
  const signal = AbortSignal.timeout(DEADLINE_MS)
  const result = await callModel(target, { ...request, outputTokens: OUTPUT_TOKENS }, { signal })
  if (result.kind === 'failed') {
    const { failure, observed } = result
    const said = signal.aborted
      ? `No answer came in ${DEADLINE_MS / 1000} s.`
      : describeFailure(failure)
    throw new Fault(
      `${what} failed. ${said}`,
      ...fixesFor(target, failure, observed.status !== undefined),
    )
  }
  if (result.answer.cutOff) {
    const fix = `Raise models.${target.name}.outputTokens, or choose a model that reasons less.`
    throw new Fault(
      `${what} was cut off at its token limit.`,
      fix,
      'Choose a model that reasons less.',
    )
  }
  return result.answer
}

function fixesFor(
  { name, baseUrl, keyVariable, urlVariable }: Target,
  { kind }: Failure,
  wasReached: boolean,
): [fix: string, fixIfUnsaved?: string] {
  switch (kind) {
    case 'bad-key':
      return [
        `The key is wrong or revoked, or may not use this model: replace ${keyVariable}.`,
        'The key is wrong or revoked, or may not use this model. Give another.',
      ]
    case 'no-balance':
      return ["Top up the account's balance."]
    case 'context-overflow':
      return ['Give the model a larger context.']
    case 'bad-request':
      return [
        `Check ${urlVariable}, the model's name, and the provider and api of models.${name} in the Policy.`,
        "Check the provider, the model's name and the base URL.",
      ]
    case 'transient':
    case 'aborted':
      return wasReached
        ? ['The provider is busy or failing. Try again later.']
        : [
            `Check that this machine can reach ${baseUrl}, or correct ${urlVariable}.`,
            `Check that this machine can reach ${baseUrl}, or give another base URL.`,
          ]
  }
}
