// The inbox page. All markup comes from the server, which has escaped what agents wrote.

/** @typedef {{ id: string, session: string, summary: string, html: string }} Card */

/** After the cards have moved, a click or a key that was already on its way must not answer another. */
const SETTLE_MS = 500
const STATS_INTERVAL_MS = 3000
const RETRY_MS = 2000

const lang = document.documentElement.lang
const byId = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (document.getElementById(id))
const all = (/** @type {string} */ selector, /** @type {ParentNode} */ within = document) => /** @type {HTMLInputElement[]} */ ([...within.querySelectorAll(selector)])
const story = /** @type {HTMLDialogElement} */ (document.getElementById('story'))
const pause = (/** @type {number} */ ms) => new Promise(resolve => setTimeout(resolve, ms))

/** @type {Card[]} */
let waiting = []
const ignored = new Set()
let conversation = ''
let movedAt = 0
let searches = 0
let toasts = 0
let areStatsStale = false

/** @param {string} path @param {Record<string, string | undefined>} [query] @param {object} [answer] */
async function ask(path, query = {}, answer = undefined) {
  const given = Object.entries({ lang, ...query }).filter(([, value]) => value)
  const headers = { authorization: `Bearer ${sessionStorage.bearer ?? ''}`, 'content-type': 'application/json' }
  const sending = answer && { method: 'POST', body: JSON.stringify(answer) }
  const response = await fetch(`/api/${path}?${new URLSearchParams(/** @type {string[][]} */ (given))}`, { headers, ...sending })
  byId('locked').hidden = response.status !== 401
  if (!response.ok) throw new Error(await response.text())
  return response.text()
}

/** @param {string} html */
function parsed(html) {
  const template = document.createElement('template')
  template.innerHTML = html
  for (const time of all('time', template.content)) {
    const at = new Date(Number(time.dataset.at))
    const isToday = at.toDateString() === new Date().toDateString()
    time.textContent = at.toLocaleString(lang, isToday ? { timeStyle: 'short' } : { month: 'short', day: 'numeric' })
    time.title = at.toLocaleString(lang)
  }
  return template.content
}

/** Keeps the keyboard's place. @param {string} id @param {string} html */
function fill(id, html) {
  const focused = all('button', byId(id)).find(button => button === document.activeElement)
  byId(id).replaceChildren(parsed(html))
  all('button', byId(id)).find(button => focused && JSON.stringify(button.dataset) === JSON.stringify(focused.dataset))?.focus()
}

/** @param {unknown} message */
async function say(message) {
  const [toast, own] = [byId('toast'), ++toasts]
  toast.textContent = message instanceof Error ? message.message : String(message)
  toast.hidePopover()
  toast.showPopover()
  await pause(5000)
  if (own === toasts) toast.hidePopover()
}

/** A card that stays keeps its element, and so its note and its ticks. */
function showCards() {
  const list = byId('cards')
  const shown = waiting.filter(card => !ignored.has(card.id) && (!conversation || card.session === conversation))
  const before = all('.card', list)
  const focused = before.findIndex(element => element.contains(document.activeElement))
  const gone = before.filter(element => !shown.some(card => card.id === element.dataset.id))
  gone.forEach(element => element.remove())
  shown.forEach((card, at) => before.some(element => element.dataset.id === card.id) || list.insertBefore(parsed(card.html), list.children[at] ?? null))
  if (gone.length || shown.length !== before.length) movedAt = performance.now()
  if (gone.includes(before[focused])) all('.card', list).slice(0, focused + 1).at(-1)?.focus()

  const count = waiting.filter(card => !ignored.has(card.id)).length
  document.title = count ? `(${count}) Assent` : 'Assent'
  byId('count').textContent = count ? String(count) : ''
  byId('calm').hidden = shown.length > 0
  byId('ignored').hidden = count === waiting.length
  for (const button of all('[data-conversation]')) button.ariaPressed = String(decodeURIComponent(button.dataset.conversation ?? '') === conversation)
}

/** @param {string} [before] */
async function search(before) {
  const own = ++searches
  const html = await ask('history', { search: byId('search').value.trim(), outcome: byId('outcome').value, session: conversation, before })
  if (own !== searches) return
  if (before) all('.more')[0]?.replaceWith(parsed(html))
  else fill('found', html)
}

/** @param {string} view */
async function showView(view) {
  for (const button of all('[data-view]')) {
    button.ariaCurrent = String(button.dataset.view === view)
    byId(button.dataset.view ?? '').hidden = button.dataset.view !== view
  }
  if (view === 'history') await search()
}

/** @param {string} id */
async function showStory(id) {
  fill('story', await ask(`story/${id}`))
  movedAt = performance.now()
  story.showModal()
}

