import { dollars } from '@remit/core/amounts'
import type { Explanation, JudgeSpending, PauseState, RuleView } from '@remit/router'
import type { Command } from 'commander'
import { api } from '../api-client.ts'
import { describeDecision } from '../terminal/describe-decision.ts'
import { percent, print, printJson } from '../terminal/print.ts'
import { table } from '../terminal/table.ts'

interface Json {
  json?: boolean
}

export function addJudgingCommands(program: Command): void {
  program
    .command('rules')
    .description("list the Rules with their precision, and the judge's spending")
    .option('--json', 'print JSON')
    .option('--limit <n>', 'how many', '1000')
    .action(listRules)

  program
    .command('explain [trigger]')
    .description('say why Remit reacted, or did not, to a Trigger id or a comment URL')
    .option('--messages <file>', 'instead, take JSON Lines of messages through the gate, offline')
    .option('--json', 'print JSON')
    .action(
      async (trigger: string | undefined, { messages, json }: Json & { messages?: string }) => {
        if (trigger && !messages) return explainTrigger(trigger, { json })
        if (messages && !trigger) return explainMessages(messages, { json })
        throw new Error('Give either a Trigger id or comment URL, or --messages FILE.')
      },
    )

  program
    .command('eval <file>')
    .description('measure the judge, on the real model, against JSON Lines of labelled messages')
    .option('--policy <file>', 'use its Rules, Profiles and judge instead of the default ones')
    .option('--json', 'print JSON')
    .action(async (file: string, options: Json & { policy?: string }) => {
      const { runEval } = await import('./eval.ts')
      await runEval(file, options)
    })

  program
    .command('pause')
    .description('hold all Evals and Runs, and lose nothing')
    .action(async () => {
      await api<PauseState>('PUT', '/pause', { paused: true })
      print('Paused. Runs are saving their work, and new requests will wait for `remit resume`.')
    })

  program
    .command('resume')
    .description('go on with all that was held')
    .action(async () => {
      await api<PauseState>('PUT', '/pause', { paused: false })
      print('Resumed.')
    })
}

async function listRules({ json, limit }: Json & { limit: string }) {
  if (!/^[1-9]\d*$/.test(limit)) throw new Error('--limit takes a whole number above 0.')
  const rules = (await api<RuleView[]>('GET', '/rules')).slice(0, Number(limit))
  if (json) return printJson(rules)
  const listed = table(rules, {
    rule: (rule) => rule.name,
    mode: (rule) => rule.mode,
    found: (rule) => rule.found,
    started: (rule) => rule.started,
    marked: (rule) => rule.marked,
    precision: (rule) => percent(rule.precision),
    what: (rule) => rule.description,
  })
  const { todayMicros, capMicros } = await api<JudgeSpending>('GET', '/judge/spending')
  print(rules.length > 0 ? listed : 'The Policy has no Rules.')
  print(`\nThe judge has spent ${dollars(todayMicros)} of ${dollars(capMicros)} today.`)
}

async function explainTrigger(trigger: string, { json }: Json) {
  const query = new URLSearchParams({ trigger }).toString()
  const versions = await api<Explanation[]>('GET', `/explain?${query}`)
  if (json) return printJson(versions)
  const told = versions.map(({ triggerId, decision }) =>
    decision
      ? describeDecision(decision)
      : `${triggerId} is stored, and has yet to pass the gate. If that lasts, see \`remit pending\`.`,
  )
  print(told.join('\n\n'))
}

async function explainMessages(file: string, { json }: Json) {
  const { explainCase } = await import('../cases/gate-case.ts')
  const { messageCase, readCases } = await import('../cases/read-cases.ts')
  const rows = readCases(file, messageCase).map(explainCase)
  if (json) return printJson(rows)
  print(
    table(rows, {
      id: (row) => row.id,
      addressed: (row) => (row.addressed ? 'yes' : 'no'),
      route: (row) => row.route,
      reason: (row) => row.reason,
    }),
  )
}
