import { PROVIDERS } from '@remit/models/providers'
import { Option, type Command } from 'commander'
import type { DoctorOptions } from '../doctor/doctor.ts'
import type { InitOptions } from '../init/set-up.ts'
import { INTEGRATIONS } from '../integrations.ts'
import { readEnvironment } from '../settings/environment.ts'
import { useNetwork } from '../settings/network.ts'
import { interruption } from '../terminal.ts'
import { localOptions } from './local-options.ts'

export function addSetUpCommands(program: Command): void {
  const initCommand = program
    .command('init')
    .description('set Remit up: address, model, integrations and a first Policy')
    .option('--url <address>', 'where teammates will open Remit')
    .option('--provider <name>', `who serves the model: ${[...PROVIDERS.keys()].join(', ')}`)
    .option('--model <name>', 'the model, such as claude-sonnet-5')
    .option(
      '--model-key <key>',
      "the provider's API key; by default its variable, such as DEEPSEEK_API_KEY",
    )
    .option('--model-url <address>', "the provider's base URL, for a server of your own")
    .option(
      '--model-price <input,cached,output>',
      'dollars per million tokens, for a model that the catalogue lacks',
    )
    .option('--model-context <tokens>', "the size of that model's context")
    .option('--repo <owner/name...>', 'add these repositories to the Policy')
    .option('--prepare <command>', 'their install command, or off')
    .option('--verify <command>', 'their test command, or off')
    .option('-y, --yes', 'ask nothing, as when there is no terminal')
    .action(async ({ yes, ...options }: InitOptions & { yes?: boolean }) => {
      const [{ init }, { atTerminal, hasTerminal, keepingAnswers, unattended }] = await Promise.all(
        [import('../init/init.ts'), import('../dialog.ts')],
      )
      const dialog = hasTerminal() && !yes ? keepingAnswers(atTerminal) : unattended
      const environment = useNetwork(readEnvironment())
      await init({ dialog, options, environment, signal: interruption() })
    })
  for (const { flag, description, conflicts = [] } of INTEGRATIONS.flatMap(
    (integration) => integration.init?.flags ?? [],
  )) {
    initCommand.addOption(new Option(flag, description).conflicts(conflicts))
  }

  const doctorCommand = program
    .command('doctor')
    .description('check the set-up, and name the fix for each failure; exits 1 if a check fails')
    .option(
      '--repo <path|owner/name>',
      'instead, install and test this repository as a Ticket would',
    )
    .addOption(
      new Option(
        '--live <owner/name|chat...>',
        'instead, try a scratch repository or a chat for real, and clean up; it asks first',
      ).conflicts('repo'),
    )
    .option('--yes', 'with --live, do not ask')
    .option('--json', 'print JSON')
    .action(async (options: DoctorOptions & { live?: string[]; yes?: boolean }) => {
      if (options.live) {
        const { liveDoctor } = await import('../doctor/live.ts')
        return liveDoctor(options.live, { ...options, version: program.version() ?? '' })
      }
      const { doctor } = await import('../doctor/doctor.ts')
      await doctor(options)
    })
  for (const option of localOptions()) doctorCommand.addOption(option.conflicts('live'))
}

export function addStartCommands(program: Command): void {
  program
    .command('start')
    .description('run the router and a worker on this machine')
    .option('--policy <file>', 'apply this Policy first')
    .action(async (options: { policy?: string }) => {
      const { start } = await import('../serve/start.ts')
      await start(options)
    })

  program
    .command('router')
    .description('run one of several routers, on a shared Postgres')
    .option('--policy <file>', 'apply this Policy first')
    .action(async (options: { policy?: string }) => {
      const { router } = await import('../serve/start.ts')
      await router(options)
    })

  program
    .command('worker')
    .description('run one of several workers, on a shared Postgres')
    .action(async () => {
      const { worker } = await import('../serve/start.ts')
      await worker()
    })

  program
    .command('demo')
    .description('watch a mention become a pull request, with no account or key')
    .option('--once', 'exit when the story ends, non-zero if a step did not happen')
    .option('--live', 'use the real model, with DEEPSEEK_API_KEY, instead of the scripted one')
    .action(async (options: { once?: boolean; live?: boolean }) => {
      const { demo } = await import('../demo.ts')
      await demo(options)
    })
}

export function addBackupCommands(program: Command): void {
  program
    .command('backup')
    .description('save the whole database, even while Remit runs; `env` is not included')
    .argument('<file>', 'where to write it, or - for stdout')
    .action(async (file: string) => {
      const { backUp } = await import('../backup.ts')
      await backUp(file)
    })

  program
    .command('restore')
    .description('fill an empty database from a backup')
    .argument('<file>', 'the backup, or - for stdin')
    .option('--move', 'the original has not run since the backup')
    .action(async (file: string, { move = false }: { move?: boolean }) => {
      const { restore } = await import('../backup.ts')
      await restore(file, move)
    })
}
