// The Chat page's message box: Enter sends, and files can be picked, pasted or dropped.
const composer = document.getElementById('composer')

if (composer) {
  const { text, files } = composer.elements
  const picked = document.getElementById('picked')
  const showPicked = () => { picked.textContent = [...files.files].map(file => file.name).join(', ') }

  function take(event, carrier) {
    if (!carrier.files.length) return
    event.preventDefault()
    const all = new DataTransfer()
    for (const file of [...files.files, ...carrier.files]) all.items.add(file)
    files.files = all.files
    showPicked()
  }

  text.addEventListener('keydown', event => {
    // While an input method is composing, Enter picks a word. On a phone it is the only way to a new line.
    const isComposing = event.isComposing || event.keyCode === 229
    if (event.key !== 'Enter' || event.shiftKey || isComposing || matchMedia('(pointer: coarse)').matches) return
    event.preventDefault()
    composer.requestSubmit(document.getElementById('say'))
  })
  text.addEventListener('paste', event => take(event, event.clipboardData))
  document.addEventListener('dragover', event => event.dataTransfer.types.includes('Files') && event.preventDefault())
  document.addEventListener('drop', event => take(event, event.dataTransfer))
  files.addEventListener('change', showPicked)
  composer.addEventListener('reset', () => { picked.textContent = '' })
}
