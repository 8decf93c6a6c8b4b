// Make a live element look like a fresh copy, leaving focus, typing and open panels alone.
export function morph(live, fresh) {
  if (live.isEqualNode(fresh)) return
  if (live.nodeType !== Node.ELEMENT_NODE) {
    live.nodeValue = fresh.nodeValue
    return
  }
  if (live.hasAttribute('data-keep')) return
  for (const name of new Set([...live.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name)
    if (name === 'open' || value === live.getAttribute(name)) continue
    if (value === null) live.removeAttribute(name)
    else live.setAttribute(name, value)
  }
  morphChildren(live, fresh)
}

// An element with an id only ever becomes its own copy, so a button never changes meaning under a finger.
function morphChildren(live, fresh) {
  const ids = new Set([...fresh.children].map(idOf))
  for (const child of [...live.children]) if (idOf(child) && !ids.has(idOf(child))) child.remove()
  let at = live.firstChild
  for (const wanted of [...fresh.childNodes]) {
    let twin = at
    while (twin && idOf(wanted) && idOf(twin) !== idOf(wanted)) twin = twin.nextSibling
    if (twin && twin.nodeName === wanted.nodeName && idOf(twin) === idOf(wanted)) {
      while (at !== twin) at = removeAndAdvance(at)
      morph(twin, wanted)
      at = twin.nextSibling
    } else live.insertBefore(wanted, at)
  }
  while (at) at = removeAndAdvance(at)
}

// Not `node.id`: in a form, a field of that name would stand in for it.
const idOf = node => node.getAttribute?.('id') ?? ''

function removeAndAdvance(node) {
  const next = node.nextSibling
  node.remove()
  return next
}
