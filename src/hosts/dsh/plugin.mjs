// Assent's plugin for DeepSeek Harness. `assent install dsh` writes this file and replaces it.
// It decides nothing: under the Auto Approve preset it relays each approval to `assent hook dsh`.
import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { createInterface } from 'node:readline'

/**
 * The little of DSH that is used here. Importing its own types would load second copies of its packages.
 * @typedef {{ type: string, data: any }} SessionEvent
 * @typedef {{ provider: string, model: string }} Route
 * @typedef {object} Session
 * @property {string} id
 * @property {{ version?: number }} header
 * @property {SessionEvent[]} [events]
 * @property {() => SessionEvent[]} [snapshotEvents]
 * @property {() => { system?: string, config?: Route } | undefined} requestHeader
 * @typedef {{ session: Session, inject(message: object): void, cancel(cause: object, options: object): void }} Agent
 * @typedef {{ agent?: Agent, callId: string, name: string, arguments: unknown }} Execution
 * @typedef {{ agent: Agent, toolName: string, callId?: string, signal?: AbortSignal }} Approval
 * @typedef {{ id?: string, outcome: string, rationale: string, agent_message?: string, interrupt?: boolean }} Decision
 * @typedef {{ command: string, args: string[] }} Config
 * @typedef {{ on(name: string, listener: (...args: any[]) => unknown, options: object): void, get(name: string): any }} Context
 */

export const name = 'assent'
export const inject = ['approval', 'tools']

const PRESET = 'auto-approve'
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
const isFormat4 = session => (session.header.version ?? 0) >= 4

/** Each format refuses the other's way to name a plugin. @param {Session} session */
const source = session => (isFormat4(session) ? { kind: `plugin:${name}` } : { kind: 'plugin', plugin: name })

/** @param {string} text */
const blocks = text => [{ type: 'text', text }]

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
 * Runs the hook for one call, and answers its questions until it decides.
 * @param {Context} ctx @param {Config} config @param {Approval} approval @param {unknown} args
 * @returns {Promise<Decision | null>}
 */
function relay(ctx, config, approval, args) {
  const { session } = approval.agent
  const over = new AbortController()
  const signal = AbortSignal.any([over.signal, AbortSignal.timeout(HUNG_MS), ...(approval.signal ? [approval.signal] : [])])
  /** @type {Promise<Decision | null>} */
  const decided = new Promise((resolve, reject) => {
    const child = spawn(config.command, config.args, { stdio: ['pipe', 'pipe', 'ignore'], signal })
    // Half of an emoji, as a cut string can end in, is not valid JSON to other parsers.
    const whole = (/** @type {string} */ _key, /** @type {any} */ value) => (typeof value === 'string' ? value.toWellFormed() : value)
    const send = (/** @type {unknown} */ message) => child.stdin.write(`${JSON.stringify(message, whole)}\n`)
    const hear = async (/** @type {string} */ line) => {
      const message = JSON.parse(line)
      if (message.need === 'events') send(conversation(session))
      else if (message.need === 'model') send(await complete(ctx, session, message.options, signal).catch(error => ({ finish: { failure: { message: String(error) } } })))
      else resolve(message.decision)
    }
    child.on('error', reject).on('close', () => reject(new Error('it ended without a decision')))
    child.stdin.on('error', () => {})
    createInterface({ input: child.stdout }).on('line', line => hear(line).catch(reject))
    send({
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

/** @param {Context} ctx @param {Config} config */
export function apply(ctx, config) {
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
    if (latest(agent.session, 'permission/preset')?.preset !== PRESET) return next()

    const decision = await relay(ctx, config, approval, call?.args).catch(error => {
      const rationale = `Assent's hook failed, which is not a safety verdict: ${error.message}. Tell the person to run \`assent doctor\`.`
      return /** @type {Decision} */ ({ outcome: 'deny', rationale })
    })
    if (approval.signal?.aborted) return 'cancelled'
    if (!decision || decision.outcome === 'ask') return next()

    const summary = `Assent ${decision.id ?? ''}: ${decision.outcome}`
    const notice = `${summary}. ${decision.rationale.slice(0, 200)}`
    agent.inject({ id: randomUUID(), role: 'user', content: blocks(notice), source: { ...source(agent.session), form: 'notice', summary } })
    if (decision.outcome === 'allow') return 'allowed-once'
    if (call) call.denial = decision.agent_message ?? decision.rationale
    if (decision.interrupt) agent.cancel({ kind: 'hook', reason: decision.rationale }, { keepInbox: true })
    return 'rejected'
  }, first)
}
