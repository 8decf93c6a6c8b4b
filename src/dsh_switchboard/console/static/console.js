import './composer.js'
import './forms.js'
import './search.js'

// On a phone the navigation scrolls sideways.
const nav = document.getElementById('nav')
nav.scrollLeft = nav.querySelector('[aria-current]').offsetLeft - nav.clientWidth / 2
