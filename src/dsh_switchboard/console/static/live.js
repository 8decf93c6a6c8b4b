// Keep the page current: when the gateway says that something changed, read the page again.
import { morph } from './morph.js'

const pause = Number(document.body.dataset.pause)
const offline = document.getElementById('offline')
let events, lastRead = 0, isStale = false, isBusy = false

export async function refresh() {
  const number = ++lastRead
  const reply = await fetch(location.href, { headers: { accept: 'text/html' } })
  if (reply.redirected) return location.assign(reply.url)
  const fresh = new DOMParser().parseFromString(await reply.text(), 'text/html')
  if (number !== lastRead || !reply.ok) return
  const following = followers().filter(box => box.scrollHeight - box.scrollTop - box.clientHeight < 80)
  for (const live of document.querySelectorAll('[data-live]')) morph(live, fresh.getElementById(live.id))
  following.forEach(toEnd)
}

export const followers = () => [...document.querySelectorAll('[data-follow]')]
export const toEnd = box => { box.scrollTop = box.scrollHeight }

async function catchUp() {
  isStale = true
  if (isBusy) return
  isBusy = true
  while (isStale) {
    isStale = false
    await refresh().catch(() => {})
    await new Promise(resolve => setTimeout(resolve, pause))
  }
  isBusy = false
}

// A hidden tab lets go of its stream: a browser opens only six connections to a host.
function listen() {
  events?.close()
  if (document.hidden) return
  events = new EventSource('changes')
  events.onmessage = () => {
    offline.textContent = ''
    catchUp()
  }
  events.onerror = ({ target }) => {
    if (target.readyState === EventSource.CLOSED) setTimeout(listen, 2000)
    refresh().catch(() => { offline.textContent = document.body.dataset.offline })
  }
}

followers().forEach(toEnd)
document.addEventListener('load', ({ target }) => target.closest('[data-follow] > :last-child') && followers().forEach(toEnd), true)
document.addEventListener('visibilitychange', listen)
listen()