/** @param {HTMLElement} button @param {string} choice */
async function answer(button, choice) {
  if (performance.now() - movedAt < SETTLE_MS) return
  const card = /** @type {HTMLElement} */ (button.closest('[data-id]'))
  const ticked = (/** @type {string} */ name) => all(`[name=${name}]:checked`, card).map(box => box.value)
  const { id = '', session = '' } = card.dataset
  const note = all('[name=note]', card)[0]?.value
  void say(await ask(`answer/${id}`, {}, { choice, note, session: decodeURIComponent(session), items: ticked('items'), confirmed: ticked('confirmed') }))
  story.close()
}

/** @param {HTMLElement} button */
async function press(button) {
  const { choice, view, before, story: id, conversation: chosen } = button.dataset
  if (choice) return answer(button, choice)
  if (view) return showView(view)
  if (id) return showStory(id)
  if (before) return search(before)
  if ('close' in button.dataset) return story.close()
  if ('ignore' in button.dataset) ignored.add(button.closest('[data-id]')?.getAttribute('data-id'))
  if (chosen !== undefined) conversation = decodeURIComponent(chosen) === conversation ? '' : decodeURIComponent(chosen)
  if (button.id === 'ignored') ignored.clear()
  if (button.id === 'notify') button.hidden = (await Notification.requestPermission()) !== 'default'
  if (button.id === 'theme') {
    const isDark = (localStorage.theme ?? (matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light')) === 'dark'
    document.documentElement.dataset.theme = localStorage.theme = isDark ? 'light' : 'dark'
  }
  story.close()
  showCards()
  if (!byId('history').hidden) await search()
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const target = /** @type {HTMLElement} */ (event.target)
  const card = /** @type {HTMLElement | null} */ (target.closest('.card'))
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return
  if (target.matches('select, input:not([type=checkbox])')) {
    if (event.key === 'Enter' && card) all('[data-choice=deny]', card)[0]?.click()
    if (event.key === 'Escape') (card ?? all('.row', byId('found'))[0])?.focus()
    return
  }
  const key = event.key.toLowerCase()
  const stops = all('.card, .row', story.open ? story : document).filter(stop => stop.offsetParent)
  if (key === 'j' || key === 'k') stops[Math.max(0, stops.findIndex(stop => stop.contains(target)) + (key === 'j' ? 1 : -1))]?.focus()
  else if (key === 'n' && card) all('[name=note]', card)[0]?.focus()
  else if (key === '/' && !story.open) {
    showView('history').catch(say)
    byId('search').focus()
  } else return void (card && !event.repeat && all('[data-key]', card).find(button => button.dataset.key === key)?.click())
  event.preventDefault()
}

/** @param {Card[]} cards */
function notify(cards) {
  if (document.hasFocus() || globalThis.Notification?.permission !== 'granted') return
  for (const { id, summary } of cards) new Notification(`Assent ${id}`, { body: summary, tag: id }).addEventListener('click', () => window.focus())
}

/** The sums read many rows, so they are not fetched for every decision. */
async function followStats() {
  for (; ; await pause(STATS_INTERVAL_MS)) {
    if (!areStatsStale || document.hidden) continue
    areStatsStale = false
    await ask('stats').then(html => fill('stats', html), () => {})
  }
}

async function follow() {
  let seen = ''
  while (byId('locked').hidden) {
    try {
      const now = JSON.parse(await ask('now', { seen }))
      byId('offline').hidden = true
      if (!now) continue
      if (seen) notify(now.cards.filter((/** @type {Card} */ card) => !waiting.some(known => known.id === card.id)))
      waiting = now.cards
      fill('sidebar', now.sidebar)
      fill('recent', now.recent)
      showCards()
      areStatsStale = true
      if (!seen) void showView('inbox').then(followStats)
      // A longer list is being read, and would jump.
      if (!byId('history').hidden && scrollY === 0) search().catch(say)
      seen = now.revision
    } catch (error) {
      byId('offline').hidden = !byId('locked').hidden
      byId('cause').textContent = error instanceof TypeError ? '' : /** @type {Error} */ (error).message
      await pause(RETRY_MS)
    }
  }
}

document.documentElement.dataset.theme = localStorage.theme ?? ''
byId('notify').hidden = globalThis.Notification?.permission !== 'default'
document.addEventListener('keydown', onKey)
document.addEventListener('click', ({ target }) => {
  const button = /** @type {HTMLElement} */ (target).closest('button')
  if (button) press(button).catch(say)
})
for (const id of ['search', 'outcome']) byId(id).addEventListener('input', () => search().catch(say))
addEventListener('hashchange', () => location.reload())

if (location.hash) {
  const opened = await fetch('/api/open', { method: 'POST', body: location.hash.slice(1) })
  if (opened.ok) sessionStorage.bearer = await opened.text()
  history.replaceState(null, '', location.pathname + location.search)
}
await follow()
