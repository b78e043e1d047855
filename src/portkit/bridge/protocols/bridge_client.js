// Starts the hook bridge from a client whose hooks are JavaScript. A guard without a response blocks its call.
import { spawn, spawnSync } from "node:child_process"

const DENIAL_PREFIX = "Blocked by a hook: "

// Each function takes an event and its payload, and returns the response: `{}` if no hook is registered for them.
function createBridgeClient({ root, registrations, directory, showNotice }) {
  // The shell is /bin/sh, or cmd.exe on Windows. Each registered command is valid in both.
  const options = { shell: true, windowsHide: true, cwd: directory, env: { ...process.env, CLAUDE_PLUGIN_ROOT: root }, stdio: ["pipe", "pipe", "ignore"] }

  const findRegistration = (event, tool) =>
    registrations.find((each) => each.event === event && (!each.matcher || new RegExp(each.matcher).test(tool)))

  const serializePayload = (payload) => JSON.stringify({ cwd: directory, ...payload })

  function parseResponse(registration, stdout) {
    let response
    try {
      response = JSON.parse(stdout)
    } catch {
      const text = `The hook bridge in ${root} gave no response. It needs Python 3.9 or later on PATH.`
      response = registration.guards ? { block: text } : { notice: text }
    }
    if (response.notice) showNotice(response.notice)
    return response
  }

  async function readOutput({ command, timeout }, payload) {
    const child = spawn(command, options)
    const exited = new Promise((resolve) => child.on("close", resolve).on("error", resolve).on("exit", (_, signal) => signal && resolve()))
    const chunks = []
    child.stdout.on("data", (chunk) => chunks.push(chunk))
    child.stdin.on("error", () => {}).end(serializePayload(payload))
    // Not spawn's `timeout` option: if the shell cannot start, that timer is never cleared and keeps the process alive.
    const timer = setTimeout(() => child.kill(), timeout * 1000)
    await exited
    clearTimeout(timer)
    return Buffer.concat(chunks).toString()
  }

  return {
    async sendEvent(event, payload) {
      const registration = findRegistration(event, payload.tool_name)
      return registration ? parseResponse(registration, await readOutput(registration, payload).catch(() => "")) : {}
    },

    sendEventSync(event, payload) {
      const registration = findRegistration(event, payload.tool_name)
      if (!registration) return {}
      const limits = { input: serializePayload(payload), timeout: registration.timeout * 1000 }
      return parseResponse(registration, spawnSync(registration.command, { ...options, ...limits }).stdout?.toString())
    },
  }
}

// In place, for a client that ignores a new object.
function replaceArguments(current, updated) {
  for (const key of Object.keys(current)) delete current[key]
  Object.assign(current, updated)
}
