// The step of `remit init` that chooses a model, and gets the key of each provider in use.
import {
  describeError,
  findModel,
  modelOf,
  modelsInUse,
  parseStoredPolicy,
  type ModelEntry,
  type Policy,
} from '@remit/core'
import type { Dialog, Env } from '@remit/core/integration'
import { providerOf, PROVIDERS, readProviders, variablesOf, type Provider } from '@remit/models'
import { applyPolicy, currentPolicy, type Store } from '@remit/store'
import { isMap, parseDocument } from 'yaml'
import { checkModel } from '../doctor/model.ts'
import { INTEGRATIONS } from '../integrations.ts'
import { checkAndSave, retryStep, type InitOptions, type SetUp } from './set-up.ts'

/** These have other addresses in mainland China, and a key works at only one. */
const HAS_REGIONS = ['qwen', 'kimi', 'glm']

const NOT_SAVED =
  'Nothing was saved for this model. Run `remit init` again, with the right --provider, --model, --model-url and --model-key.'

interface Choice {
  name: string
  entry?: ModelEntry
}

export const askModels = (given: SetUp, store: Store) =>
  retryStep(given, async (isFirstTry) => {
    const setUp = isFirstTry ? given : { ...given, options: {} }
    const { yaml, policy: current } = await currentPolicy(store)
    const choice = await chooseModel(setUp, current)
    const isChanged = choice.name !== current.model || choice.entry !== undefined
    const { policy } = parseStoredPolicy(isChanged ? withModel(yaml, choice) : yaml, INTEGRATIONS)

    const providerFor = (name: string) =>
      providerOf(readProviders(setUp.environment), modelOf(policy, name))
    const chosen = providerFor(choice.name)
    for (const [provider, names] of Map.groupBy(modelsInUse(policy), providerFor)) {
      const variables = await askVariables(
        setUp,
        provider,
        provider === chosen ? setUp.options : {},
      )
      await checkAndSave(setUp, variables, ({ providers }) =>
        Promise.all(names.map((name) => checkModel(providers, policy, name, { isSaved: false }))),
      ).catch((error: unknown) => {
        if (setUp.dialog.attended) throw error
        throw new Error(`${describeError(error)}\n${NOT_SAVED}`)
      })
    }
    if (!isChanged) return
    const { version } = await store.transaction(async (tx) =>
      applyPolicy(tx, withModel((await currentPolicy(tx)).yaml, choice), 'owner'),
    )
    setUp.dialog.say(`Policy version ${version} uses ${choice.name}.`, 'ok')
  })

function providerNamed(name: string): Provider {
  const provider = PROVIDERS.get(name)
  if (provider) return provider
  throw new Error(
    `There is no provider ${name}. Choose one of ${[...PROVIDERS.keys()].join(', ')}.`,
  )
}

/** With no flag and no answer, it is the model that the Policy has. */
async function chooseModel(setUp: SetUp, policy: Policy): Promise<Choice> {
  const { dialog, options, environment } = setUp
  const providerFor = (name: string) => {
    const model = findModel(policy, name)
    return 'problem' in model ? undefined : providerOf(readProviders(environment), model)
  }
  const present = providerFor(policy.model)
  let name = options.model
  let provider = options.provider
  if (!name) {
    const offered = [...new Set([present ?? [], ...PROVIDERS.keys()].flat())]
    const labels = Object.fromEntries(offered.map((each) => [each, providerNamed(each).label]))
    provider ??= (await dialog.choose('Whose model should Remit use?', labels)) ?? ''
    const usual = provider === present ? policy.model : providerNamed(provider).hosted?.model
    name = await dialog.text('Which model?', usual, (answer) =>
      answer ? undefined : 'Name the model, as its server does.',
    )
    if (!name) throw new Error('Name the model, as its server does: give --model.')
  }
  if (provider) {
    providerNamed(provider)
    if (providerFor(name) !== provider && !name.startsWith(`${provider}/`))
      name = `${provider}/${name}`
  }

  const isKnown = providerFor(name) !== undefined
  if (isKnown && !options.modelPrice && !options.modelContext) return { name }
  provider ??=
    providerFor(name) ?? [...PROVIDERS.keys()].find((each) => name.startsWith(`${each}/`))
  if (!provider)
    throw new Error(`The catalogue has no model ${name}. Correct it, or give --provider.`)
  return { name, entry: await askEntry(setUp, provider, isKnown) }
}

