import { isApprovable, passableFinding } from '../mandate.ts'
import type { AbandonedWait } from '../outage.ts'
import { code, count, dollars } from '../text.ts'
import { awaitedSibling, shownState, type SiblingWait, type TicketState } from '../ticket.ts'
import { utcMinute, whereFound, type Catalogue } from './catalogue.ts'

export const STATES = {
  queued: '排队中',
  running: '处理中',
  transient: '等待模型服务恢复',
  'bad-key': '等待有效的模型服务密钥',
  'no-balance': '等待模型服务账户充值',
  review: '等待评审',
  answer: '等待回答',
  plan: '等待确认计划',
  sibling: '等待另一个工单',
  budget: '预算已用完',
  'no-progress': '因没有进展而停止',
  'turn-limit': '已达到单轮上限',
  'daily-cap': '已达到每日费用上限',
  scope: '等待确认改动范围',
  unpublished: '有尚未发布的改动',
  failed: '失败',
  idle: '已完成',
  stopped: '已停止',
  merged: '已合并',
  closed: '已关闭',
  dismissed: '已结束',
  expired: '因长期无动静而结束',
}

const SIBLING_PROBLEMS = {
  failed: '已失败',
  stopped: '已停止',
  ended: '已结束',
  'no-change': '没有发布任何改动',
}

const awaited = ({ ticketId, until }: SiblingWait) =>
  `工单 ${ticketId} 的 PR ${until === 'opened' ? '创建' : '合并'}`

function describeState(status: TicketState): string {
  const sibling = awaitedSibling(status)
  if (!sibling) return STATES[shownState(status)]
  return `等待${awaited(sibling)}${sibling.problem ? `，但该工单${SIBLING_PROBLEMS[sibling.problem]}` : ''}`
}

const LIMITS = {
  cost: '此工单的费用',
  tokens: '此工单的 token ',
  time: '此工单的时间',
  steps: '单轮的步数',
  'tool-calls': '单轮的工具调用次数',
  'person-daily': '发起人的每日费用',
  'deployment-daily': '本部署的每日费用',
}
const UNITS = { 'too-many-files': '个文件', 'too-many-lines': '行', 'too-many-bytes': '字节' }

const waitedInVain = ({ provider, minutes, until }: AbandonedWait) =>
  until
    ? `模型服务 ${code(provider)} 在 ${utcMinute(until)} 之前不接受调用，超过了我的等待上限。`
    : `模型服务 ${code(provider)} 在${minutes > 1 ? ` ${count(minutes)} 分钟` : '多次尝试'}后仍然出错，我已停止等待。`

