// Mail for the Harness's own sessions and plugins. It does nothing until a gateway shares a mailbox: the
// tools, the `mail` service and the `mail/message-received` event are there while its link is open.
import { readFileSync } from 'node:fs'
import { request } from 'node:http'
import { dirname, join } from 'node:path'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'

export const name = 'switchboard-mail'

const LOOK_EVERY = 1000

export function apply(ctx, { endpointFile }) {
  const contactFile = join(dirname(endpointFile), 'mail.json')
  ctx.effect(() => {
    const stop = new AbortController()
    keepFollowing(ctx, contactFile, stop.signal)
    return () => stop.abort()
  })
}

async function keepFollowing(ctx, contactFile, signal) {
  while (!signal.aborted) {
    let offered
    try {
      const input = await post(contactFile, '/follow', {}, signal)
      for await (const line of createInterface({ input })) {
        const { tools, received } = JSON.parse(line)
        if (tools) await (offered = ctx.plugin(offer(contactFile, tools)))
        else ctx.parallel('mail/message-received', received).catch(error => ctx.logger.warn(error))
      }
    } catch {
      // No mailbox is shared, or the gateway is away.
    }
    await offered?.dispose()
    await sleep(LOOK_EVERY, undefined, { ref: false })
  }
}

const offer = (contactFile, tools) => ({
  name: 'switchboard-mail-tools',
  inject: ['tools', 'sessions'],
  apply(ctx) {
    const service = {}
    for (const spec of tools) {
      ctx.tools.register({
        ...spec,
        output: { schema: { type: 'object' }, render: (_args, value) => [{ type: 'text', text: JSON.stringify(value) }] },
        execute: (args, { agent, signal }) => {
          // An agent chooses its subagents' folders, so files are held to the one where its session began.
          let session = agent?.session
          while (session?.header.origin === 'subagent') session = ctx.sessions.get(session.header.parentSession)
          const where = { session: session?.id, folder: session?.header.cwd }
          return call(contactFile, { name: spec.name, arguments: args, ...where }, signal)
        },
      })
      const method = spec.name.replace('mail_', '').replace(/_(.)/g, (_, letter) => letter.toUpperCase())
      service[method] = (args, signal) => call(contactFile, { name: spec.name, arguments: args }, signal)
    }
    ctx.provide('mail', service)
  },
})

async function call(contactFile, body, signal) {
  let reply
  try {
    reply = JSON.parse(Buffer.concat(await (await post(contactFile, '/call', body, signal)).toArray()))
  } catch {
    throw new Error('Switchboard did not answer')
  }
  if (reply.denied) throw new Error(reply.denied)
  return reply.result
}

// node:http, because fetch gives up on a reply that takes five minutes, as an approval may.
function post(contactFile, path, body, signal) {
  const { url, token } = JSON.parse(readFileSync(contactFile, 'utf8'))
  const options = { method: 'POST', headers: { authorization: `Bearer ${token}` }, agent: false, signal }
  return new Promise((resolve, reject) => {
    request(url + path, options, resolve).on('error', reject).end(JSON.stringify(body))
  })
}
