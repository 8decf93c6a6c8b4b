// Switchboard's plugin. It decides nothing: before each model step and each tool call of one of
// Switchboard's sessions it asks the gateway, and does as it is told.
// Its user's other sessions never reach the gateway.
//
// It is mounted twice. The global row does the asking. The row inside the restricted preset hides the
// Harness's own context and refuses whatever the gateway has not passed.
import { readFileSync } from 'node:fs'
import http from 'node:http'
import https from 'node:https'

export const name = 'switchboard'
export const inject = ['tools', 'systemPrompt', 'sessions', 'attachments']

const SESSION_PREFIX = 'switchboard-'
const REQUEST_PREFIX = 'switchboard:'
const PATHLESS = 'chat picture'
const sockets = new http.Agent({ keepAlive: true })
const secureSockets = new https.Agent({ keepAlive: true })
const anyName = () => undefined
const plans = new WeakMap() // agent -> what the gateway said before its last step
const overridden = new WeakMap() // agent -> its user's choice of model, and ours
const vetted = new WeakSet() // tool executions that the gateway passed

export function apply(ctx, config) {
  if (config.restricted) confine(ctx)
  else consult(ctx, config.endpointFile)
  // A built-in row waits for this name, so the preset breaks rather than runs unguarded without us.
  ctx.provide(config.provides, true)
}

function confine(ctx) {
  ctx.tools.presentAs('native')
  ctx.tools.guard(exec => (vetted.has(exec) ? undefined : 'this tool is not available in this chat'))
  ctx.systemPrompt.suppressRuntimeContext()
  ctx.systemPrompt.context({ name: 'working-directory:current', order: 100, text: '' })
}

function consult(ctx, endpointFile) {
  // In a session that was begun elsewhere, a turn is ours if we prompted it.
  const borrowed = new WeakMap() // session -> the number of that turn
  ctx.on('agent/inbox/claimed', ({ agent: { session }, message, turn }) => {
    if (borrowed.get(session) !== turn) borrowed.delete(session)
    if (message.source.rpcId?.startsWith(REQUEST_PREFIX)) borrowed.set(session, turn)
  })

  // The nearest of our sessions among the agent's own and those that it is a subagent of.
  function ownSession(agent) {
    let session = agent?.session
    while (session && !session.id.startsWith(SESSION_PREFIX) && !borrowed.has(session)) {
      session = session.header.origin === 'subagent' ? ctx.sessions.get(session.header.parentSession) : undefined
    }
    return session
  }

  function ask(path, agent, body, signal) {
    const session = ownSession(agent)
    const caller = { session: session.id, child: session.id === agent.id ? '' : agent.id, position: session.seq }
    return post(() => endpointIn(endpointFile, ctx), path, { ...caller, ...body }, signal)
  }

  // The gateway reads its own sessions' logs, but not their subagents'. It knows a report that comes twice.
  const reports = new WeakMap() // session -> its last report
  ctx.on('session/event', (session, { type, seq, time, data }) => {
    if (type !== 'assistant/message' && type !== 'assistant/attempt') return
    if (session.header.origin !== 'subagent' || !ownSession({ session })) return
    const stream = data.stream?.filter(record => record.chunk?.type === 'usage')
    const event = { type, seq, time, data: { ...data, stream, message: { source: data.message?.source ?? {} } } }
    const report = async tries => {
      try {
        await ask('/spent', { id: session.id, session }, { event })
      } catch {
        if (tries) setTimeout(report, 5000, tries - 1).unref()
      }
    }
    reports.set(session, report(720))
  })

  async function imageBlocks(agent, pictures = []) {
    if (!pictures.length) return []
    const name = plans.get(agent).allowed ? PATHLESS : 'picture'
    const saved = await ctx.attachments.saveImages(pictures.map(p => ({ ...p, name, data: Buffer.from(p.data, 'base64') })))
    return saved.map(attachment => ({ type: 'image', attachment }))
  }

  const define = spec => ({
    ...spec,
    output: { schema: { type: 'array' }, render: (_args, blocks) => blocks },
    async execute(_args, exec) {
      const { text, pictures, endsTurn } = await ask('/call', exec.agent, describe(exec), exec.signal)
      if (endsTurn) exec.concludeTurn()
      return [{ type: 'text', text }, ...await imageBlocks(exec.agent, pictures)]
    },
  })

  function adopt(agent, plan) {
    const key = JSON.stringify(plan.tools)
    let { key: registered, undo = [] } = plans.get(agent) ?? {}
    if (registered !== key) {
      for (const unregister of undo) unregister()
      undo = plan.tools.map(spec => agent.ctx.tools.register(define(spec)))
    }
    plans.set(agent, { ...plan, key, undo })
  }

  function giveBack(agent, assembly) {
    const { tools, undo } = plans.get(agent)
    plans.delete(agent)
    for (const unregister of undo) unregister()
    return { ...assembly, tools: assembly.tools.filter(({ name }) => !tools.some(tool => tool.name === name)) }
  }

  ctx.on('system-prompt/assemble', async (_assembly, { agent, signal }, next) => {
    if (!ownSession(agent)) return plans.has(agent) ? giveBack(agent, await next()) : next()
    await reports.get(agent.session)
    const plan = await ask('/step', agent, {}, signal)
    const former = plans.get(agent)?.tools ?? [] // the assembly was collected while these were registered
    adopt(agent, plan)
    const assembly = await next()
    const hidden = new Set([...plan.hidden, ...[...former, ...plan.tools].map(tool => tool.name)])
    const offered = assembly.tools.filter(({ name }) => !hidden.has(name) && (plan.allowed?.includes(name) ?? true))
    const prompt = { name: 'switchboard', text: plan.prompt, interpolate: false }
    return {
      ...assembly,
      sections: plan.allowed ? [prompt] : [...assembly.sections, prompt],
      tools: [...offered, ...plan.tools].sort((a, b) => (a.name < b.name ? -1 : 1)),
    }
  }, { prepend: true })

  // Pictures join their message here: session/prompt would refuse them if the last turn's model took none.
  ctx.on('agent/pre-step', async ({ agent, step }, next) => {
    const decision = await next()
    const plan = plans.get(agent)
    if (!plan || decision.kind !== 'enter') return decision
    const { pictures } = plan
    plan.pictures = {}
    const illustrate = async message => {
      const shown = await imageBlocks(agent, pictures[message.source.rpcId])
      return shown.length ? { ...message, content: [...message.content, ...shown] } : message
    }
    const [first, ...rest] = await Promise.all(decision.messages.map(illustrate))
    if (!first) return decision
    const briefing = step === 1 && plan.briefing ? [{ type: 'text', text: plan.briefing }] : []
    return { ...decision, messages: [{ ...first, content: [...briefing, ...first.content] }, ...rest] }
  })

  // The Harness captions each picture with its path on this machine, which a restricted session must not learn.
  ctx.effect(() => {
    const { attachments } = ctx
    const pathOf = attachments.imageHostPath
    attachments.imageHostPath = ref => (ref.name === PATHLESS ? undefined : pathOf.call(attachments, ref))
    return () => { attachments.imageHostPath = pathOf }
  })

  // Chooses the model for this session alone; session/selectModel would change the user's default.
  ctx.on('agent/request', async ({ agent }, next) => {
    const proposed = await next()
    const chosen = plans.get(agent)?.request
    // The Harness proposes what the last request used, so a borrowed session gets its own back.
    const { theirs, ours } = overridden.get(agent) ?? {}
    const own = ours && Object.keys(ours).every(key => ours[key] === proposed[key]) ? theirs : proposed
    overridden.delete(agent)
    if (!chosen) return own
    if (borrowed.has(agent.session)) overridden.set(agent, { theirs: own, ours: chosen })
    const same = chosen.provider === proposed.provider && chosen.model === proposed.model
    return same ? { ...proposed, ...chosen } : chosen // one model's effort and limits may not suit another
  }, { prepend: true })

  // The same step goes on with another model, so no tool runs twice.
  ctx.on('agent/request-error', async ({ agent, failure, signal }, next) => {
    const plan = plans.get(agent)
    const other = plan && (await ask('/failed', agent, { failure }, signal)).request
    if (!other) return next()
    plan.request = other
    return { kind: 'retry' }
  }, { prepend: true })

  ctx.on('tools/pre-execute', async (exec, next) => {
    if (!ownSession(exec.agent)) return next()
    // The host as the fetch tool will read it: another parser might see a different one.
    const host = URL.parse(exec.arguments?.url)?.hostname
    await ask('/vet', exec.agent, { ...describe(exec), host, proxied: Boolean(process.env.https_proxy) }, exec.signal)
    vetted.add(exec)
    return next()
  }, { prepend: true })
}