/** What the catalogue does not know. */
async function askEntry({ dialog, options }: SetUp, provider: string, isKnown: boolean) {
  const isFree = !providerNamed(provider).hosted && provider !== 'compatible'
  const ask: (...question: Parameters<Dialog['text']>) => Promise<string | undefined> = async (
    ...question
  ) => (isKnown ? undefined : dialog.text(...question))
  const price =
    options.modelPrice ??
    (await ask(
      'Its price in dollars per million tokens: input, cached input, output',
      isFree ? '0,0,0' : '',
      (answer) =>
        parsePrice(answer)
          ? undefined
          : 'Give three numbers, such as 2,0.5,8. For a free model, give 0,0,0.',
    ))
  const context =
    options.modelContext ??
    (await ask('The size of its context, in tokens', '128000', problemWithContext))

  const entry: ModelEntry = { provider }
  if (price !== undefined) {
    entry.price = parsePrice(price)
    if (!entry.price) {
      throw new Error(
        'The model needs a price: give --model-price INPUT,CACHED,OUTPUT, such as 2,0.5,8.',
      )
    }
  }
  if (context !== undefined) {
    const problem = problemWithContext(context)
    if (problem) throw new Error(problem)
    entry.contextTokens = Number(context)
  }
  return entry
}

function parsePrice(text: string): ModelEntry['price'] {
  const rates = text.split(',').map((each) => Number(each.trim() || NaN))
  const [input = NaN, cachedInput = NaN, output = NaN] = rates
  const isValid = rates.length === 3 && rates.every((rate) => rate >= 0 && rate < Infinity)
  return isValid ? { input, cachedInput, output } : undefined
}

const problemWithContext = (text: string) =>
  /^\d{4,9}$/.test(text) ? undefined : 'Give the context as a number of tokens, such as 32768.'

const problemWithUrl = (text: string) =>
  /^https?:$/.test(URL.parse(text)?.protocol ?? '')
    ? undefined
    : 'Give an address such as http://localhost:8000/v1.'

async function askVariables(
  { dialog, environment }: SetUp,
  name: string,
  options: InitOptions,
): Promise<Env> {
  const provider = providerNamed(name)
  const { label, hosted } = provider
  const { keyVariable, urlVariable } = variablesOf(provider)

  let url = options.modelUrl ?? environment[urlVariable]
  if (!options.modelUrl && (!hosted || HAS_REGIONS.includes(name))) {
    const answer = await dialog.text(
      `${label}: its base URL`,
      url ?? hosted?.baseUrl,
      problemWithUrl,
    )
    url = answer === hosted?.baseUrl ? undefined : answer
  }
  if (!hosted && !url)
    throw new Error(`Remit needs its address: give --model-url or ${urlVariable}.`)

  const known = environment[keyVariable]
  const source = hosted ? `from ${hosted.console}` : 'empty for none'
  const key =
    options.modelKey ||
    (await dialog.secret(
      `${label}: its API key (${known ? 'Enter keeps the present one' : source})`,
    )) ||
    known
  if (hosted && !key) {
    throw new Error(
      dialog.attended
        ? `${label} needs an API key. Give one, or choose another provider.`
        : `Remit needs a model key: give --model-key or ${keyVariable}, or choose another --provider.`,
    )
  }
  return { [urlVariable]: url, [keyVariable]: key }
}

/** Sets a Policy's model, and leaves the rest as it was written. */
export function withModel(yaml: string, { name, entry = {} }: Choice): string {
  const document = parseDocument(yaml)
  if (!isMap(document.contents)) Object.assign(document, { contents: document.createNode({}) })
  document.set('model', name)
  for (const [key, value] of Object.entries(entry)) document.setIn(['models', name, key], value)
  return document.toString()
}
