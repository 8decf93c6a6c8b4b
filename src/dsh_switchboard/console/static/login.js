const form = document.querySelector('form')

async function logIn(token) {
  const reply = await fetch('login', { method: 'POST', body: new URLSearchParams({ token }) })
  if (reply.ok) return location.replace('./')
  const isExplained = reply.headers.get('content-type').includes('json')
  form.querySelector('output').value = isExplained ? (await reply.json()).error : await reply.text()
}

function useLink() {
  const code = location.hash.slice(1)
  history.replaceState(null, '', 'login')
  // A section's name may have come along from the page that sent us here.
  if (code.length === 32) logIn(code)
}

form.addEventListener('submit', event => {
  event.preventDefault()
  logIn(form.token.value)
})
addEventListener('hashchange', useLink)
useLink()