const describe = exec => ({ call: exec.callId, name: exec.name, arguments: exec.arguments })

// A gateway on this machine leaves a file. One elsewhere puts the same into the credential store.
async function endpointIn(file, ctx) {
  try {
    return readFileSync(file, 'utf8')
  } catch {
    return (await ctx.get('credentials').resolve('SWITCHBOARD_ENDPOINT_TOKEN'))?.value
  }
}

// node:http, because fetch gives up on a reply that takes five minutes.
async function post(findEndpoint, path, body, signal) {
  let reply, watch
  try {
    const endpoint = await findEndpoint()
    const { url, token, certificate } = JSON.parse(endpoint)
    const options = { method: 'POST', headers: { authorization: `Bearer ${token}` }, agent: sockets, signal }
    // That one certificate is all that is trusted, so its name does not matter.
    const pinned = { agent: secureSockets, ca: certificate, rejectUnauthorized: true, checkServerIdentity: anyName }
    const response = await new Promise((resolve, reject) => {
      const sent = certificate ? https.request(url + path, { ...options, ...pinned }) : http.request(url + path, options)
      sent.on('response', resolve).on('error', reject).end(JSON.stringify(body))
      // A gateway whose machine has died closes nothing. Its successor's address is the only sign.
      watch = setInterval(async () => await findEndpoint().catch(() => {}) === endpoint || sent.destroy(new Error()), 500)
    })
    reply = JSON.parse(Buffer.concat(await response.toArray()))
  } catch {
    throw new Error('Switchboard did not answer') // the model may read this, so it names no address
  } finally {
    clearInterval(watch)
  }
  if (reply.denied) throw new Error(reply.denied)
  return reply
}
