// Assent's plugin for DeepSeek Harness. `assent install dsh` writes this file and replaces it.
// It decides nothing: under Assent's presets it relays each approval to `assent hook dsh`, and
// brings the person's later answers back to the agent.
import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { createInterface } from 'node:readline'

/**
 * The little of DSH that is used here. Importing its own types would load second copies of its packages.
 * @typedef {{ type: string, data: any }} SessionEvent
 * @typedef {{ provider: string, model: string }} Route
 * @typedef {object} Session
 * @property {string} id
 * @property {{ version?: number, origin?: string }} header
 * @property {SessionEvent[]} [events]
 * @property {() => SessionEvent[]} [snapshotEvents]
 * @property {() => { system?: string, config?: Route } | undefined} requestHeader
 * @typedef {object} Agent
 * @property {Session} session
 * @property {string} status
 * @property {{ tools: { register(tool: object): () => void } }} ctx
 * @property {(message: object) => void} inject
 * @property {(message: object) => void} steer
 * @property {(cause: object, options: object) => void} cancel
 * @typedef {{ agent?: Agent, callId: string, name: string, arguments: any, signal?: AbortSignal }} Execution
 * @typedef {{ agent: Agent, toolName: string, callId?: string, signal?: AbortSignal }} Approval
 * @typedef {{ id?: string, outcome: string, rationale: string, agent_message?: string, interrupt?: boolean }} Decision
 * @typedef {{ command: string, args: string[] }} Config
 * @typedef {{ on(name: string, listener: (...args: any[]) => unknown, options: object): void, get(name: string): any, effect(start: () => unknown): void }} Context
 */

export const name = 'assent'
export const inject = ['approval', 'tools']

const PRESETS = ['auto-approve', 'deferred']
const PLAN_TOOL = 'request_approvals'
/** `assent install` writes their schemas in here. @type {{ name: string }[]} */
const TOOLS = []
const NEWS = 'Assent: the person answered'
const QUESTION_SECONDS = 20
/** The hook keeps its own, shorter deadline. This is for a process that hangs. */
const HUNG_MS = 600_000
const CONVERSATION = /^(user|system|assistant)\/message$|^tool\/(call|result|(code|ptc)-dispatch-start)$/
/** Older tool traffic is sent only if it may hold an answer or a write to an instruction file. */
const RECENT_EVENTS = 512
const LASTING = /ask_user_question|answers\\"|AGENTS\.|CLAUDE\./

/** @param {Session} session */
const eventsOf = session => session.snapshotEvents?.() ?? session.events ?? []

/** @param {Session} session @param {string} type */
const latest = (session, type) => eventsOf(session).findLast(event => event.type === type)?.data

/** @param {Session} session */
const isAssents = session => PRESETS.includes(latest(session, 'permission/preset')?.preset)

/** Whether the model is at work on a reply, so that no tool is running. @param {Agent} agent */
const isThinking = ({ status, session }) =>
  status === 'running' && eventsOf(session).findLast(event => /^step\/|^assistant\/message$/.test(event.type))?.type === 'step/start'

/** @param {Session} session */
const isFormat4 = session => (session.header.version ?? 0) >= 4

/** Each format refuses the other's way to name a plugin. @param {Session} session */
const source = session => (isFormat4(session) ? { kind: `plugin:${name}` } : { kind: 'plugin', plugin: name })

/** @param {string} text */
const blocks = text => [{ type: 'text', text }]

/** The host's word, never the person's. @param {Session} session @param {string} summary @param {string} text */
const notice = (session, summary, text) => ({ id: randomUUID(), role: 'user', content: blocks(text), source: { ...source(session), form: 'notice', summary } })

/** @param {Session} session */
function conversation(session) {
  const all = eventsOf(session).filter(event => CONVERSATION.test(event.type))
  const recentFrom = (Math.floor(all.length / RECENT_EVENTS) - 1) * RECENT_EVENTS
  const events = all.filter((event, at) => at >= recentFrom || !event.type.startsWith('tool/') || LASTING.test(JSON.stringify(event.data)))
  return { system: session.requestHeader()?.system, events }
}

/** @param {Session} session @param {any} message */
function inSessionFormat(session, message) {
  const id = randomUUID()
  if (message.role !== 'tool') return { id, source: source(session), ...message }
  const { toolCallId, content } = message
  const tool = { id, source: { kind: 'tool', callId: toolCallId } }
  return isFormat4(session) ? { ...tool, ...message } : { ...tool, role: 'user', content: [{ type: 'tool-result', toolCallId, content }] }
}

