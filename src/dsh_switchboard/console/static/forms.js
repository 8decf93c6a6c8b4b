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

async function post(form, body) {
  try {
    const reply = await fetch(form.getAttribute('action') ?? location.href, { method: 'POST', body })
    if (reply.status === 401) return { go: 'login' }
    return reply.headers.get('content-type').includes('json') ? await reply.json() : { error: await reply.text() }
  } catch {
    return { error: document.body.dataset.offline }
  }
}

function show(form, done) {
  const output = form.querySelector('output')
  output.className = done.error ? 'failed' : ''
  output.value = done.error ?? done.output
}

function restore(form, body) {
  for (const field of form.querySelectorAll('textarea, select, input:not([type=hidden], [type=file])')) {
    field.value = body.get(field.name) + (field.matches('select') ? '' : field.value)
  }
}

document.addEventListener('submit', async event => {
  const { target: form, submitter: button } = event
  if (form.method !== 'post') return
  event.preventDefault()
  if (sending.has(form) || (form.dataset.confirm && !confirm(form.dataset.confirm))) return
  sending.add(form)
  clearTimeout(checkTimer)
  button?.classList.add('busy')
  const body = new FormData(form, button)
  const isCleared = 'reset' in form.dataset && !button?.hasAttribute('data-no-reset')
  if (isCleared) form.reset() // at once: whatever is typed from here on is the next message
  const done = await post(form, body)
  if (isCleared && done.error) restore(form, body)
  sending.delete(form)
  button?.classList.remove('busy')
  if (done.go) return location.assign(done.go)
  show(form, done)
  if (done.toast) tell(done.toast)
  await refresh().catch(() => {})
  if (form.matches('#composer')) followers().forEach(toEnd)
})

// A form with data-check has that action look over it while it is being typed.
let checkTimer
document.addEventListener('input', ({ target: { form } }) => {
  if (!form?.dataset.check) return
  clearTimeout(checkTimer)
  const timer = checkTimer = setTimeout(async () => {
    const body = new FormData(form)
    body.set('do', form.dataset.check)
    const done = await post(form, body)
    if (timer === checkTimer) show(form, done)
  }, 300)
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
