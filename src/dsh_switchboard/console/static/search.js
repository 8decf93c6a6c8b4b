// The search box: every word typed must occur, and labels that begin with the first come first.
const dialog = document.getElementById('search')
const input = dialog.querySelector('input')
const list = dialog.querySelector('ul')
const fold = text => text.normalize('NFKC').toLowerCase()
let entries = []

async function open() {
  dialog.showModal()
  input.select()
  entries = await (await fetch('search')).json()
  show()
}

function show() {
  const words = fold(input.value).split(/\s+/).filter(Boolean)
  const rank = ([label]) => fold(label).startsWith(words[0]) ? 0 : fold(label).includes(words[0]) ? 1 : 2
  const found = words.length
    ? entries.filter(([label, place, , more]) => words.every(word => fold(`${label} ${place} ${more}`).includes(word)))
    : entries.filter(([, place]) => !place)
  list.replaceChildren(...found.sort((a, b) => rank(a) - rank(b)).slice(0, 30).map(row))
}

function row([label, place, href]) {
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties)
  const item = make('li')
  item.appendChild(make('a', { href })).append(label, make('span', { className: 'note', textContent: place }))
  return item
}

document.getElementById('find').addEventListener('click', open)
input.addEventListener('input', show)
dialog.addEventListener('click', ({ target }) => (target === dialog || target.closest('a')) && dialog.close())
dialog.addEventListener('keydown', event => {
  const stops = [input, ...list.querySelectorAll('a')]
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key]
  if (event.isComposing) return
  if (step) stops.at((stops.indexOf(document.activeElement) + step) % stops.length).focus()
  else if (event.key === 'Enter' && event.target === input) stops[1]?.click()
  else if (event.key === 'Escape') dialog.close()
  else return
  event.preventDefault()
})
document.addEventListener('keydown', event => {
  const isTyping = event.target.matches('input, textarea, select')
  if (dialog.open || !((event.key === '/' && !isTyping) || (event.key === 'k' && (event.ctrlKey || event.metaKey)))) return
  event.preventDefault()
  open()
})
