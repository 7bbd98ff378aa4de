import { isApprovable, passableFinding } from '../mandate.ts'
import type { AbandonedWait } from '../outage.ts'
import { code, count, dollars } from '../text.ts'
import { awaitedSibling, shownState, type SiblingWait, type TicketState } from '../ticket.ts'
import { utcMinute, whereFound, type Catalogue } from './catalogue.ts'

const STATES = {
  queued: 'Queued',
  running: 'Working',
  transient: "Waiting for the model's provider",
  'bad-key': "Waiting for a valid key for the model's provider",
  'no-balance': "Waiting for credit with the model's provider",
  review: 'Waiting for review',
  answer: 'Waiting for an answer',
  plan: 'Waiting for a go-ahead on its plan',
  sibling: 'Waiting for another Ticket',
  budget: 'Out of budget',
  'no-progress': 'Stopped for making no progress',
  'turn-limit': 'Stopped at the limit for one turn',
  'daily-cap': 'Stopped at the daily cap',
  scope: 'Waiting for a decision on scope',
  unpublished: 'Has a change that is not published',
  failed: 'Failed',
  idle: 'Done',
  stopped: 'Stopped',
  merged: 'Merged',
  closed: 'Closed',
  dismissed: 'Ended',
  expired: 'Ended after a long silence',
}

const SIBLING_PROBLEMS = {
  failed: 'has failed',
  stopped: 'is stopped',
  ended: 'has ended',
  'no-change': 'has published nothing',
}

const awaited = ({ ticketId, until }: SiblingWait) =>
  `the pull request of Ticket ${ticketId} to ${until === 'opened' ? 'open' : 'be merged'}`

function describeState(status: TicketState): string {
  const sibling = awaitedSibling(status)
  if (!sibling) return STATES[shownState(status)]
  const problem = sibling.problem ? `, but that Ticket ${SIBLING_PROBLEMS[sibling.problem]}` : ''
  return `Waiting for ${awaited(sibling)}${problem}`
}

const LIMITS = {
  cost: "this Ticket's cost limit",
  tokens: "this Ticket's token limit",
  time: "this Ticket's time limit",
  steps: 'the step limit for one turn',
  'tool-calls': 'the tool call limit for one turn',
  'person-daily': "the requester's daily cap",
  'deployment-daily': "this deployment's daily cap",
}

const waitedInVain = ({ provider, minutes, until }: AbandonedWait) =>
  until
    ? `The model's provider, ${code(provider)}, takes no call until ${utcMinute(until)}, which is longer than I wait.`
    : `The model's provider, ${code(provider)}, still fails after ${minutes > 1 ? `${count(minutes)} minutes` : 'several tries'}, so I have stopped waiting.`

