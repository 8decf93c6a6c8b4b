// Forms post in the background, and the page then shows what came of it.
import { followers, refresh, toEnd } from './live.js'

const toast = document.getElementById('toast')
const sending = new WeakSet()
let toastTimer

function tell(text) {
  toast.textContent = text
  clearTimeout(toastTimer)
  toastTimer = setTimeout(() => { toast.textContent = '' }, 4000)
}

async function post(form, button) {
  try {
    const reply = await fetch(form.getAttribute('action') ?? location.href, { method: 'POST', body: new FormData(form, button) })
    if (reply.status === 401) return { go: 'login' }
    return reply.headers.get('content-type').includes('json') ? await reply.json() : { error: await reply.text() }
  } catch {
    return { error: document.body.dataset.offline }
  }
}

document.addEventListener('submit', async event => {
  const { target: form, submitter: button } = event
  if (form.method !== 'post') return
  event.preventDefault()
  if (sending.has(form) || (form.dataset.confirm && !confirm(form.dataset.confirm))) return
  sending.add(form)
  button?.classList.add('busy')
  const done = await post(form, button)
  sending.delete(form)
  button?.classList.remove('busy')
  if (done.go) return location.assign(done.go)
  const output = form.querySelector('output')
  output.className = done.error ? 'failed' : ''
  if (!done.error && 'reset' in form.dataset && !button?.hasAttribute('data-no-reset')) form.reset()
  output.value = done.error ?? done.output
  if (done.toast) tell(done.toast)
  await refresh().catch(() => {})
  if (form.matches('#composer')) followers().forEach(toEnd)
})

document.addEventListener('change', ({ target }) => {
  if (target.closest('[data-instant]')) target.form.requestSubmit()
  if (target.dataset.cookie) {
    document.cookie = `${target.dataset.cookie}=${target.value}; max-age=31536000; samesite=strict`
    location.reload()
  }
})

document.addEventListener('click', ({ target }) => {
  if (target.matches('[data-tick-all]')) for (const box of target.form.querySelectorAll('[type=checkbox]')) box.checked = true
})