export const chinese: Catalogue = {
  status: ({ id, title, status, profile, spent, heldMicros, budget, pullRequest }, mention) =>
    [
      `**工单 ${id}：${title}**\n\n${describeState(status)}`,
      pullRequest && `[PR ${pullRequest.number}](${pullRequest.url})`,
      `档位 ${code(profile)}`,
      `已用 ${dollars(spent.costMicros)} / ${dollars(budget.costMicros)}`,
      spent.estimatedMicros && `其中 ${dollars(spent.estimatedMicros)} 为估算`,
      heldMicros && `另为进行中的调用预留 ${dollars(heldMicros)}`,
      awaitedSibling(status) && `发送 ${code(`${mention} 不用等了`)} 可立即开始`,
      status.state === 'running' && `发送 ${code(`${mention} 停止`)} 可停止`,
    ]
      .filter(Boolean)
      .join(' · '),

  published: ({ number, url }, opened, commit) =>
    opened ? `已创建 [PR ${number}](${url})。` : `已将 ${commit} 推送到 [PR ${number}](${url})。`,

  verification(verification) {
    switch (verification.result) {
      case 'passed':
        return `**已验证**：${code(verification.command)} 在干净的检出上通过。`
      case 'failed':
        return `**验证失败**：${code(verification.command)} 在干净的检出上未通过。`
      case 'not-configured':
        if (verification.cause) {
          return `**未验证**：自动识别的命令 ${code(verification.command)} 无法在此运行，没有此改动时也是如此。`
        }
        if ('command' in verification) {
          return `**未验证**：${code(verification.command)} 的退出码为 0，但它已不是原来的检查。`
        }
        if (verification.isOff) return '**未验证**：此仓库已关闭 `verify`。'
        return verification.unmatched ? '**未验证**：没有为改动的路径配置 `verify` 命令。' : null
    }
  },
  noTests:
    '**未验证**：Remit 没有找到可运行的测试。如需指定命令，请在策略中为此仓库设置 `verify`。',

  planWaits: (mention) =>
    `以上是计划，尚未做任何改动。发送 ${code(`${mention} 开始`)} 即按计划执行，也可以告诉我要怎么调整。`,
  siblingStuck: (id, sibling, mention) =>
    `工单 ${id} 在等待${awaited(sibling)}，但该工单${SIBLING_PROBLEMS[sibling.problem]}。${sibling.problem === 'ended' ? '它不会再自动开始。' : '如果情况改变，它仍会自动开始。'}发送 ${code(`${mention} 不用等了`)} 可立即开始。`,

  unchanged: '本次回复没有发布任何改动。',
  spent: ({ costMicros, tokens, estimatedMicros }) =>
    `累计费用：${dollars(costMicros)}（${count(tokens)} token）${estimatedMicros ? `，其中 ${dollars(estimatedMicros)} 为估算` : ''}。`,

  onBase: {
    passed: '没有此改动时，该命令可以通过。',
    failed: '没有此改动时该命令同样失败。我没有比较两次失败的内容，因此此改动仍可能引入新的失败。',
  },

  ifMisdetected:
    '此命令由 Remit 自动识别。如果测试应以其他方式运行，请在策略中为此仓库设置 `prepare` 和 `verify`。',

  causes: (names) => ({
    tool: {
      cause: `沙箱中没有 ${names.map(code).join('、')}。`,
      fix: '请将其安装到运行 Remit 的用户的 `PATH` 中并重启 Remit，或在策略中设置 `prepare` 或带有它的 `image`。',
    },
    host: {
      cause: `沙箱未获准访问 ${names.map(code).join('、')}。`,
      fix: '请在策略中将其加入该仓库的 `hosts`。',
    },
    version: {
      cause: '它需要其他版本的工具链。',
      fix: '请为运行 Remit 的用户安装该版本并重启 Remit，或在策略中设置 `image`。',
    },
    service: {
      cause: '它需要的服务（例如数据库）没有运行。',
      fix: '请在策略中将其加入该仓库的 `services`，或把 `verify` 设为不依赖它的测试。',
    },
    package: {
      cause: '它需要的软件包没有安装。',
      fix: '请在策略中把 `prepare` 设为能安装它的命令；如果是系统库，请设置 `image`。',
    },
    'no-tests': {
      cause: '它没有找到测试。',
      fix: '请在策略中把 `verify` 设为运行测试的命令，或设为 `off`。',
    },
    timeout: {
      cause: '它没有在限定时间内完成。',
      fix: '请调高策略中的 `timeoutMinutes`，或把 `verify` 设为耗时更短的命令。',
    },
    limit: {
      cause: '它超出了沙箱的限制。',
      fix: '请在策略中调高输出里提到的 `sandbox` 限制。',
    },
    install: {
      cause: '依赖安装失败。',
      fix: '请根据输出修复问题，或在策略中把 `prepare` 设为可用的命令。',
    },
  }),

  hookFailure: ({ hook, command, hasRun }) =>
    hasRun
      ? `**仓库的 ${hook} 钩子未通过**：${code(command)} 在这次改动上失败。`
      : `**仓库的提交钩子无法在这里运行**（${code(hook)}），因此没有检查这次改动。`,
  hooksAdvice: '如需跳过钩子，请在策略中为此仓库设置 `hooks: off`。',

  unpinned: ({ tool, version, pin }) =>
    `${code(pin.file)} 要求 ${tool} ${code(pin.wanted)}，但该版本没有安装。${version ? `实际使用的是 ${version}。` : ''}`,

  blocked: (hosts) =>
    `我的沙箱未获准访问 ${hosts.map(code).join('、')}。如果工作需要，管理员可以在策略中放行：`,

  overLimit: {
    messageCharacters: (most) =>
      `这条消息超过 ${most} 个字符（${code('limits.messageCharacters')}），我没有处理。请缩短后重发，较长的材料请放在文件里。`,
    ticketsPerHour: (most) =>
      `每人每小时最多可开 ${most} 个工单（${code('limits.ticketsPerHour')}），因此我没有开始这项工作。请稍后再提；已有的工单仍可继续跟进。`,
  },

  whyNewPullRequest: {
    fork: '我无法推送到 fork，因此新的 PR 同时包含原有提交和我的提交。',
    'default-branch': '此 PR 来自默认分支，而我从不向默认分支推送。',
    base: '此 PR 来自基准分支，而我从不向基准分支推送。',
    protected: '此分支受保护，因此我的改动以指向该分支的 PR 提交。',
    unverified: '我不会把未通过验证的改动推送到你的分支，因此以指向该分支的草稿提交。',
  },

  missingContent: {
    kinds: {
      submodule: '缺少的子模块：',
      lfs: '缺少内容的 Git LFS 文件：',
      dependency: '缺少的 git 依赖：',
    },
    causes: {
      'not-allowed':
        'Remit 只获取同一主机上公开的仓库，或策略中列出的仓库。请把该仓库加入策略的 `repositories` 和本仓库的 `readPrivate`，并授予 Remit 访问权限。其他主机上的仓库需要先在本主机上建立副本。',
      private:
        '它是私有仓库，其代码可能在这里被无权访问它的人看到。如要允许读取，请在策略中把它列入本仓库的 `readPrivate`。',
      'not-on-base':
        'Remit 只使用目标分支中的地址，而目标分支没有对应的地址。请先合并添加该地址的改动。',
      'not-found': '服务器上没有对应的提交或对象。请先推送。',
      'too-large': '内容超出了沙箱的容量。请调高策略中的 `sandbox.diskMegabytes`。',
      local: '上传的本地仓库不包含这些内容。请改在托管的仓库上提出请求。',
      failed: '下载失败。下次跟进时 Remit 会重试。',
    },
    unnamed: {
      submodules: '子模块未检出。',
      lfs: 'Git LFS 文件只有指针，没有实际内容。',
    },
  },

  overlaps: {
    with: ({ number, url }, paths) => `此 PR 与 [PR ${number}](${url}) 冲突：${paths.join('、')}`,
    others: '还与其他 PR 冲突。',
    advice: '合并其中任意一个后，我会更新其余的。',
  },

  obstacle: ({ kind, why }) =>
    [
      why === 'tried' ? '我没有找到有效的改法，' : '自动修复的次数已用完，',
      '需要有人处理。请直接修复，或告诉我该怎么做。',
      kind === 'ci' ? '以下检查未通过：' : '以下文件与目标分支冲突：',
    ].join(''),

  noBase: (repository, { branch, chosenBy }) =>
    chosenBy === 'policy'
      ? `策略中 ${code(repository)} 的 ${code('base')} 是 ${code(branch)}，但该分支不存在。请指定其他分支，或请管理员修正策略。`
      : `${code(repository)} 没有分支 ${code(branch)}，PR 也不能以标签或提交为目标。应当合入哪个分支？`,

  titleKept: (title) => `标题已被他人修改，因此我没有改动它。我建议的标题是 ${code(title)}。`,

  credits: {
    person: (who) => (who ? `由 ${who} 发起` : '由团队成员发起'),
    rule: (name) => `由规则 ${name} 发起`,
  },

  tooLate: (branch, mention) =>
    `我的最后一次改动送达之前，PR 已被合并或关闭。改动保留在分支 ${code(branch)} 上；如需另开 PR，请提及 ${code(mention)}。`,

  halted(reason, mention, isAllKept) {
    const kept = isAllKept ? '现有进展已保留；' : ''
    const say = (command: string) => code(`${mention} ${command}`)
    switch (reason.kind) {
      case 'budget':
        return reason.limit.endsWith('daily')
          ? `已达到${LIMITS[reason.limit]}上限。${kept}UTC 零点之后或上限调高之后，发送 ${say('继续')} 可恢复。`
          : `已达到${LIMITS[reason.limit]}上限。${kept}发送 ${say('继续')} 可再追加一份预算。`
      case 'no-progress':
        return `最近几步既没有推进改动，也没有改变验证结果，因此我停了下来。${kept}发送 ${say('继续')} 可恢复。`
      case 'stopped':
        return `已停止。发送 ${say('继续')} 可恢复；如有进展无法保存，我会另行说明。`
      case 'refused': {
        const finding = passableFinding(reason.violations)
        if (finding) {
          return `改动疑似含有密钥，因此没有推送。请告诉我如何修改。如果第一处（${whereFound(finding) ?? '提交说明'}）并非密钥，发送 ${say('不是密钥')} 可仅放行这一处。`
        }
        if (reason.violations.some(({ kind }) => kind === 'mask')) {
          return '改动把我的掩码写到了密钥的位置，因此没有推送。请让我恢复那一行。'
        }
        return isApprovable(reason.violations)
          ? `改动超出了此工单的授权范围，因此没有推送。请告诉我如何修改，或发送 ${say('批准')} 仅允许这一份改动。`
          : '改动违反了无法通过批准放行的规则，因此没有推送。请告诉我如何修改。'
      }
      case 'unpublished':
        return `我结束时还有未发布的改动，可在面板中或用 ${code('remit diff')} 查看。发送 ${say('发布')} 会按原样检查、验证并发布，发送 ${say('丢弃')} 会将其丢弃。也可以告诉我下一步做什么。`
      case 'unauthorised':
        return `${code(reason.actor)} 已无权在此发起任务，因此没有继续。有权限的成员可发送 ${say('继续')} 接手。`
      case 'provider-error':
        return `${reason.waited ? waitedInVain(reason.waited) : '模型服务出错。'}${kept}发送 ${say('重试')} 可再试一次。`
      case 'cut-off':
        return `模型的回答接连因达到 token 上限而被截断，因此我停了下来。${kept}发送 ${say('重试')} 可再试一次。把任务拆小一些可能有帮助。`
      case 'crashed':
        return `未能完成。${kept}发送 ${say('重试')} 可再试一次。`
      default:
        return null
    }
  },

  outage({ provider, cause, keyVariable }, mention) {
    const problem = {
      transient: '暂时出错或正在限流。我正在等待，恢复后会自动继续',
      'bad-key': `缺少有效的密钥。我正在等待，管理员设置 ${code(keyVariable)} 并重启 Remit 后会自动继续`,
      'no-balance': '提示账户余额不足。我正在等待，充值后会自动继续',
    }
    return `模型服务 ${code(provider)} ${problem[cause]}。无需重新发起，${code(`${mention} 停止`)} 仍然有效。`
  },

  notJudged: (waited, mention) =>
    `${waitedInVain(waited)}此请求尚未开始。发送 ${code(`${mention} 重试`)} 可再试一次。`,

  setAside:
    '我还有一些改动留在 stash、其他分支或关联的 worktree 中。它们尚未发布，也不在 diff 中，`发布` 和 `丢弃` 都不会影响它们。如果需要这些改动，请告诉我。',

  unsaved: {
    lead: '部分进展未能保存。',
    'too-large': '未发布的改动不能超过 32 MiB，因此没有保存以下文件：',
    unreadable: '以下文件无法读取：',
    submodule: '子模块内的改动不会保存：',
    credential: '对已隐藏的凭据文件的改动不会保存：',
    'linked-worktree': '以下关联的 git worktree 位于临时目录，其中未提交的改动（如有）不会保存：',
    'local-state': 'stash、其他本地分支和未完成的 rebase 已丢失。',
    repository:
      '工作区的 git 目录已损坏。文件已保存，但上一个检查点之后的提交、stash 和分支已丢失。',
    worktree: '工作区无法读取，上一个检查点之后的改动已丢失。',
    session: '智能体的日志无法读取，它不会记得上一个检查点之后的步骤。',
    steps: '本次运行在保存之前就结束了，上一个检查点之后的步骤已丢失。',
  },

  unsubmitted: (publisher) =>
    `智能体没有提交这份改动，它可能尚未完成。${publisher === null ? '团队成员' : `${code(publisher)} `}要求按原样发布。`,

  which:
    '你指的是哪个工单？请点击对应的按钮，或在它的话题中回复。如果几个工单在同一个话题中，请在命令后加上工单编号。',

  pullRequestClosed: ({ number, url }, merged) =>
    `[PR ${number}](${url}) ${merged ? '已合并' : '已关闭，未合并'}。`,

  signIn: (url) => `[打开 Remit](${url})\n\n此链接 15 分钟内有效，只能登录一次，请勿转发。`,
  unserved: '我还不能在这里接受任务。管理员可以在 Remit 的策略中加入：',

  digest: {
    pending: '待处理事项',
    proposals: '新的提议',
    kinds: {
      ...STATES,
      ci: 'CI 未通过',
      conflict: '存在冲突',
      'not-judged': '未能判断',
      'maybe-handled': '恢复前可能已处理',
      'maybe-finished': '恢复前可能已完成',
      question: '请求需要补充说明',
      'not-read': '未能读取',
      note: '有提议的笔记',
      draft: '有策略草案',
      'not-sent': '回复未能发出',
      stranger: '请求者没有权限',
    },
  },

  unread: (messages) => `还有 ${messages} 条消息未读，届时会一并处理。`,

  unshown: {
    lead: '差异无法完整显示以下文件。批准也会涵盖你看不到的内容：',
    binary: (path) => `${code(path)} 是二进制文件。`,
    'too-long': (path) => `${code(path)} 的改动过长。`,
    hidden: (path) => `${code(path)} 可能是凭据文件。`,
  },

  diffNotes: {
    omitted(cause, bytes, objectId) {
      const what = { binary: '二进制内容', 'too-long': '内容过大，', hidden: '凭据文件' }
      return `${what[cause]}无法显示：${bytes} 字节，git 对象 ${objectId}`
    },
    decoded: (encoding) => `${encoding} 文本，已解码显示`,
    lfs: 'Git LFS 指针，它指向的内容无法显示',
    cut: '改动过长，其余部分无法显示',
  },

  violation(violation) {
    switch (violation.kind) {
      case 'read-only':
        return '此授权为只读。'
      case 'outside-paths':
        return `${code(violation.path)} 不在允许的路径内。`
      case 'excluded':
        return `${code(violation.path)} 已被请求排除。`
      case 'protected':
        return violation.affects
          ? `${code(violation.path)} 改变了 ${code(violation.affects)} 的检出方式，而该文件不允许改动。`
          : `${code(violation.path)} 受保护。`
      case 'unapproved-history':
        return `较早的提交中，${code(violation.path)} 含有未经批准的内容。请压缩提交，只发布已批准的内容。`
      case 'symlink':
        return `${code(violation.path)} 链接到仓库文件之外。`
      case 'unknown-commit':
        return `子模块 ${code(violation.path)} 指向其仓库中不存在的提交。Remit 无法向子模块推送，请改为指向已有的提交。`
      case 'local-lfs':
        return `${code(violation.path)} 是 Git LFS 文件，Remit 无法把它交付到本地仓库。请不要在任何提交中包含它。`
      case 'secret':
        return `提交 ${violation.commit.slice(0, 7)} 的${violation.path === null ? '提交说明' : ` ${whereFound(violation)} `}中含有密钥${violation.rule ? `（规则 ${code(violation.rule)}）` : ''}。`
      case 'quotation':
        return `${whereFound(violation)} 引用了非公开的聊天、文档或工具结果，而此仓库是公开的。除非这些文字本就要公开，否则请换一种说法。`
      case 'mask':
        return `提交 ${violation.commit.slice(0, 7)} 的 ${whereFound(violation)} 中含有 Remit 用来遮盖密钥的掩码。请恢复那里的原文。`
      case 'too-many-files':
      case 'too-many-lines':
      case 'too-many-bytes':
        return `改动共 ${count(violation.count)} ${UNITS[violation.kind]}，上限为 ${count(violation.limit)}。`
      case 'message':
        return `提交 ${violation.commit.slice(0, 7)} 的提交说明会提醒他人或关闭其他议题。请改写：名字前不加 \`@\`，议题编号前不用关闭关键词。`
      case 'malformed':
        return `Git 拒绝了这些提交：${code(violation.detail)}`
    }
  },

  more: (items) => `另有 ${count(items)} 项`,

  nextSteps: {
    state: (status) => `此工单当前状态：**${describeState(status)}**。`,
    unpublishedChange: '它有一份尚未发布的改动，可在面板中查看。',
    commands(mention, isCapped) {
      const say = (command: string) => code(`${mention} ${command}`)
      return {
        stop: `发送 ${say('停止')} 可停止。`,
        continue: `${isCapped ? '在 UTC 零点之后或策略调高上限之后，' : ''}发送 ${say('继续')} 可恢复。`,
        'go-ahead': `发送 ${say('开始')} 即按计划执行。`,
        'start-anyway': `发送 ${say('不用等了')} 可立即开始。`,
        retry: `发送 ${say('重试')} 可再试一次。`,
        approve: `发送 ${say('批准')} 仅允许被拒绝的这一份改动。`,
        'not-secret': `发送 ${say('不是密钥')} 可认定第一处内容不是密钥。`,
        publish: `发送 ${say('发布')} 可检查、验证并发布这份改动。`,
        discard: `发送 ${say('丢弃')} 可丢弃这份改动。`,
      }
    },
    message: '你可以直接告诉我要做什么。',
  },

  remarks: (mention) => ({
    help: [
      `提及 ${code(mention)} 并说明需求：修复、改动、评审或提问。之后的留言会送达同一个智能体。提及后只写下列词语即为命令：`,
      '',
      '- `状态`：查看进度和费用',
      '- `停止`：立即停止并保留进展',
      '- `继续`：停止后恢复，或追加预算',
      '- `重试`：失败后再试一次',
      '- `开始`：如果你让我先出计划，按计划执行',
      '- `不用等了`：让正在等待其他工单的工单立即开始',
      '- `批准`：允许超出授权范围的改动',
      '- `发布`、`丢弃`：处理我留下的未发布改动',
      '- `不是密钥`（`not-secret`）：认定被拒绝的第一处内容不是密钥',
      '- `静音`：只读取提及我的留言，直到 `取消静音`',
      '- `笔记`：列出我记得的内容。对我说“以后……”可添加笔记，或起草对策略的改动',
    ].join('\n'),
    'no-ticket': `这里没有进行中的工单。请提及 ${code(mention)} 并说明需求。`,
    'nothing-to-continue': '没有已停止或未完成的工作可以继续。',
    'no-plan': '没有等待确认的计划。',
    'plan-not-ready': `计划还没有写好，因此我没有开始执行。请看过计划后再发送 ${code(`${mention} 开始`)}。`,
    'not-waiting': '此工单没有在等待其他工单。',
    'held-sibling': `此工单在等待另一个工单。你的消息已保留，我会在开始时读取。发送 ${code(`${mention} 不用等了`)} 可立即开始。`,
    'nothing-to-retry': '没有可以重试的失败。',
    'approved-while-held': '你的决定已记录，但工作不会因此恢复。',
    'nothing-to-rule': '这里没有可以认定为非密钥的内容。Remit 自己的凭据永远无法放行。',
    'nothing-to-approve': '这里没有可以通过批准解决的事项。',
    'not-marked-ready': '各项检查均已通过，但我未获准取消草稿状态。请手动将其标记为可供评审。',
    'started-afresh': '我无法完整恢复之前的状态，将根据已推送的分支和一份摘要继续。',
    'not-allowed': '只有可以在此发起任务的人才能使用这个按钮。',
    'login-directly': '登录链接只在私聊中发送。请私聊我发送 `登录`，或向管理员索取令牌。',
    muted: `今后我只读取这里提及我的留言。发送 ${code(`${mention} 取消静音`)} 可恢复。`,
    unmuted: '这里已不再静音。',
    'not-judged': `未能对此请求作出判断，因此没有开始。发送 ${code(`${mention} 重试`)} 可再试一次。`,
    'missed-messages':
      '我离线了一段时间，没能读到这期间的全部消息。如果你给我发过消息而我没有回应，请再发一次。',
    'request-dropped': '已取消正在等待模型服务的请求。如果仍然需要，请重新发起。',
    'not-widened': '这超出了此工单的授权范围，我没有扩大授权。请说明要改什么、在哪里改。',
    'quote-not-read':
      '我没有权限读取你回复的那条消息，只能看到你自己写的内容。请把它的文字粘贴到这里并 @ 我。管理员可以为我的应用开通 `im:message.group_msg` 权限。',
    'images-not-seen':
      '有附带的图片我没能看到：我的模型不支持图片，或者图片过大、无法获取。如果图片很重要，请用文字说明其内容。',
    'too-busy': `过去一小时我在这里回复得过于频繁，可能陷入了循环，因此暂不处理新消息。请稍后重发；${code(`${mention} 停止`)} 仍然有效。`,
    'held-stopped': `此工单已停止。你的消息已保留，发送 ${code(`${mention} 继续`)} 后我会处理。`,
    'held-budget': `此工单的预算已用完。你的消息已保留，发送 ${code(`${mention} 继续`)} 后我会处理。`,
    'held-no-progress': `此工单因没有进展而停止。你的消息已保留，发送 ${code(`${mention} 继续`)} 后我会处理。`,
    'held-turn-limit': `此工单已达到单轮上限。你的消息已保留，发送 ${code(`${mention} 继续`)} 后我会处理。`,
    'held-daily-cap': `此工单已达到每日费用上限。你的消息已保留，发送 ${code(`${mention} 继续`)} 后我会处理。`,
    'still-capped': `每日费用仍处于上限，无法继续。请在 UTC 零点之后，或管理员调高策略中的 ${code('limits.personDailyCost')} 或 ${code('limits.dailyCost')} 之后，发送 ${code(`${mention} 继续`)}。`,
    'nothing-unpublished': '只有在我结束一轮工作却没有提交改动时，才能使用 `发布` 和 `丢弃`。',
    'ended-unpublished':
      '此工单已结束，但还有一份从未发布的改动，仍可在面板中查看。如需将其作为新的 PR，请在这里 @ 我。',
    discarded: '未发布的改动已丢弃。',
    'moved-on':
      '此工单在你看到之后已有变化，因此我没有执行。请查看它现在等待的事项；如仍需要，请再操作一次。',
    'ended-unanswered': `工单在我处理完这条消息之前已结束。如仍有需要，请提及 ${code(mention)}。`,
  }),
}