/** One reply of the agent's own model. @param {Context} ctx @param {Session} session @param {any} options @param {AbortSignal} signal */
async function complete(ctx, session, options, signal) {
  const { provider, model } = session.requestHeader()?.config ?? {}
  const messages = options.messages.map((/** @type {unknown} */ message) => inSessionFormat(session, message))
  /** @type {any} */
  const answer = { message: { role: 'assistant', content: [], source: { kind: 'model', provider, model } } }
  for await (const chunk of ctx.get('llm').stream({ ...options, provider, model, messages, signal })) {
    if (chunk.type === 'block-end') answer.message.content.push(chunk.block)
    if (chunk.type === 'usage') answer.usage = chunk.usage
    if (chunk.type === 'finish') {
      answer.finish = chunk.reason
      answer.message.source.replayState = chunk.replayState
    }
  }
  return answer
}

/**
 * Runs the hook for one call or one errand, answers its questions, and returns its last line.
 * @param {Context} ctx @param {Config} config @param {Approval} approval @param {unknown} args @param {string} [errand]
 * @returns {Promise<any>}
 */
function relay(ctx, config, approval, args, errand) {
  const { session } = approval.agent
  const over = new AbortController()
  const signal = AbortSignal.any([over.signal, AbortSignal.timeout(HUNG_MS), ...(approval.signal ? [approval.signal] : [])])
  const decided = new Promise((resolve, reject) => {
    const child = spawn(config.command, config.args, { stdio: ['pipe', 'pipe', 'ignore'], signal })
    // Half of an emoji, as a cut string can end in, is not valid JSON to other parsers.
    const whole = (/** @type {string} */ _key, /** @type {any} */ value) => (typeof value === 'string' ? value.toWellFormed() : value)
    const send = (/** @type {unknown} */ message) => child.stdin.write(`${JSON.stringify(message, whole)}\n`)
    const hear = async (/** @type {string} */ line) => {
      const message = JSON.parse(line)
      if (message.need === 'events') send(conversation(session))
      else if (message.need === 'model') send(await complete(ctx, session, message.options, signal).catch(error => ({ finish: { failure: { message: String(error) } } })))
      else resolve(message)
    }
    child.on('error', reject).on('close', () => reject(new Error('it ended without a decision')))
    child.stdin.on('error', () => {})
    createInterface({ input: child.stdout }).on('line', line => hear(line).catch(reject))
    send({
      errand,
      preset: latest(session, 'permission/preset')?.preset,
      header: session.header,
      turn: latest(session, 'turn/start')?.turn,
      sandbox: latest(session, 'sandbox/mode')?.mode,
      mode: latest(session, 'plan/mode')?.active ? 'plan' : undefined,
      model: session.requestHeader()?.config?.model,
      callId: approval.callId,
      tool: approval.toolName,
      arguments: args,
    })
  })
  return decided.finally(() => over.abort())
}

/** @param {Context} ctx @param {Config} config @param {Approval} approval @param {unknown} args @returns {Promise<Decision | null>} */
const decide = (ctx, config, approval, args) =>
  relay(ctx, config, approval, args).then(
    reply => reply.decision,
    error => ({ outcome: 'deny', rationale: `Assent's hook failed, which is not a safety verdict: ${error.message}. Tell the person to run \`assent doctor\`.` }),
  )

/** @param {Context} ctx @param {Config} config @param {Agent} agent @param {{ name: string }} tool */
function offer(ctx, config, agent, tool) {
  const execute = async (/** @type {unknown} */ args, /** @type {Execution} */ { callId, signal }) => {
    const call = { agent, toolName: tool.name, callId, signal }
    if (tool.name !== PLAN_TOOL) return (await relay(ctx, config, call, args, tool.name)).text
    const decision = await decide(ctx, config, call, args)
    if (decision?.interrupt) agent.cancel({ kind: 'hook', reason: decision.rationale }, { keepInbox: true })
    return decision?.agent_message ?? decision?.rationale
  }
  const render = (/** @type {unknown} */ _args, /** @type {string} */ text) => blocks(text)
  return agent.ctx.tools.register({ ...tool, execute, output: { schema: { type: 'string' }, render } })
}

