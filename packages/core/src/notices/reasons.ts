// Why the router did what it did with a Trigger. A Decision stores its reason in both languages.
import { bilingual, sentences } from '../text.ts'
import { shownState, isHeld } from '../ticket.ts'
import type { TicketCommand } from '../trigger.ts'
import { STATES } from './chinese.ts'
import type { NextSteps } from './notice.ts'

const theRules = (names: string[]) => `the Rule${names.length > 1 ? 's' : ''} ${names.join(', ')}`

export const REASONS = {
  isFact: bilingual('It reports what happened.', '它只是报告发生了什么。'),
  notServed: bilingual('The Policy does not serve this place.', '策略没有包含这个位置。'),
  bySelf: bilingual('Remit wrote it.', '这是 Remit 自己写的。'),
  isEmpty: bilingual('It says nothing.', '它没有内容。'),
  byBot: bilingual('A bot wrote it.', '这是机器人写的。'),
  byReviewBot: bilingual('A listed review bot wrote it.', '这是策略所列的评审机器人写的。'),
  byStranger: bilingual('The sender may not ask for work here.', '发送者无权在这里提需求。'),
  isAction: bilingual('A person chose this command.', '有人选择了这个命令。'),
  wasRecalled: bilingual('It was recalled.', '它已被撤回。'),
  isLateEdit: bilingual(
    'It is an edit of a message that was already acted on.',
    '这是对一条已处理消息的编辑。',
  ),
  isCommand: bilingual('It is only a command word.', '它只是一个命令词。'),
  isAimedCommand: bilingual('It is a command word and a Ticket.', '它是一个命令词加一个工单编号。'),
  addressesRemit: bilingual('It addresses Remit.', '它是对 Remit 说的。'),
  addressesTicket: bilingual(
    "It addresses Remit in a Ticket's Thread.",
    '它是在工单的话题里对 Remit 说的。',
  ),
  addressesOther: bilingual('It addresses somebody else.', '它是对别人说的。'),
  addressesNobody: bilingual('It does not address Remit.', '它不是对 Remit 说的。'),
  mentionIsQuoted: bilingual(
    "Remit's name is only in a quotation, code or a link, where it is no mention.",
    'Remit 的名字只出现在引用、代码或链接里，不算提及。',
  ),
  needsMention: bilingual(
    'Remit acts here only when it is mentioned.',
    '在这里，只有被提及时 Remit 才会处理。',
  ),
  isFollowUp: bilingual(
    "It follows up in a Ticket's own Thread.",
    '它是工单自己话题里的后续消息。',
  ),
  answersQuestion: bilingual("It answers Remit's question.", '它回答了 Remit 的问题。'),
  waitsForRules: bilingual('It waits to be judged by the Rules.', '它在等待按规则判定。'),
  waitsForEarlier: bilingual(
    'It waits until an earlier request here has been judged.',
    '它在等待这里更早的需求判定完毕。',
  ),
  mayBeLasting: bilingual(
    'It follows up, and may also be about notes or the Policy.',
    '它是后续消息，也可能涉及笔记或策略。',
  ),
  modeIsOff: bilingual(
    "The Policy's mode is off, so no Rule reads it.",
    '策略的总模式为 off，因此没有规则会读取它。',
  ),
  noRuleLooks: bilingual('No Rule looks at it.', '没有规则关注它。'),
  noRuleLooksNow: bilingual('No Rule looks at it any more.', '已没有规则关注它。'),
  noRuleFits: bilingual('The judge found that no Rule fits.', '判定结果是没有规则适用。'),
  noRuleFires: bilingual('No Rule fires.', '没有规则被触发。'),
  editedBeforeJudging: bilingual('It was edited before it was judged.', '它在判定之前被编辑过。'),
  threadHasTicket: bilingual('Its Thread has a Ticket by now.', '它的话题现在已有工单。'),
  scheduleIsDue: bilingual('Its schedule came round.', '定时任务的时间到了。'),
  defaultBranchFails: bilingual('CI failed on the default branch.', '默认分支的 CI 失败了。'),
  pullRequestIsReady: bilingual('The pull request is ready for review.', '这个 PR 可以评审了。'),
  pullRequestIsOwn: bilingual(
    'Remit does not review its own pull request.',
    'Remit 不评审自己的 PR。',
  ),
  pullRequestIsClosed: bilingual('The pull request is already closed.', '这个 PR 已经关闭。'),
  pullRequestIsForeign: bilingual(
    'The pull request is from a stranger, a bot or a fork, and the Rule does not have `strangers: true`.',
    '这个 PR 来自外部人员、机器人或 fork，而规则没有设置 `strangers: true`。',
  ),
  foreignNeedsPerson: bilingual(
    'It is from a stranger, a bot or a fork, so a person must start the review.',
    '它来自外部人员、机器人或 fork，因此需要由人来启动评审。',
  ),
  strangerTookPart: bilingual(
    'A stranger took part, so a person must start it.',
    '有外部人员参与，因此需要由人来启动。',
  ),
  ruleIsCapped: bilingual(
    'The Rule has reached its daily cap, so a person must start it.',
    '该规则已达到每日上限，因此需要由人来启动。',
  ),
  maybeHandled: bilingual(
    'It is from before the restore, and may have been handled already.',
    '它早于这次恢复，可能已被处理过。',
  ),
  ticketNotVisible: bilingual(
    'It names no Ticket that this place may see.',
    '它指的工单在这里不可见。',
  ),
  somebodySaidStop: bilingual('Somebody said stop.', '有人要求停止。'),
  botRoundsAreUsed: bilingual(
    'Review bots have had their rounds here.',
    '评审机器人在这里的轮数已用完。',
  ),
  ticketWaitsForPerson: bilingual('The Ticket waits for a person.', '工单在等人处理。'),
  changesNoTicket: bilingual('It changes no Ticket.', '它不影响任何工单。'),
  affectsPullRequest: bilingual("It bears on the Ticket's pull request.", '它与工单的 PR 有关。'),
  endsTicket: bilingual('It ends the Ticket.', '它结束了工单。'),
  requestWasRecalled: bilingual('The request was recalled.', '需求已被撤回。'),
  recallGrantedNothing: bilingual(
    'The recalled message granted no work.',
    '被撤回的消息没有授权任何工作。',
  ),
  threadIsUnreadable: bilingual(
    "Its Thread could not be read, for a reason that is in Remit's log. Try again.",
    '无法读取它的话题，原因见 Remit 的日志。请重试。',
  ),
  threadIsClosed: bilingual(
    'Its issue or pull request has been closed. Reopen that, and try again.',
    '它所在的 issue 或 PR 已关闭。请重新打开后再试。',
  ),
  messageHasChanged: bilingual(
    'Its message has been edited or deleted since, so it was not adopted.',
    '这条消息已被编辑或删除，因此没有接手。',
  ),
  judgedAgain: bilingual('It is being judged again.', '正在重新判定。'),
  takenAsNew: bilingual('It is now handled as a new message.', '现在把它当作新消息处理。'),

  rulesAreOff: (names: string[]) =>
    bilingual(
      `The mode of ${theRules(names)} was off.`,
      `规则 ${names.join('、')} 当时处于关闭状态。`,
    ),
  rulesFilterOut: (names: string[], filter: string) =>
    bilingual(
      `The \`${filter}\` filter of ${theRules(names)} left it out.`,
      `规则 ${names.join('、')} 的 \`${filter}\` 条件把它排除了。`,
    ),
  rulesSkipStrangers: (names: string[]) =>
    bilingual(
      `Without \`strangers: true\`, ${theRules(names)} left it out.`,
      `规则 ${names.join('、')} 没有设置 \`strangers: true\`，因此把它排除了。`,
    ),
  rulesAreElsewhere: (count: number) =>
    bilingual(
      `The \`repositories\` filter of ${count} Rule${count > 1 ? 's' : ''} left it out.`,
      `有 ${count} 条规则的 \`repositories\` 条件把它排除了。`,
    ),
  tooManyReplies: (cap: number) =>
    bilingual(
      `Remit has replied here ${cap} times within an hour, which is limits.repliesPerHour.`,
      `Remit 一小时内已在这里回复 ${cap} 次，达到 limits.repliesPerHour。`,
    ),
  tooLong: (most: number) =>
    bilingual(
      `It has more than ${most} characters, which is limits.messageCharacters.`,
      `它超过了 ${most} 个字符，即 limits.messageCharacters。`,
    ),
  tooManyTickets: (name: string, most: number) =>
    bilingual(
      `${name} may open ${most} Tickets in an hour, which is limits.ticketsPerHour.`,
      `${name} 每小时最多可创建 ${most} 个工单，即 limits.ticketsPerHour。`,
    ),
  stoppedWhileWaiting: (name: string) =>
    bilingual(
      `${name} said stop while it waited for the model's provider.`,
      `在等待模型服务期间，${name} 要求停止。`,
    ),
  noSuchProfile: (profile: string) =>
    bilingual(`The Policy has no Profile ${profile}.`, `策略中没有档位 ${profile}。`),
  isTrial: (profile: string) =>
    bilingual(`It asks for a trial of ${profile}.`, `它要求试用 ${profile}。`),
  ruleTicketRetried: (id: number) =>
    bilingual(
      `The Rule's Ticket ${id} had failed, and is tried again.`,
      `该规则的工单 ${id} 之前失败了，现在重试。`,
    ),
  ruleTicketIsOpen: (id: number) =>
    bilingual(`The Rule's Ticket ${id} is still open.`, `该规则的工单 ${id} 尚未结束。`),
  ticketIsOpen: (id: number) =>
    bilingual(`Ticket ${id} is still open here.`, `这里的工单 ${id} 尚未结束。`),
  ticketHoldsThread: (id: number) =>
    bilingual(
      `Ticket ${id} has its Thread, so a person must start it afterwards.`,
      `工单 ${id} 占用着它的话题，因此之后需要由人来启动。`,
    ),
  threadGotTicket: (id: number) =>
    bilingual(`Its Thread has Ticket ${id} by now.`, `它的话题现在已有工单 ${id}。`),
  alreadyProposed: (seq: number) =>
    bilingual(`Decision ${seq} proposes this work already.`, `决定 ${seq} 已提议过这项工作。`),
  decisionNotServed: (seq: number) =>
    bilingual(
      `Decision ${seq} is not about a repository that is served here.`,
      `决定 ${seq} 所涉及的仓库在这里不可用。`,
    ),
  judgeHasNotFailed: (seq: number) =>
    bilingual(`The judge has not failed on Decision ${seq}.`, `决定 ${seq} 的判定并没有失败。`),
  cannotBeMarked: (seq: number) =>
    bilingual(
      `Decision ${seq} is neither a judgement nor an ignored message, so it cannot be marked.`,
      `决定 ${seq} 既不是判定结果，也不是被忽略的消息，无法标记。`,
    ),
  marked: (seq: number, mark: 'right' | 'wrong') =>
    bilingual(
      `Decision ${seq} is marked ${mark}.`,
      `决定 ${seq} 已标记为${mark === 'right' ? '正确' : '错误'}。`,
    ),
  unmarked: (seq: number) =>
    bilingual(`Decision ${seq} has no mark now.`, `决定 ${seq} 的标记已清除。`),
  proposesNothing: (seq: number) =>
    bilingual(`Decision ${seq} proposes no work.`, `决定 ${seq} 没有提议任何工作。`),
  alreadyStarted: (seq: number, id: number) =>
    bilingual(
      `Decision ${seq} was started as Ticket ${id}.`,
      `决定 ${seq} 之前已作为工单 ${id} 启动。`,
    ),
  started: (seq: number, id: number) =>
    bilingual(`Decision ${seq} is started as Ticket ${id}.`, `决定 ${seq} 已作为工单 ${id} 启动。`),
  ruleIsGone: (name: string, repository: string) =>
    bilingual(
      `The Policy no longer has the Rule ${name} for ${repository}.`,
      `策略中已没有适用于 ${repository} 的规则 ${name}。`,
    ),
  notAStrangersRequest: (seq: number) =>
    bilingual(`Decision ${seq} is no stranger's request.`, `决定 ${seq} 不是外部人员的需求。`),
  nameRepository: (names: string[]) =>
    bilingual(
      `Name its repository: ${names.join(' or ')}.`,
      `请指明它的仓库：${names.join(' 或 ')}。`,
    ),
  adopted: (name: string, id: number, isNew: boolean) =>
    bilingual(
      `${name} adopted the request ${isNew ? 'as' : 'into'} Ticket ${id}.`,
      `${name} 接手了这个需求，${isNew ? '创建了' : '并入了'}工单 ${id}。`,
    ),
  movedOn: (id: number) =>
    bilingual(
      `Ticket ${id} has moved on since you saw it, so nothing was done. Look at it again.`,
      `工单 ${id} 在你看到之后已有变化，因此没有执行任何操作。请重新查看。`,
    ),

  notApplicable(command: TicketCommand, id: number, steps: NextSteps) {
    const { status, commands, hasUnpublishedChange } = steps
    if (steps.remark === 'still-capped') {
      return bilingual(
        `Ticket ${id} cannot go on, as the daily cap is still reached. Continue it after 00:00 UTC, or raise limits.personDailyCost or limits.dailyCost in the Policy.`,
        `每日费用上限仍未解除，工单 ${id} 无法继续。请在 UTC 零点之后继续，或在策略中调高 limits.personDailyCost 或 limits.dailyCost。`,
      )
    }
    const state = shownState(status)
    const options = [...commands, ...(isHeld(status) ? [] : ['answer'])]
    return sentences(
      bilingual(
        `\`${command}\` does not apply to Ticket ${id}: its state is ${state}.`,
        `\`${command}\` 不适用于工单 ${id}：它的状态是“${STATES[state]}”。`,
      ),
      hasUnpublishedChange &&
        bilingual('It has an unpublished change.', '它有一份尚未发布的改动。'),
      status.state !== 'ended' &&
        bilingual(`You can: ${options.join(', ')}.`, `可用的操作：${options.join('、')}。`),
    )
  },
}