export const english: Catalogue = {
  status: ({ id, title, status, profile, spent, heldMicros, budget, pullRequest }, mention) =>
    [
      `**Ticket ${id}: ${title}**\n\n${describeState(status)}`,
      pullRequest && `[pull request ${pullRequest.number}](${pullRequest.url})`,
      `Profile ${code(profile)}`,
      `${dollars(spent.costMicros)} of ${dollars(budget.costMicros)}`,
      spent.estimatedMicros && `${dollars(spent.estimatedMicros)} of it estimated`,
      heldMicros && `${dollars(heldMicros)} held for an open call`,
      status.state === 'running' && `${code(`${mention} stop`)} stops it`,
      awaitedSibling(status) && `${code(`${mention} start anyway`)} starts it now`,
    ]
      .filter(Boolean)
      .join(' · '),

  published: ({ number, url }, opened, commit) =>
    opened
      ? `I opened [pull request ${number}](${url}).`
      : `I pushed ${commit} to [pull request ${number}](${url}).`,

  verification(verification) {
    switch (verification.result) {
      case 'passed':
        return `**Verified:** ${code(verification.command)} passed on a clean checkout.`
      case 'failed':
        return `**Verification failed:** ${code(verification.command)} did not pass on a clean checkout.`
      case 'not-configured':
        if (verification.cause) {
          return `**Not verified:** ${code(verification.command)}, which Remit detected, cannot run here, even without this change.`
        }
        if ('command' in verification) {
          return `**Not verified:** ${code(verification.command)} exits with 0, but is no longer the same check.`
        }
        if (verification.isOff) return '**Not verified:** `verify` is off for this repository.'
        return verification.unmatched
          ? '**Not verified:** there is no `verify` command for the paths that changed.'
          : null
    }
  },
  noTests:
    '**Not verified:** Remit found no tests to run. To name a command, set `verify` for this repository in the Policy.',

  planWaits: (mention) =>
    `This is a plan, and nothing is changed yet. ${code(`${mention} go ahead`)} starts the work. Or tell me what to do differently.`,
  siblingStuck: (id, sibling, mention) =>
    `Ticket ${id} waits for ${awaited(sibling)}, but that Ticket ${SIBLING_PROBLEMS[sibling.problem]}. ${sibling.problem === 'ended' ? 'It will not start by itself.' : 'It still starts by itself if that changes.'} ${code(`${mention} start anyway`)} starts it now.`,

  unchanged: 'No change was published with this reply.',
  spent: ({ costMicros, tokens, estimatedMicros }) =>
    `Cost so far: ${dollars(costMicros)} (${count(tokens)} tokens)${estimatedMicros ? `, of which ${dollars(estimatedMicros)} is estimated` : ''}.`,

  onBase: {
    passed: 'It passes without this change.',
    failed:
      'The command also fails without this change. I did not compare the two failures, so the change may add one of its own.',
  },

  ifMisdetected:
    'Remit detected this command. If the tests are run in another way, set `prepare` and `verify` for this repository in the Policy.',

  causes: (names) => ({
    tool: {
      cause: `The sandbox has no ${names.map(code).join(', ')}.`,
      fix: 'Install it on the `PATH` of the user who runs Remit, and restart Remit. Or, in the Policy, set `prepare` or an `image` that has it.',
    },
    host: {
      cause: `The sandbox may not reach ${names.map(code).join(', ')}.`,
      fix: "Add it to the repository's `hosts` in the Policy.",
    },
    version: {
      cause: 'It needs another version of a toolchain.',
      fix: 'Install that version for the user who runs Remit, and restart Remit. Or, in the Policy, set an `image` that has it.',
    },
    service: {
      cause: 'It needs a service, such as a database, that is not running.',
      fix: "Add it to the repository's `services` in the Policy, or set `verify` to tests that do not need it.",
    },
    package: {
      cause: 'It needs a package that is not installed.',
      fix: 'Set `prepare` in the Policy to a command that installs it, or set `image` for a system library.',
    },
    'no-tests': {
      cause: 'It found no tests.',
      fix: 'Set `verify` in the Policy to the command that runs them, or to `off`.',
    },
    timeout: {
      cause: 'It did not finish in time.',
      fix: 'Raise `timeoutMinutes` in the Policy, or set `verify` to a shorter command.',
    },
    limit: {
      cause: 'It passed a limit of the sandbox.',
      fix: "Raise the repository's `sandbox` limit that the output names, in the Policy.",
    },
    install: {
      cause: 'Installing the dependencies failed.',
      fix: 'Fix what the output says, or set `prepare` in the Policy to a command that works.',
    },
  }),

  hookFailure: ({ hook, command, hasRun }) =>
    hasRun
      ? `**The repository's ${hook} hook failed:** ${code(command)} did not pass on this change.`
      : `**The repository's commit hooks could not run here** (${code(hook)}), so they have not checked this change.`,
  hooksAdvice: 'To skip the hooks, set `hooks: off` for this repository in the Policy.',

  unpinned: ({ tool, version, pin }) =>
    `${code(pin.file)} asks for ${tool} ${code(pin.wanted)}, which is not installed. ${version ? `Version ${version} was used.` : ''}`.trim(),

  blocked: (hosts) =>
    `My sandbox was not allowed to reach ${hosts.map(code).join(', ')}. If the work needs that, an admin can allow it in the Policy:`,

  overLimit: {
    messageCharacters: (most) =>
      `I have not acted on this message, as it has more than ${most} characters (${code('limits.messageCharacters')}). Send a shorter one, and put long material in a file.`,
    ticketsPerHour: (most) =>
      `I have not started this, as one person may open ${most} Tickets in an hour (${code('limits.ticketsPerHour')}). Ask again later. Your other Tickets still take follow-ups.`,
  },

  whyNewPullRequest: {
    fork: 'I cannot push to a fork, so the new pull request holds its commits and mine.',
    'default-branch': 'This pull request comes from the default branch, to which I never push.',
    base: 'This pull request comes from a base branch, to which I never push.',
    protected: 'This branch is protected, so my change comes as a pull request into it.',
    unverified: 'I put no failing change on your branch, so it comes as a draft into it.',
  },

  missingContent: {
    kinds: {
      submodule: 'Missing submodules:',
      lfs: 'Git LFS files without their content:',
      dependency: 'Missing git dependencies:',
    },
    causes: {
      'not-allowed':
        "Remit fetches only repositories on the same host that are public or that the Policy serves. Add the repository to `repositories` in the Policy and to this repository's `readPrivate`, and give Remit access to it. One on another host needs a copy on this one.",
      private:
        "It is private, and an agent could show its code here to people who have no access to it. To allow that, list it under this repository's `readPrivate` in the Policy.",
      'not-on-base':
        'Remit takes addresses only from the base branch, which has none for this. Merge the change that adds the address first.',
      'not-found': 'The server does not have this commit or object. Push it there.',
      'too-large':
        'The content does not fit in the sandbox. Raise `sandbox.diskMegabytes` in the Policy.',
      local:
        'The upload of a local repository does not include this. Ask on the hosted repository instead.',
      failed: 'The download failed. Remit tries again at the next follow-up.',
    },
    unnamed: {
      submodules: 'Submodules were not checked out.',
      lfs: 'Git LFS files were pointers, without their content.',
    },
  },

  overlaps: {
    with: ({ number, url }, paths) =>
      `This conflicts with [pull request ${number}](${url}) in ${paths.join(', ')}.`,
    others: 'It conflicts with further pull requests too.',
    advice: 'Merge any one of them, and I will bring the rest up to date.',
  },

  obstacle: ({ kind, why }) =>
    [
      why === 'tried' ? 'I found no change that helps,' : 'I have used up my rounds of repair,',
      'so this needs a person. Fix it, or tell me what to try.',
      kind === 'ci' ? 'These checks fail:' : 'These files conflict with the base branch:',
    ].join(' '),

  noBase: (repository, { branch, chosenBy }) =>
    chosenBy === 'policy'
      ? `The Policy's ${code('base')} for ${code(repository)} is ${code(branch)}, and there is no such branch. Name another, or have an admin correct the Policy.`
      : `${code(repository)} has no branch ${code(branch)}, and a pull request cannot go into a tag or a commit. Which branch should it go into?`,

  titleKept: (title) =>
    `Somebody has edited the title, so I left it. I would now call it ${code(title)}.`,

  credits: {
    person: (who) => `Requested by ${who ?? 'a teammate'}`,
    rule: (name) => `Started by the Rule ${name}`,
  },

  tooLate: (branch, mention) =>
    `The pull request was merged or closed before my last change reached it. The change is kept on the branch ${code(branch)}; mention ${code(mention)} if you want it as a new pull request.`,

  halted(reason, mention, isAllKept) {
    const kept = isAllKept ? 'The work so far is kept; ' : ''
    const say = (command: string) => code(`${mention} ${command}`)
    switch (reason.kind) {
      case 'budget':
        return reason.limit.endsWith('daily')
          ? `I reached ${LIMITS[reason.limit]}. ${kept}${say('continue')} resumes it after 00:00 UTC, or once the Policy allows more.`
          : `I reached ${LIMITS[reason.limit]}. ${kept}${say('continue')} grants the same budget again.`
      case 'no-progress':
        return `I stopped, because my last steps moved neither the change nor its verification. ${kept}${say('continue')} resumes it.`
      case 'stopped':
        return `Stopped. ${say('continue')} resumes the work. If any of it cannot be saved, I will say so.`
      case 'refused': {
        const finding = passableFinding(reason.violations)
        if (finding) {
          return `I pushed nothing, because the change seems to hold a secret. Tell me what to change. If the first finding, in ${whereFound(finding) ?? "a commit's message"}, is no secret, ${say('not-secret')} passes that one alone.`
        }
        if (reason.violations.some(({ kind }) => kind === 'mask')) {
          return 'I pushed nothing, because the change has my mask in the place of a secret. Tell me to restore that line.'
        }
        return isApprovable(reason.violations)
          ? `I pushed nothing, because the change is outside this Ticket's Mandate. Tell me what to change, or allow exactly this change with ${say('approve')}.`
          : 'I pushed nothing, because the change breaks a rule that no approval can lift. Tell me what to change.'
      }
      case 'unpublished':
        return `I ended with a change that is not published. The panel and ${code('remit diff')} show it. ${say('publish')} checks, verifies and publishes it as it is, and ${say('discard')} throws it away. Or tell me what to do.`
      case 'unauthorised':
        return `I did not go on, because ${code(reason.actor)} may no longer ask for work here. Someone who may can take over with ${say('continue')}.`
      case 'provider-error':
        return `${reason.waited ? waitedInVain(reason.waited) : "The model's provider failed."} ${kept}${say('retry')} tries again.`
      case 'cut-off':
        return `I stopped, because the model's answers kept being cut off at their token limit. ${kept}${say('retry')} tries again. Asking for less at a time may help.`
      case 'crashed':
        return `I could not finish. ${kept}${say('retry')} tries again.`
      default:
        return null
    }
  },

  outage({ provider, cause, keyVariable }, mention) {
    const problem = {
      transient: 'is failing or limiting my calls. I am waiting, and will go on by myself',
      'bad-key': `has no valid key from Remit. I am waiting, and will go on by myself once an admin has set ${code(keyVariable)} and restarted Remit`,
      'no-balance':
        'says that the account is out of credit. I am waiting, and will go on by myself once it is topped up',
    }
    return `The model's provider, ${code(provider)}, ${problem[cause]}. There is no need to ask again, and ${code(`${mention} stop`)} still works.`
  },

  notJudged: (waited, mention) =>
    `${waitedInVain(waited)} Nothing has started. ${code(`${mention} retry`)} tries again.`,

  setAside:
    'I set aside some work in a stash, another branch or a linked worktree. It is not published and not in the diff, and `publish` and `discard` leave it alone. Tell me if you want it.',

  unsaved: {
    lead: 'Some of the work could not be saved.',
    'too-large': 'These files were left out, to keep unpublished work within 32 MiB:',
    unreadable: 'These files could not be read:',
    submodule: 'Changes inside a submodule are not saved:',
    credential: 'Changes to a hidden credential file are not saved:',
    'linked-worktree':
      'These linked git worktrees were in a temporary directory, so any uncommitted edits in them are not saved:',
    'local-state': 'Stashes, other local branches and any unfinished rebase are lost.',
    repository:
      "The checkout's git directory was damaged. Its files are saved, but the commits, stashes and branches made since the last checkpoint are lost.",
    worktree: 'The checkout could not be read, so its changes since the last checkpoint are lost.',
    session:
      "The agent's log could not be read, so it will not remember its steps since the last checkpoint.",
    steps: 'The Run ended before it could save, so its steps since the last checkpoint are lost.',
  },

  unsubmitted: (publisher) =>
    `The agent did not submit this change, so it may be unfinished. ${publisher === null ? 'A teammate' : code(publisher)} had it published as it is.`,

  which:
    'Which Ticket do you mean? Use its button, or reply in its thread. If it shares that, put its number after the command.',

  pullRequestClosed: ({ number, url }, merged) =>
    `[Pull request ${number}](${url}) was ${merged ? 'merged' : 'closed without being merged'}.`,

  signIn: (url) =>
    `[Open Remit](${url})\n\nThis link signs you in once, within 15 minutes. Do not pass it on.`,
  unserved: "I am not set up to take work here. An admin can change that in Remit's Policy:",

  digest: {
    pending: 'Waiting for a person',
    proposals: 'New proposals',
    kinds: {
      ...STATES,
      ci: 'CI fails',
      conflict: 'Has a conflict',
      'not-judged': 'Could not be judged',
      'maybe-handled': 'May have been handled before the restore',
      'maybe-finished': 'May have finished before the restore',
      'not-read': 'Could not be read',
      'not-sent': 'A reply could not be sent',
      question: 'The judge has a question',
      stranger: 'Asked by someone who may not',
      note: 'A note is proposed',
      draft: 'A change to the Policy is drafted',
    },
  },

  unread: (messages) =>
    messages === 1
      ? 'One message is still unread, and will be read then.'
      : `${messages} messages are still unread, and will be read then.`,

  unshown: {
    lead: 'The diff cannot show all of these files. An approval also covers the content that you cannot see:',
    binary: (path) => `${code(path)} is binary.`,
    'too-long': (path) => `${code(path)} has a change that is too long.`,
    hidden: (path) => `${code(path)} may be a credential file.`,
  },

  diffNotes: {
    omitted(cause, bytes, objectId) {
      const what = {
        binary: 'Binary content',
        'too-long': 'Content of this size',
        hidden: 'A credential file',
      }
      return `${what[cause]} cannot be displayed: ${bytes} bytes, git object ${objectId}`
    },
    decoded: (encoding) => `${encoding} text, shown decoded`,
    lfs: 'A Git LFS pointer. The content that it stands for cannot be displayed',
    cut: 'The rest of this change is too long to display',
  },

  violation(violation) {
    switch (violation.kind) {
      case 'read-only':
        return 'The Mandate is read-only.'
      case 'outside-paths':
        return `${code(violation.path)} is outside the allowed paths.`
      case 'excluded':
        return `${code(violation.path)} was excluded by the request.`
      case 'protected':
        return violation.affects
          ? `${code(violation.path)} changes how ${code(violation.affects)} is checked out, and that file may not be changed.`
          : `${code(violation.path)} is protected.`
      case 'unapproved-history':
        return `An earlier commit has content in ${code(violation.path)} that nobody approved. Squash the commits, so that only the approved content is published.`
      case 'symlink':
        return `${code(violation.path)} links to a place outside the repository's files.`
      case 'unknown-commit':
        return `The submodule ${code(violation.path)} is at a commit that its repository does not have. Remit cannot push to a submodule, so move it to a commit that is there.`
      case 'local-lfs':
        return `${code(violation.path)} is a Git LFS file, which Remit cannot deliver to a local repository. Leave it out of every commit.`
      case 'secret':
        return `${whereFound(violation) ?? 'The message'} in commit ${violation.commit.slice(0, 7)} holds a secret${violation.rule ? ` (rule ${code(violation.rule)})` : ''}.`
      case 'quotation':
        return `${whereFound(violation)} quotes a private chat, document or tool result, and the repository is public. Use other words, unless these are meant to be published.`
      case 'mask':
        return `${whereFound(violation)} in commit ${violation.commit.slice(0, 7)} has the mask that Remit shows in place of a secret. Restore the original text there.`
      case 'too-many-files':
      case 'too-many-lines':
      case 'too-many-bytes':
        return `The change has ${count(violation.count)} ${violation.kind.slice('too-many-'.length)}; the limit is ${count(violation.limit)}.`
      case 'message':
        return `The message of commit ${violation.commit.slice(0, 7)} would ping somebody or close another issue. Reword it with no \`@\` before a name, and no closing keyword before an issue's number.`
      case 'malformed':
        return `Git refuses the commits: ${code(violation.detail)}`
    }
  },

  more: (items) => `and ${count(items)} more`,

  nextSteps: {
    state: (status) => `This Ticket's state: **${describeState(status)}**.`,
    unpublishedChange: 'It has an unpublished change, which the panel shows.',
    commands(mention, isCapped) {
      const say = (command: string) => code(`${mention} ${command}`)
      return {
        stop: `${say('stop')} stops it.`,
        continue: `${say('continue')} resumes it${isCapped ? ' after 00:00 UTC, or once the Policy allows more' : ''}.`,
        'go-ahead': `${say('go ahead')} starts the planned work.`,
        'start-anyway': `${say('start anyway')} starts it without waiting.`,
        retry: `${say('retry')} tries again.`,
        approve: `${say('approve')} allows exactly the refused change.`,
        'not-secret': `${say('not-secret')} rules that the first finding is no secret.`,
        publish: `${say('publish')} checks, verifies and publishes the change.`,
        discard: `${say('discard')} throws the change away.`,
      }
    },
    message: 'You can tell me what to do in your own words.',
  },

  remarks: (mention) => ({
    help: [
      `Mention ${code(mention)} and say what you need: a fix, a change, a review or an answer. Later comments reach the same agent. These words, alone after the mention, are commands:`,
      '',
      '- `status`: state and spend',
      '- `stop`: stop at once, and keep the work',
      '- `continue`: go on after a stop, or with more budget',
      '- `retry`: try again after a failure',
      '- `go ahead`: carry out the plan, if you asked me to plan first',
      '- `start anyway`: start a Ticket that waits for another',
      '- `approve`: allow a change that was outside the Mandate',
      '- `publish`, `discard`: decide on a change that I left unpublished',
      '- `not-secret`: rule that the first finding of a refusal is no secret',
      '- `mute`: read only the comments that mention me, until `unmute`',
      '- `notes`: list what I remember. Tell me "from now on…" to add a note, or to draft a change to the Policy',
    ].join('\n'),
    'no-ticket': `There is no open Ticket here. Mention ${code(mention)} and say what you need.`,
    'nothing-to-continue': 'There is no stopped or unfinished turn to continue.',
    'no-plan': 'There is no plan that waits for a go-ahead.',
    'plan-not-ready': `The plan is not ready, so I have not started the work. Say ${code(`${mention} go ahead`)} once you have read it.`,
    'not-waiting': 'This Ticket is not waiting for another.',
    'held-sibling': `This Ticket waits for another. I kept your message, and will read it when it starts. ${code(`${mention} start anyway`)} starts it now.`,
    'nothing-to-retry': 'There is no failure to retry.',
    'approved-while-held': 'Your decision is recorded, but it does not resume the work.',
    'nothing-to-rule':
      "There is no finding here that can be ruled no secret. Remit's own credentials never can.",
    'nothing-to-approve': 'Nothing here can be settled by an approval.',
    'not-marked-ready':
      'This has passed its checks, but I was not allowed to take it out of draft. Please mark it ready for review.',
    'started-afresh':
      'I could not restore all of my earlier state, so I am going on from the pushed branch and a summary.',
    'not-allowed': 'That button works only for those who may ask for work here.',
    'login-directly':
      'I give sign-in links only in a direct message. Send me `login` there, or ask an admin for a token.',
    muted: `From now on I read only the comments here that mention me. ${code(`${mention} unmute`)} undoes this.`,
    unmuted: 'I am not muted here.',
    'not-judged': `I could not reach a decision on this request, so nothing has started. ${code(`${mention} retry`)} tries again.`,
    'missed-messages':
      'I was offline, and could not read all that was said here meanwhile. If you wrote to me and I do not react, please send it again.',
    'request-dropped':
      "I have dropped the request that was waiting for the model's provider. Ask again if you still want it.",
    'not-widened':
      "That needs more than this Ticket's Mandate allows, and I did not widen it. Say what should change, and where.",
    'quote-not-read':
      'I am not allowed to read the message that you replied to, so I have only your own words. Paste its text here and mention me. An admin can grant my app the scope `im:message.group_msg`.',
    'images-not-seen':
      'I have not seen every attached image: my model takes none, or one was too large or could not be fetched. If they matter, say in words what they show.',
    'too-busy': `I have replied here so often in the past hour that this may be a loop, so I am passing over new messages for now. Send yours again later; ${code(`${mention} stop`)} still works.`,
    'held-stopped': `This Ticket is stopped. I kept your message, and will read it after ${code(`${mention} continue`)}.`,
    'held-budget': `This Ticket is out of budget. I kept your message, and will read it after ${code(`${mention} continue`)}.`,
    'held-no-progress': `This Ticket stopped for making no progress. I kept your message, and will read it after ${code(`${mention} continue`)}.`,
    'held-turn-limit': `This Ticket reached the limit for one turn. I kept your message, and will read it after ${code(`${mention} continue`)}.`,
    'held-daily-cap': `This Ticket reached a daily cap. I kept your message, and will read it after ${code(`${mention} continue`)}.`,
    'still-capped': `I cannot go on, as the daily cap is still reached. Say ${code(`${mention} continue`)} after 00:00 UTC, or once an admin has raised ${code('limits.personDailyCost')} or ${code('limits.dailyCost')} in the Policy.`,
    'nothing-unpublished':
      '`publish` and `discard` apply only when I have ended my turn without submitting a change.',
    'ended-unpublished':
      'This Ticket has ended with a change that was never published. The panel still shows it. Mention me here if you want it as a new pull request.',
    discarded: 'The unpublished change is discarded.',
    'moved-on':
      'This Ticket has moved on since you saw it, so I did nothing. Look at what it waits for now, and say so again if you still mean it.',
    'ended-unanswered': `The Ticket ended before I could deal with this. Mention ${code(mention)} if it is still needed.`,
  }),
}