/** Gives each root agent under Assent's presets its tools, and its news. @param {Context} ctx @param {Config} config */
function attend(ctx, config) {
  /** @type {Map<string, { agent: Agent, withdrawals: (() => void)[], isFetching?: boolean }>} */
  const attended = new Map()
  /** @type {import('node:child_process').ChildProcess | undefined} */
  let watcher

  const tell = async (/** @type {string} */ id) => {
    const entry = attended.get(id)
    if (!entry || entry.isFetching) return
    const { agent } = entry
    entry.isFetching = true
    const { news, interrupts } = await relay(ctx, config, { agent, toolName: '' }, {}, 'news').finally(() => (entry.isFetching = false))
    if (!news) return
    if (interrupts && isThinking(agent)) agent.cancel({ kind: 'hook', reason: 'The person answered a request.' }, { keepInbox: true })
    agent.steer(notice(agent.session, NEWS, news))
  }

  const watch = () => {
    const child = spawn(config.command, config.args, { stdio: ['pipe', 'pipe', 'ignore'] })
    child.on('error', () => {}).on('close', () => (watcher = undefined))
    child.stdin.on('error', () => {}).write(`${JSON.stringify({ errand: 'watch' })}\n`)
    const hear = async (/** @type {string} */ line) => Promise.all((JSON.parse(line).sessions ?? []).map(tell))
    createInterface({ input: child.stdout }).on('line', line => hear(line).catch(() => {}))
    // It must not keep DSH from ending.
    for (const handle of /** @type {any[]} */ ([child, child.stdin, child.stdout])) handle.unref()
    return child
  }

  const follow = (/** @type {{ agent: Agent }} */ { agent }) => {
    const { session } = agent
    const entry = attended.get(session.id)
    if (isAssents(session) && session.header.origin !== 'subagent') {
      if (!entry) attended.set(session.id, { agent, withdrawals: TOOLS.map(tool => offer(ctx, config, agent, tool)) })
      watcher ??= watch()
    } else if (entry) {
      entry.withdrawals.forEach(withdraw => withdraw())
      attended.delete(session.id)
    }
  }
  ctx.on('agent/session-start', follow, {})
  ctx.on('agent/status', follow, {})
  ctx.on('agent/pre-step', async (/** @type {{ agent: Agent, messages: any[] }} */ { agent, messages }, /** @type {() => unknown} */ next) => {
    // A plan holds for the turn in which the agent hears of its approval.
    if (messages.some(message => message.source?.summary === NEWS)) await relay(ctx, config, { agent, toolName: '' }, {}, 'heard').catch(() => {})
    return next()
  }, {})
  ctx.on('agent/disposed', (/** @type {{ agent: Agent }} */ { agent }) => attended.delete(agent.session.id), {})
  ctx.effect(() => () => watcher?.kill())
}

/** Only the versions whose question tool has settings can time a question. A mode that the person set stands. @param {Context} ctx */
function timeQuestions(ctx) {
  /** @this {{ runtime?: { name?: string, Config?: unknown } }} @param {unknown} _config @param {() => object | undefined} next */
  function timed(_config, next) {
    const isQuestionTool = this.runtime?.name === 'tool-ask-user' && this.runtime.Config
    return isQuestionTool ? { mode: 'timed', timeout: QUESTION_SECONDS, ...next() } : next()
  }
  ctx.on('internal/config', timed, { global: true })
}

/** @param {Context} ctx @param {Config} config */
export function apply(ctx, config) {
  attend(ctx, config)
  timeQuestions(ctx)

  /** The calls under way. An approval carries no arguments, and one made inside `run_code` is not in the log. */
  /** @type {Map<string, { args: unknown, isPersons?: boolean, denial?: string }>} */
  const calls = new Map()
  const key = (/** @type {{ agent?: Agent, callId?: string }} */ call) => `${call.agent?.session.id}/${call.callId}`
  const first = { prepend: true }

  ctx.on('tools/pre-execute', async (/** @type {Execution} */ execution, /** @type {() => Promise<any>} */ next) => {
    const call = { args: execution.arguments, isPersons: false }
    calls.set(key(execution), call)
    const verdict = await next()
    // Another plugin's rule wants the person to be asked.
    call.isPersons = verdict?.kind === 'ask'
    // A call that needs no approval may be an item for which the rest of a plan waits.
    const { agent, callId, name: toolName, arguments: args } = execution
    const hasPlanned = agent && isAssents(agent.session) && eventsOf(agent.session).some(event => event.data?.name === PLAN_TOOL)
    const runsUnasked = verdict?.kind === 'allow' && toolName !== PLAN_TOOL && !args?.sandbox_permissions
    if (hasPlanned && runsUnasked) await relay(ctx, config, { agent, toolName, callId }, args, 'use').catch(() => {})
    return verdict
  }, first)

  ctx.on('tools/post-execute', (/** @type {Execution} */ execution, /** @type {unknown} */ _result, /** @type {() => unknown} */ next) => {
    const denial = calls.get(key(execution))?.denial
    calls.delete(key(execution))
    // Left alone, DSH would tell the agent that the user refused, and not why.
    return denial === undefined ? next() : { kind: 'block', feedback: blocks(denial) }
  }, first)

  ctx.on('approval/request', async (/** @type {Approval} */ approval, /** @type {() => unknown} */ next) => {
    const { agent } = approval
    const call = calls.get(key(approval))
    if (call?.isPersons) {
      call.isPersons = false
      return next()
    }
    if (!isAssents(agent.session)) return next()

    const decision = await decide(ctx, config, approval, call?.args)
    if (approval.signal?.aborted) return 'cancelled'
    if (!decision || decision.outcome === 'ask') return next()

    const summary = `Assent ${decision.id ?? ''}: ${decision.outcome}`
    agent.inject(notice(agent.session, summary, `${summary}. ${decision.rationale.slice(0, 200)}`))
    if (decision.outcome === 'allow') return 'allowed-once'
    if (call) call.denial = decision.agent_message ?? decision.rationale
    if (decision.interrupt) agent.cancel({ kind: 'hook', reason: decision.rationale }, { keepInbox: true })
    return 'rejected'
  }, first)
}
